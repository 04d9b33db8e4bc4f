#pragma once

#include <vector>

namespace gaussgap {

/// N(t), the root mean square of the positive part of Z - t for a standard normal Z. For t <= 6 it
/// errs by under 1e-10 of itself.
double normal_excess(double t);

/// The tails of every log-concave law on the line within W2 <= w of the standard normal one, for
/// all w up to `farthest`.
class LogConcaveTails {
 public:
  explicit LogConcaveTails(double farthest);

  /// An L at which the root mean square of (|X| - L)+ is at most alpha + epsilon w.
  double reach(double alpha, double epsilon) const;

 private:
  /// The bound exp(height - (L - from) / length), for L >= from.
  struct Decay {
    double from;
    double height;
    double length;
  };
  struct Cell {
    double least_distance;
    std::vector<Decay> decays;
  };
  std::vector<Cell> cells_;
};

}  // namespace gaussgap
