#include "sampling/proposal.hpp"

#include <algorithm>
#include <cmath>

#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/algebra/triangular_factor.hpp"
#include "particles/random_stream.hpp"
#include "variational/well_groups.hpp"

namespace gaussgap::sampling {
namespace {

constexpr std::size_t most_parts = 32;
/// A well matters if it holds this much of the second moment in the fit's coordinates, and moves a
/// standard deviation by a hundredth if it holds the second.
constexpr double least_moment = 1e-3;
constexpr double telling_moment = 0.02;
/// The fit covers a well within so many standard deviations, whose widths are within this factor
/// of its own.
constexpr double covered_distance = 3;
constexpr double covered_ratio = 3;

}  // namespace

Frame::Frame(const FactoredGaussian& law)
    : law_{law.mean, lower_triangular(law.factor)},
      inverse_(Matrix::Identity(law.mean.size(), law.mean.size())) {
  law_.factor.triangularView<Eigen::Lower>().solveInPlace(inverse_);
}

Matrix Frame::whiten(const PointsIn& points) const {
  const Matrix right = inverse_.transpose();
  Matrix whitened(points.rows(), points.cols());
  for_blocks({0, points.rows()}, cached_rows, [&](Index first, Index count) {
    const Matrix offsets = points.middleRows(first, count).rowwise() - law_.mean.transpose();
    multiply_rows(offsets, right, whitened.middleRows(first, count));
  });
  return whitened;
}

FactoredGaussian Frame::whiten(const FactoredGaussian& other) const {
  FactoredGaussian seen{whiten(Matrix(other.mean.transpose())).transpose(), other.factor};
  multiply_rows(inverse_, other.factor, seen.factor);
  return seen;
}

Vector Frame::log_density(const PointsIn& points) const {
  return -whiten(points).rowwise().squaredNorm().array() / 2 -
         law_.factor.diagonal().array().log().sum();
}

Proposal::Proposal(const Frame& fit, const std::vector<Well>& wells, std::uint64_t seed)
    : parts_{fit}, seed_(seed) {
  std::vector<double> roots{0};
  for (const Well& well : wells) {
    const double share = std::fmin(1, std::exp(well.log_mass - wells.front().log_mass));
    const FactoredGaussian own = gaussian_of(well);
    const FactoredGaussian seen = fit.whiten(own);
    const Vector variances = symmetric_eigenvalues(seen.moments().covariance);
    const double moment = share * (seen.mean.squaredNorm() + variances.maxCoeff());
    // In many dimensions the mode lies far from the mean, though within the draws' own radius.
    const bool distant = seen.mean.norm() > covered_distance + std::sqrt(seen.mean.size() - 1);
    const bool unlike = wells.size() > 1 && (variances.maxCoeff() > std::pow(covered_ratio, 2) ||
                                             variances.minCoeff() < std::pow(covered_ratio, -2));
    if (share + moment < least_moment || !(distant || unlike) || !(variances[0] > 0)) continue;
    if (parts_.size() == most_parts) {
      omits_wells_ = omits_wells_ || (distant && moment > telling_moment);
      continue;
    }
    if (moment > telling_moment) rarest_share_ = std::min(rarest_share_, share);
    parts_.emplace_back(own);
    roots.push_back(std::sqrt(share));
  }
  // The fit gets half, and a light well more than its share, so that it is weighed closely.
  shares_ = Eigen::Map<const Vector>(roots.data(), std::ssize(roots));
  shares_[0] = is_mixture() ? shares_.sum() : 1;
  shares_ /= shares_.sum();
  if (is_mixture()) {
    shares_ = 0.8 * shares_.array() + 0.2 / static_cast<double>(shares_.size());
  }
}

Matrix Proposal::draw(Index batch, Index count) const {
  Matrix normals(count, fit().law().mean.size());
  const RandomStream stream(seed_, RandomStream::Use::start);
  stream.normals(2 * batch, 0, normals);
  Matrix points = place_nodes(normals, fit().law().mean, fit().law().factor);
  if (!is_mixture()) return points;
  Vector picks(count);
  stream.log_uniforms(2 * batch + 1, 0, picks);
  for (Index k = 0; k < count; ++k) {
    Index part = 0;
    for (double rest = std::exp(picks[k]); part + 1 < shares_.size() && rest > shares_[part];) {
      rest -= shares_[part++];
    }
    const FactoredGaussian& law = parts_[part].law();
    if (part > 0) points.row(k) = place_nodes(normals.middleRows(k, 1), law.mean, law.factor);
  }
  return points;
}

Vector Proposal::log_density(const PointsIn& points) const {
  if (!is_mixture()) return fit().log_density(points);
  Matrix terms(points.rows(), shares_.size());
  for (Index part = 0; part < shares_.size(); ++part) {
    terms.col(part) = parts_[part].log_density(points).array() + std::log(shares_[part]);
  }
  const Vector largest = terms.rowwise().maxCoeff();
  return largest.array() + (terms.colwise() - largest).array().exp().rowwise().sum().log();
}

}  // namespace gaussgap::sampling
