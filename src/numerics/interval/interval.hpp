#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace gaussgap {

/// Holds every value of an expression over a set. Operations round outwards and take 0 times
/// infinity as 0. The ends are NaN if the expression may be undefined somewhere in the set.
struct Interval {
  double lo = -HUGE_VAL;
  double hi = HUGE_VAL;

  static Interval point(double x) { return {x, x}; }
  static Interval undefined() { return point(std::numeric_limits<double>::quiet_NaN()); }
  /// x, give or take a fraction of itself.
  static Interval around(double x, double fraction) {
    return {x - fraction * std::abs(x), x + fraction * std::abs(x)};
  }

  bool defined() const { return lo <= hi; }
  bool finite() const { return std::isfinite(lo) && std::isfinite(hi); }
  bool holds(double x) const { return lo <= x && x <= hi; }
  double width() const { return hi - lo; }
  double middle() const { return lo / 2 + hi / 2; }
  double magnitude() const { return defined() ? std::max(-lo, hi) : HUGE_VAL; }
  /// The whole line in place of an undefined interval.
  Interval or_anything() const { return defined() ? *this : Interval{}; }
};

Interval operator+(Interval first, Interval second);
Interval operator*(Interval first, Interval second);
inline Interval operator-(Interval x) { return {-x.hi, -x.lo}; }
inline Interval operator-(Interval first, Interval second) { return first + -second; }
inline Interval operator*(double factor, Interval x) { return Interval::point(factor) * x; }

Interval hull(Interval first, Interval second);
/// The sharper of two enclosures of the same values. One that is defined proves the values so.
Interval meet(Interval first, Interval second);

/// Widens two ends by four units of rounding, which covers the C library's functions.
Interval outward(double lo, double hi);
/// Stands for a result that is not 0, so that underflow never passes for an exact zero.
double not_underflowed(double x);

}  // namespace gaussgap
