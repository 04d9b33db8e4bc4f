#include "bounds/hessian_range.hpp"

#include <cmath>

#include "expectations/enclosed/path.hpp"
#include "expectations/enclosed/path_shape.hpp"
#include "formula/proof/geometry.hpp"

namespace gaussgap {

HessianRange::HessianRange(const Matrix& least, const Matrix& greatest)
    : least_(least), width_(greatest - least) {}

HessianRange::Curvature HessianRange::curvature(const Gaussian& law, const Matrix& slope,
                                                double blur) const {
  // With variances this close, the two Stein bounds nearly agree.
  constexpr double least_variance_ratio = 1.1;
  const Vector& variances = law.principal().values;
  if (variances.maxCoeff() < least_variance_ratio * variances[0]) return {INFINITY, INFINITY};

  // Any zeta serves. This one makes the trace of its term least.
  const Matrix& covariance = law.covariance();
  const Matrix product = width_ * covariance;
  const double zeta =
      std::fmax(std::sqrt(product.cwiseProduct(covariance).sum() / width_.trace()), variances[0]);
  Matrix shifted = covariance;
  shifted.diagonal().array() -= zeta;
  const Matrix spread = symmetric_part(shifted * Matrix(product - zeta * width_));
  const Matrix excess = slope - least_;
  const double size = covariance.norm() + zeta;
  const double rounding = sum_rounding(variances.size()) * size *
                          (slope.norm() + least_.norm() + width_.norm() * size / zeta);
  const double sharp = std::max(
      proof::spectrum(symmetric_part(excess * covariance) + spread / (4 * zeta)).hi + rounding,
      0.0);
  const double reach =
      std::sqrt(std::min(std::abs(spread.trace()), entrywise_norm(spread)) + 4 * zeta * rounding);
  return {sharp, sharp + blur * (2 * reach + blur) / (4 * zeta)};
}

}  // namespace gaussgap
