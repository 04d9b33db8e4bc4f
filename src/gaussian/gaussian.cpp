#include "gaussian/gaussian.hpp"

#include <cmath>
#include <numbers>

#include "base/errors.hpp"

namespace gaussgap {

Gaussian::Gaussian(Vector mean, const Matrix& covariance)
    : moments_{std::move(mean), symmetric_part(covariance)} {
  if (!moments_.mean.allFinite() || !covariance.allFinite()) {
    throw ComputeError("a Gaussian's mean or covariance is not finite");
  }
  principal_ = symmetric_eigen(moments_.covariance);
  if (principal_.values[0] <= 0) {
    throw ComputeError("a covariance is not positive definite: it has the eigenvalue {:g}",
                       principal_.values[0]);
  }
}

Matrix Gaussian::factor() const {
  return principal_.vectors * principal_.values.cwiseSqrt().asDiagonal();
}

Matrix Gaussian::precision() const {
  return principal_.with_values(principal_.values.cwiseInverse());
}

Vector Gaussian::log_density(const PointsIn& points) const {
  const Matrix whitener =
      principal_.vectors * principal_.values.cwiseSqrt().cwiseInverse().asDiagonal();
  const Matrix centred = points.rowwise() - mean().transpose();
  const Matrix whitened = centred * whitener;
  const double normaliser = (2 * std::numbers::pi * principal_.values.array()).log().sum();
  return -0.5 * (whitened.rowwise().squaredNorm().array() + normaliser);
}

void Gaussian::persist(State& state) {
  state.keep("mean", moments_.mean);
  state.keep("covariance", moments_.covariance);
  principal_ = symmetric_eigen(moments_.covariance);
}

double bures_distance(const Moments& first, const Moments& second) {
  const double shift = (first.mean - second.mean).stableNorm();
  if (first.covariance == second.covariance) return shift;
  // The least |A - B Q| over rotations Q. The usual formula subtracts traces, and so loses half
  // the digits; an error in Q can only raise this one.
  const Matrix a = symmetric_root(first.covariance);
  const Matrix b = symmetric_root(second.covariance);
  const double rotated = (a - b * nearest_orthogonal(b * a)).norm();
  return std::hypot(shift, std::min(rotated, (a - b).norm()));
}

}  // namespace gaussgap
