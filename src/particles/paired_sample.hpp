#pragma once

#include "particles/cloud.hpp"

namespace gaussgap {

/// What independent pairs (X, Y) show of W2 between the laws of X and of Y.
struct PairedSample {
  double distance = 0;  ///< the root mean square of |X - Y|
  double upper = 0;     ///< that, with its margin
  double gelbrich = 0;  ///< W2 between Gaussians with the two samples' moments
  double lower = 0;     ///< that, less its margin; it may be negative
};

/// Collective. Each bound holds with about the probability `confidence`, which is at least 0.8.
PairedSample summarise_pairs(const Cloud& first, const Cloud& second, double confidence);

}  // namespace gaussgap
