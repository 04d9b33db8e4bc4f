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
  // Cholesky's factor is far cheaper than the axes, and with this shift shows that they will do.
  constexpr double clear_of_rounding = 1e-12;
  Matrix lowered = moments_.covariance;
  lowered.diagonal().array() -= clear_of_rounding * std::abs(lowered.trace());
  if (!cholesky(lowered) && principal().values[0] <= 0) {
    throw ComputeError("a covariance is not positive definite: it has the eigenvalue {:g}",
                       principal().values[0]);
  }
}

const SymmetricEigen& Gaussian::principal() const {
  if (principal_.values.size() == 0) principal_ = symmetric_eigen(moments_.covariance);
  return principal_;
}

Matrix Gaussian::factor() const {
  return principal().vectors * principal().values.cwiseSqrt().asDiagonal();
}

Matrix Gaussian::precision() const {
  return principal().with_values(principal().values.cwiseInverse());
}

Vector Gaussian::log_density(const PointsIn& points) const {
  const Matrix whitener =
      principal().vectors * principal().values.cwiseSqrt().cwiseInverse().asDiagonal();
  const Matrix centred = points.rowwise() - mean().transpose();
  const Matrix whitened = centred * whitener;
  const double normaliser = (2 * std::numbers::pi * principal().values.array()).log().sum();
  return -0.5 * (whitened.rowwise().squaredNorm().array() + normaliser);
}

void Gaussian::persist(State& state) {
  state.keep("mean", moments_.mean);
  state.keep("covariance", moments_.covariance);
  if (state.restoring()) principal_ = {};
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
