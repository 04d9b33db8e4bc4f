#pragma once

#include <optional>

#include "gaussian/gaussian.hpp"

namespace gaussgap::sampling {

/// Draws of a fit, one a row, and what else is known of it.
struct DrawnFit {
  Matrix points;
  /// Its own at each point, up to a constant; may be empty.
  Vector log_densities = {};
  std::optional<Vector> mean = {};
  bool independent = false;  ///< whether its covariance is diagonal
};

struct RecoveredGaussian {
  Moments law;
  /// The standard error of a mean or an sd, in sds; 0 if the log densities gave them exactly.
  double noise;
};

/// The very Gaussian, if the log densities are enough values of a quadratic to fix it; otherwise
/// the one with the draws' moments. Throws InputError if the draws are too few for a covariance.
RecoveredGaussian gaussian_of_draws(const DrawnFit& fit);

}  // namespace gaussgap::sampling
