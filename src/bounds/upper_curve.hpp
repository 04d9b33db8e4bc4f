#pragma once

#include <array>
#include <functional>
#include <vector>

namespace gaussgap {

/// A piecewise polynomial that lies above some function of time. It is infinite where it has no
/// piece, as an empty one is everywhere.
class UpperCurve {
 public:
  /// u' = rate(time, u), for u > 0.
  using Rate = std::function<double(double time, double value)>;

  struct Problem {
    double begin;
    double end;
    double start;      ///< may be infinite
    double tolerance;  ///< relative, for each step
    double scale;      ///< stands in for the solution's size when it starts from 0
  };

  /// Each step's estimated error is added before the next, so the curve lies above the solution. It
  /// ends early, without failing, if the solution overflows or the rate is undefined.
  static UpperCurve solve(const Rate& rate, const Problem& problem);
  static UpperCurve zero(double begin, double end);

  double operator()(double time) const;
  /// Goes on with the part of `later` before `end`.
  void extend(const UpperCurve& later, double end);

 private:
  static constexpr int degree = 7;

  struct Piece {
    double begin;
    double end;
    double length;  ///< of the polynomial's own interval
    std::array<double, degree + 1> coefficients;
  };

  std::vector<Piece> pieces_;
};

}  // namespace gaussgap
