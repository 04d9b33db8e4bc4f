#include "bounds/posterior/regression_estimate.hpp"

#include <algorithm>
#include <cmath>

#include "bounds/posterior/estimate.hpp"
#include "numerics/algebra/products.hpp"

namespace gaussgap {
namespace {

/// Rows times entries, up to which a tensor is summed for the estimate alone.
constexpr double cheap_tensor = 1e9;

/// The expected derivatives of this order, or a sample of them.
SymmetricTensor derivatives_of_order(const ExpandedRows& rows, int order, Index stride) {
  SymmetricTensor tensor(rows.dimension(), order, stride);
  const Vector sizes = std::sqrt(std::tgamma(order - 1)) *
                       rows.scales.cwiseProduct(rows.series.curvature.col(order - 2));
  for_blocks({0, rows.count()}, cached_rows, [&](Index first, Index count) {
    tensor.add_powers(rows.directions.middleRows(first, count), sizes.segment(first, count));
  });
  tensor.sum_over(rows.ranks);
  return tensor;
}

/// The mean of 3 / (the sum of three precisions), for axes drawn independently with these chances.
double typical_variance(const Vector& variances, const Vector& chances) {
  constexpr double step = 0.25;  // in the logarithm of t, for 1 / x = the integral of exp(-t x)
  const Eigen::ArrayXd precisions = variances.cwiseInverse();
  double sum = 0;
  double t = 1e-4 * variances.minCoeff();
  for (; t < 10 * variances.maxCoeff(); t *= std::exp(step)) {
    sum += 3 * step * t * std::pow((chances.array() * (-t * precisions).exp()).sum(), 3);
  }
  return sum;
}

}  // namespace

Estimate estimate_by_rows(const ExpandedRows& rows, const HessianParts& parts,
                          const Vector& variances) {
  if (parts.order() == 0 && !rows.loss.family().quadratic)
    return {{NAN, NAN}, "the regression has too many rows and columns"};
  const Index size = rows.dimension();
  const double count = rows.ranks.sum(static_cast<double>(rows.count()));
  FirstOrderEstimate estimate(variances, rows.fit);
  if (rows.loss.family().quadratic) return estimate.result(estimate.residual_squares());
  if (parts.third() || count * SymmetricTensor::entries(size, 3) <= cheap_tensor) {
    const auto add = [&](const SymmetricTensor& tensor) {
      tensor.for_each_square(
          [&](std::span<const Index> indices, double square) { estimate.add(indices, square); });
    };
    add(parts.third() ? *parts.third() : derivatives_of_order(rows, 3, 1));
    const bool sampled = count * SymmetricTensor::entries(size, 4) > cheap_tensor;
    add(derivatives_of_order(rows, 4, sampled ? std::max<Index>(1, size / 4) : 1));
    return estimate.result(estimate.residual_squares());
  }
  // The pairs give each axis's share of the entries, but not which axes an entry joins.
  const Vector shares = parts.residual_moments().diagonal().cwiseAbs();
  Estimate result = estimate.result(shares);
  const double higher =
      parts.sum_about([](int j) { return j == 0 ? 0 : 1.0 / ((j + 1) * (j + 2) * (j + 2)); });
  if (!result.why_missing.empty() || higher == 0) return result;
  result.whitened = std::hypot(result.whitened, std::sqrt(higher));
  result.euclidean = std::hypot(
      result.euclidean, std::sqrt(higher * typical_variance(variances, shares / shares.sum())));
  return result;
}

}  // namespace gaussgap
