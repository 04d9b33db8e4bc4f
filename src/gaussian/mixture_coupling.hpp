#pragma once

#include <vector>

#include "gaussian/gaussian.hpp"

// Couplings of a Gaussian with a mixture. docs/theory/coupling.md has the proof of their cost.
namespace gaussgap {

/// A mixture of Gaussians, or of points.
struct Mixture {
  Vector weights;                   ///< positive, summing to 1
  Matrix means;                     ///< one a row
  std::vector<Matrix> covariances;  ///< empty for points

  Moments moments() const;
  std::vector<Gaussian> components() const;
};

/// At least the W2 between the two. On a line it is exact for points.
double mixture_distance_bound(const Mixture& mixture, const Gaussian& law);

/// Moves draws of `law`, one a row, to draws of the mixture that lie near them.
void map_to_mixture(const Gaussian& law, const Mixture& mixture, MatrixOut points);

}  // namespace gaussgap
