#pragma once

#include "base/index.hpp"

namespace gaussgap {

/// The bound on W2 from ULA's law to the target, for alpha <= hess V <= smoothness with alpha > 0.
struct UlaBound {
  double alpha;
  double smoothness;
  double beta;
  Index dimension;
  double start_distance;  ///< at least W2 from the start to the target

  /// Infinite unless step <= 1 / smoothness.
  double after(double steps, double step) const;
  /// A step, and a number of steps no longer than it, after which the bound is at most `accuracy`.
  double step_for(double accuracy) const;
  double steps_for(double accuracy, double step) const;
};

}  // namespace gaussgap
