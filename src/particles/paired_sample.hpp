#pragma once

#include "particles/cloud.hpp"

namespace gaussgap {

/// What independent pairs (X, Y) show of W2 between the laws of X and of Y.
struct PairedSample {
  double distance = 0;  ///< the root mean square of |X - Y|
  double gelbrich = 0;  ///< W2 between Gaussians with the two samples' moments
  double count = 1;
  double square_error = 0;  ///< the standard error of the mean square, as a share of it
  double skew = 0;  ///< of the squares over their mean: the third central moment over the second
  double gelbrich_error = 0;

  // Each bound holds with about the probability `confidence`, which is at least 0.8.

  /// The distance, with its margin.
  double upper(double confidence) const;
  /// Gelbrich's, less its margin; it may be negative.
  double lower(double confidence) const;
};

/// Collective.
PairedSample summarise_pairs(const Cloud& first, const Cloud& second);

}  // namespace gaussgap
