#pragma once

#include <cmath>
#include <functional>
#include <vector>

namespace gaussgap {

/// intercept + slope z.
struct Line {
  double intercept = 0;
  double slope = 0;

  double operator()(double z) const { return intercept + slope * z; }
};

/// A function of time that lies above the solution of z' = rate(z), for z >= 0. It solves linear
/// equations in closed form and rounds up, so no error of integration is estimated.
class UpperCurve {
 public:
  /// A line that lies above the rate everywhere, and close to it at this z > 0.
  using Tangent = std::function<Line(double z)>;

  /// From time 0. Once it is infinite it stays so, unless it is set.
  explicit UpperCurve(double start = INFINITY) : last_(start) {}

  /// At the end so far.
  double last() const { return last_; }
  /// Goes on from another value.
  void set(double value) { last_ = value; }
  /// To the time `to`, under the rate `line`.
  void extend(double to, Line line);
  /// The same under a concave rate, in steps that each lose at most `tolerance` of the value, which
  /// must be positive.
  void extend(double to, const Tangent& tangent, double tolerance);

  /// At a time from 0 to the end.
  double operator()(double time) const;

 private:
  struct Piece {
    double begin;
    double start;
    Line line;

    double after(double elapsed) const;
  };

  std::vector<Piece> pieces_;
  double end_ = 0;
  double last_;
};

}  // namespace gaussgap
