#pragma once

#include "gaussian/gaussian.hpp"

namespace gaussgap {

/// The law of mean + factor Z, for a standard normal Z. Unlike a covariance, a factor stays
/// accurate when the coordinates' scales differ by many powers of ten.
struct FactoredGaussian {
  Vector mean;
  Matrix factor;

  Moments moments() const { return {mean, symmetric_part(factor * factor.transpose())}; }
};

/// The expectations of the gradient and Hessian of z -> V(mean + factor z), under a standard
/// normal.
struct WhitenedFit {
  Vector gradient;
  Matrix hessian;
  double error = 0;  ///< of both together, in the Frobenius norm
};

}  // namespace gaussgap
