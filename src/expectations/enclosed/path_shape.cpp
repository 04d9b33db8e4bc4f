#include "expectations/enclosed/path_shape.hpp"

#include "base/errors.hpp"
#include "expectations/enclosed/path.hpp"
#include "formula/proof/geometry.hpp"

namespace gaussgap {
namespace {

/// Gershgorin's discs where they are nearly sharp, which saves finding the eigenvalues.
Interval quick_spectrum(const Matrix& symmetric) {
  const Eigen::ArrayXd centres = symmetric.diagonal();
  const Eigen::ArrayXd radii = symmetric.cwiseAbs().rowwise().sum().array() - centres.abs();
  if (radii.maxCoeff() > 0.2 * centres.abs().maxCoeff()) return proof::spectrum(symmetric);
  return {(centres - radii).minCoeff(), (centres + radii).maxCoeff()};
}

std::optional<Gaussian> gaussian_on(const GaussianPath& path, double s) {
  try {
    return Gaussian(value_at(path.mean, s), value_at(path.covariance, s));
  } catch (const ComputeError&) {
    return std::nullopt;
  }
}

}  // namespace

double entrywise_norm(const Matrix& symmetric) {
  return std::min(symmetric.norm(), symmetric.cwiseAbs().rowwise().sum().maxCoeff());
}

double half_bend(const std::vector<double>& sizes, double reach) {
  double sum = 0;
  for (std::size_t k = sizes.size(); k-- > 2;) {
    sum = reach * sum + static_cast<double>(k * (k - 1)) / 2 * sizes[k];
  }
  return sum;
}

PathShape::PathShape(const GaussianPath& path)
    : path_(path),
      velocity_(derivative_of(path.covariance)),
      deviations_(widest_deviations(path)),
      middle_(gaussian_on(path, 0)),
      sizes_(path.covariance.size()) {
  if (!middle_) return;
  const Matrix whitener = whitener_of(*middle_);
  stretch_ = whitening_error(*middle_, whitener);
  for (std::size_t k = 1; k < sizes_.size(); ++k) {
    const Matrix change = whitener * path.covariance[k] * whitener.transpose();
    sizes_[k] = k <= 2 ? quick_spectrum(change).magnitude() : entrywise_norm(change);
    stretch_ += sizes_[k];
  }
}

double PathShape::whitening_error(const Gaussian& law, const Matrix& whitener) const {
  const Index size = law.dimension();
  const Vector& variances = law.principal().values;
  const double rounding =
      sum_rounding(size) * whitener.cwiseAbs().lazyProduct(deviations_).squaredNorm();
  const double at_most = 4 * sum_rounding(size) * variances[size - 1] / variances[0];
  if (at_most < 1e-6) return rounding + at_most;
  // Variances of very different sizes along the axes are found far better than that.
  return rounding + entrywise_norm(whitener * law.covariance() * whitener.transpose() -
                                   Matrix::Identity(size, size));
}

std::optional<Slab> PathShape::slab(double from, double to) const {
  const double half = (to - from) / 2;
  std::optional<Gaussian> law = gaussian_on(path_, from + half);
  if (!law || !(stretch_ < 1)) return std::nullopt;
  const Matrix whitener = whitener_of(*law);
  const Interval rates =
      quick_spectrum(whitener * value_at(velocity_, from + half) * whitener.transpose());
  const double error = whitening_error(*law, whitener);
  const double rest =
      error + half * half * half_bend(sizes_, std::max(-from, to)) * (1 + error) / (1 - stretch_);
  const double stretch = half * rates.magnitude() + rest;
  if (!(stretch < 0.3)) return std::nullopt;
  const double skew =
      law->dimension() == 1 ? 1 : 1 + (half * rates.width() + 2 * rest) / (1 - stretch);
  return Slab{from, to, std::move(*law), stretch, skew};
}

}  // namespace gaussgap
