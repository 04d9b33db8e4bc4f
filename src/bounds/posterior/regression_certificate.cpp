#include "bounds/posterior/regression_certificate.hpp"

#include <array>

#include "bounds/posterior/estimate.hpp"
#include "bounds/posterior/local_curvature.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/algebra/symmetric_tensor.hpp"

namespace gaussgap {
namespace {

/// Sums over the rows, of the likelihood in whitened coordinates and times beta.
struct RowSums {
  SymmetricTensor third;           ///< the expected derivatives of that order
  SymmetricTensor fourth;          ///< for the estimate alone, so a sample if it is large
  Matrix rest;                     ///< F, which covers the Hessian's parts of order 2 and more
  std::vector<Matrix> curvatures;  ///< below the Hessian within each of curvature_radii()
  /// Of the expected derivatives of orders 1, 2 and 3, in the Frobenius norm.
  std::array<double, 3> errors{};
};

/// `rounding` covers, relative to a term's size, its direction's error and its sum's.
RowSums sum_over_rows(const Regression& model, double beta, const FactoredGaussian& law,
                      double blur, double rounding, const Communicator& ranks) {
  const Index size = model.dimension();
  const auto& radii = curvature_radii();
  const bool sampled = static_cast<double>(model.rows()) * SymmetricTensor::entries(size, 4) > 1e9;
  RowSums sums{SymmetricTensor(size, 3),
               SymmetricTensor(size, 4, sampled ? std::max<Index>(1, size / 4) : 1),
               Matrix::Zero(size, size),
               std::vector<Matrix>(radii.size(), Matrix::Zero(size, size))};
  const RowLoss& loss = model.loss();
  model.for_rows(law, ranks, [&](const WhitenedRows& block) {
    const Vector scales = beta * block.spreads.cwiseAbs2();
    const RowExpansions series = loss.expand(block.centres, block.spreads, 3);
    const RowErrors of = loss.errors(series, block.centres, block.spreads, blur);
    const Vector slopes = series.slope - model.responses().segment(block.first, scales.size());
    sums.errors[0] += beta * block.spreads.dot(of.slope + rounding * slopes.cwiseAbs());
    sums.errors[1] += scales.dot(of.mean_curvature + rounding * series.curvature.col(0).cwiseAbs());
    sums.errors[2] +=
        scales.dot(of.higher_curvature + rounding * series.curvature.col(1).cwiseAbs());

    Vector weights = scales.cwiseProduct(series.curvature.col(1));
    sums.third.add_powers(block.directions, weights);
    weights = std::sqrt(2.0) * scales.cwiseProduct(series.curvature.col(2));
    sums.fourth.add_powers(block.directions, weights);
    weights = ((series.curvature.col(2).cwiseAbs() + of.higher_curvature).cwiseAbs2() +
               series.curvature_rest + of.curvature_rest)
                  .cwiseSqrt();
    add_weighted_squares(block.directions, Vector(scales.cwiseProduct(weights)), sums.rest);
    for (std::size_t j = 0; j < radii.size(); ++j) {
      weights =
          loss.least_curvatures(block.centres, block.spreads, radii[j] + 2 * blur * (radii[j] + 1));
      // Dropping a weight only lowers the curvature, and subnormal products are very slow.
      weights = scales.cwiseProduct(weights).unaryExpr([](double w) { return w < 1e-100 ? 0 : w; });
      add_weighted_squares(block.directions, weights, sums.curvatures[j]);
    }
  });
  sums.third.sum_over(ranks);
  sums.fourth.sum_over(ranks);
  ranks.sum_in_place(as_span(sums.rest));
  ranks.sum_in_place(sums.errors);
  for (Matrix& curvature : sums.curvatures) ranks.sum_in_place(as_span(curvature));
  return sums;
}

std::vector<double> least_eigenvalues(const std::vector<Matrix>& likelihoods, const Matrix& prior,
                                      double rounding) {
  std::vector<double> least;
  for (const Matrix& likelihood : likelihoods) {
    const Matrix curvature = likelihood + prior;
    const bool vanished = !least.empty() && least.back() == 0;
    least.push_back(
        vanished ? 0
                 : std::max(0.0, eigenvalue_range(curvature).lo - rounding * curvature.trace()));
  }
  return least;
}

}  // namespace

Certificate certify_regression(const Regression& model, double beta, const FactoredGaussian& law,
                               const Communicator& ranks) {
  const Index size = model.dimension();
  // This expands each row by the same rule as the sums below, whose errors therefore cover it.
  WhitenedFit fit = model.fit(law, ranks);
  fit = {beta * fit.gradient, beta * fit.hessian};
  const Whitening whitening(law.factor);
  const double blur = whitening.blur(law.mean);
  // A term is a power of its row's spread and direction, of degree 3 at most.
  const double rounding = model.sum_rounding(ranks) + 9 * whitening.blur(Vector::Zero(size));
  const RowSums sums = sum_over_rows(model, beta, law, std::min(blur, most_blur), rounding, ranks);
  const Matrix transposed = law.factor.transpose();
  const Matrix gram = transposed * law.factor;
  const double precision = beta * model.prior_precision();

  FirstOrderEstimate estimate(gram.diagonal(), fit);
  double third_square = 0;
  sums.third.for_each_square([&](std::span<const Index> indices, double square) {
    estimate.add(indices, square);
    third_square += square;
  });
  sums.fourth.for_each_square(
      [&](std::span<const Index> indices, double square) { estimate.add(indices, square); });
  Certificate certificate;
  certificate.estimate = estimate.result(estimate.residual_squares());
  if (!(blur <= most_blur)) {
    certificate.reason =
        "the predictors are so nearly collinear that rounding hides the posterior's shape; centre "
        "them, or drop one";
    return certificate;
  }

  const double prior_pull = precision * (transposed.cwiseAbs() * law.mean.cwiseAbs()).norm();
  const double mean_misfit = (fit.hessian - Matrix::Identity(size, size)).norm() + sums.errors[1] +
                             rounding * precision * gram.trace();
  const double third = std::sqrt(third_square) + sums.errors[2];
  const double rest = sums.rest.norm() + rounding * sums.rest.trace();
  const double of_norms = 1 + rounding + rounding_of(size * size * size);
  const Misfit misfit{of_norms * (fit.gradient.norm() + sums.errors[0] + rounding * prior_pull),
                      of_norms * (mean_misfit * mean_misfit + third * third / 4 + rest * rest / 9)};
  const double whitened = bound_from_local_curvature(
      misfit, size, least_eigenvalues(sums.curvatures, precision * gram, rounding),
      of_norms * beta * model.gradient_bound(law));

  certificate.reason =
      "the data give too little curvature around the Gaussian to confine the posterior's tails; "
      "give a smaller prior_sd, or use [coupling]";
  if (std::isfinite(whitened)) {
    certificate.upper = {whitened * stretch_bound(law.factor), whitened};
    certificate.reason = "the curvature around the Gaussian";
  }
  return certificate;
}

}  // namespace gaussgap
