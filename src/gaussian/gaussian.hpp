#pragma once

#include "base/state.hpp"
#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// The mean and covariance of any law; the covariance may be singular.
struct Moments {
  Vector mean;
  Matrix covariance;
};

/// A normal law with a positive definite covariance, and that covariance's principal axes.
class Gaussian {
 public:
  /// Throws ComputeError unless all is finite and the covariance is positive definite.
  Gaussian(Vector mean, const Matrix& covariance);

  Index dimension() const { return moments_.mean.size(); }
  const Moments& moments() const { return moments_; }
  const Vector& mean() const { return moments_.mean; }
  const Matrix& covariance() const { return moments_.covariance; }
  /// The variances along the principal axes, rising, and those axes. Found on first use.
  const SymmetricEigen& principal() const;

  /// L with L L' = covariance, whose columns lie along the principal axes.
  Matrix factor() const;
  Matrix precision() const;
  /// The logarithm of the normalised density at each row of `points`.
  Vector log_density(const PointsIn& points) const;

  void persist(State& state);

 private:
  Moments moments_;
  mutable SymmetricEigen principal_;
};

/// W2 between the Gaussians with these moments, which is also Gelbrich's lower bound on W2 between
/// any laws that have them. Close laws lose no digits to cancellation.
double bures_distance(const Moments& first, const Moments& second);

}  // namespace gaussgap
