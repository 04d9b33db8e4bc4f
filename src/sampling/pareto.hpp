#pragma once

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap::sampling {

struct SmoothedWeights {
  Vector weights;  ///< summing to 1
  /// The shape of their tail: 1 / khat of their moments exist. It is near 0 if the largest hardly
  /// differ, and infinite if too few count.
  double khat;
};

/// Pareto-smoothed importance weights (Vehtari, Simpson, Gelman, Yao and Gabry, 2024): the largest
/// ratios give way to the quantiles of a generalised Pareto law that is fitted to them.
SmoothedWeights pareto_smooth(const Vector& log_ratios);

}  // namespace gaussgap::sampling
