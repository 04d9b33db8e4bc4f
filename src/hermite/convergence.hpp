#pragma once

#include <vector>

#include "hermite/dual_distance.hpp"

// Chooses among expansions of the degrees 4, 6, ..., which may diverge from some degree on. The
// factors here are calibrated on random problems: see docs/theory/exact-flow.md.
namespace gaussgap::hermite {

/// What one expansion gives at one time.
struct Outcome {
  Moments moments;
  std::vector<DualDistance::Estimate> distances;  ///< by the gradients' degree, from 1
};

struct ChosenMoments {
  Moments moments;
  double mean_error = INFINITY;        ///< of the Euclidean norm
  double covariance_error = INFINITY;  ///< of each entry
};

struct ChosenDistance {
  double value = 0;
  double error = INFINITY;
  int gradient_degree = 1;
};

/// Each needs two outcomes. `spread` weighs the covariance's error against the mean's.
ChosenMoments steadiest_moments(const std::vector<Outcome>& outcomes, double spread);
ChosenDistance steadiest_distance(const std::vector<Outcome>& outcomes);

}  // namespace gaussgap::hermite
