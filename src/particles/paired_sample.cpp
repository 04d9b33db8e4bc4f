#include "particles/paired_sample.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/algebra/products.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap {
namespace {

Vector mahalanobis_squares(const Cloud& cloud, const Moments& moments) {
  const SymmetricEigen axes = symmetric_eigen(moments.covariance);
  const double least = 1e-14 * axes.values.maxCoeff();
  const Matrix whitening = axes.with_values(axes.values.unaryExpr(
      [&](double value) { return value > least ? 1 / std::sqrt(value) : 0; }));
  const Matrix centred = cloud.positions().rowwise() - moments.mean.transpose();
  Matrix whitened(centred.rows(), centred.cols());
  multiply_rows(centred, whitening, whitened);
  return whitened.rowwise().squaredNorm();
}

}  // namespace

// Squares are skewed, and a sample that misses their tail underestimates their spread too. So the
// margin is taken on the logarithm, and its quantile gets Edgeworth's correction.
double PairedSample::upper(double confidence) const {
  const double z = -normal_quantile(1 - confidence);
  const double margin = z * square_error + std::max(0.0, skew) * (2 * z * z + 1) / (6 * count);
  return distance * std::exp(margin / 2);
}

// The norm of a normal vector exceeds a multiple of its root mean square most often in one
// dimension.
double PairedSample::lower(double confidence) const {
  return gelbrich + normal_quantile((1 - confidence) / 2) * gelbrich_error;
}

PairedSample summarise_pairs(const Cloud& first, const Cloud& second) {
  const auto count = static_cast<double>(first.count());
  const auto mean = [&](const Vector& values) { return first.ranks().sum(values.sum()) / count; };
  Matrix gaps = first.positions() - second.positions();
  const Vector squares = gaps.rowwise().squaredNorm();
  const double mean_square = mean(squares);
  if (mean_square == 0) return {};

  const Vector deviations = squares.array() / mean_square - 1;
  const double variance = mean(deviations.cwiseAbs2());
  PairedSample sample{.distance = std::sqrt(mean_square),
                      .count = count,
                      .square_error = std::sqrt(variance / (count - 1)),
                      .skew = variance > 0 ? mean(deviations.array().cube()) / variance : 0};

  // Comparing two samples cancels the noise that they share. What is left, of the displacement
  // between their means and factors, has a mean square of about E |gap|^2 (1 + |z|^2) / N.
  const Moments first_moments = first.moments();
  const Moments second_moments = second.moments();
  gaps.rowwise() -= (first_moments.mean - second_moments.mean).transpose();
  const Vector leverage = mahalanobis_squares(first, first_moments)
                              .cwiseMax(mahalanobis_squares(second, second_moments));
  const double noise = mean(gaps.rowwise().squaredNorm().array() * (1 + leverage.array())) / count;
  sample.gelbrich = bures_distance(first_moments, second_moments);
  sample.gelbrich_error = std::sqrt(noise);
  return sample;
}

}  // namespace gaussgap
