#include "numerics/interval/interval.hpp"

namespace gaussgap {
namespace {

constexpr double least_nonzero = 1e-300;

double round_down(double x) {
  if (x > 0 && x <= least_nonzero) return 0;
  x = std::min(x, std::numeric_limits<double>::max());
  return x - 4 * std::numeric_limits<double>::epsilon() * std::abs(x);
}

double times(double a, double b) { return a == 0 || b == 0 ? 0 : not_underflowed(a * b); }

}  // namespace

Interval outward(double lo, double hi) { return {round_down(lo), -round_down(-hi)}; }

double not_underflowed(double x) {
  return std::abs(x) < least_nonzero ? std::copysign(least_nonzero, x) : x;
}

Interval operator+(Interval first, Interval second) {
  if (!first.defined() || !second.defined()) return Interval::undefined();
  return outward(first.lo + second.lo, first.hi + second.hi);
}

Interval operator*(Interval first, Interval second) {
  if (!first.defined() || !second.defined()) return Interval::undefined();
  const auto [lo, hi] = std::minmax({times(first.lo, second.lo), times(first.lo, second.hi),
                                     times(first.hi, second.lo), times(first.hi, second.hi)});
  return outward(lo, hi);
}

Interval hull(Interval first, Interval second) {
  if (!first.defined() || !second.defined()) return Interval::undefined();
  return {std::min(first.lo, second.lo), std::max(first.hi, second.hi)};
}

Interval meet(Interval first, Interval second) {
  if (!first.defined()) return second;
  if (!second.defined()) return first;
  // The ends can cross, by rounding, only if both are sharp.
  const auto [lo, hi] = std::minmax({std::max(first.lo, second.lo), std::min(first.hi, second.hi)});
  return {lo, hi};
}

}  // namespace gaussgap
