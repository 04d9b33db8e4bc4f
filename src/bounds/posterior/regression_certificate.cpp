#include "bounds/posterior/regression_certificate.hpp"

#include "bounds/posterior/estimate.hpp"
#include "bounds/posterior/local_curvature.hpp"
#include "gaussian/products.hpp"
#include "gaussian/symmetric_tensor.hpp"

namespace gaussgap {
namespace {

/// Sums over the rows, of the likelihood in whitened coordinates and times beta.
struct RowSums {
  SymmetricTensor third;           ///< the expected derivatives of that order
  SymmetricTensor fourth;          ///< for the estimate alone, so a sample if it is large
  Matrix rest;                     ///< F, which covers the Hessian's parts of order 2 and more
  std::vector<Matrix> curvatures;  ///< below the Hessian within each of curvature_radii()
};

RowSums sum_over_rows(const Regression& model, double beta, const FactoredGaussian& law,
                      const Communicator& ranks) {
  const Index size = model.dimension();
  const auto& radii = curvature_radii();
  const bool sampled = static_cast<double>(model.rows()) * SymmetricTensor::entries(size, 4) > 1e9;
  RowSums sums{SymmetricTensor(size, 3),
               SymmetricTensor(size, 4, sampled ? std::max<Index>(1, size / 4) : 1),
               Matrix::Zero(size, size),
               std::vector<Matrix>(radii.size(), Matrix::Zero(size, size))};
  model.for_rows(law, ranks, [&](const WhitenedRows& block) {
    const Vector scales = beta * block.spreads.cwiseAbs2();
    const RowExpansions series = expand_rows(model.family(), block.centres, block.spreads, 3);
    Vector weights = scales.cwiseProduct(series.curvature.col(1));
    sums.third.add_powers(block.directions, weights);
    weights = std::sqrt(2.0) * scales.cwiseProduct(series.curvature.col(2));
    sums.fourth.add_powers(block.directions, weights);
    weights = (series.curvature.col(2).cwiseAbs2() + series.curvature_rest.cwiseAbs2()).cwiseSqrt();
    add_weighted_squares(block.directions, Vector(scales.cwiseProduct(weights)), sums.rest);
    for (std::size_t j = 0; j < radii.size(); ++j) {
      weights = least_curvatures(model.family(), block.centres, block.spreads, radii[j]);
      // Dropping a weight only lowers the curvature, and subnormal products are very slow.
      weights = scales.cwiseProduct(weights).unaryExpr([](double w) { return w < 1e-100 ? 0 : w; });
      add_weighted_squares(block.directions, weights, sums.curvatures[j]);
    }
  });
  sums.third.sum_over(ranks);
  sums.fourth.sum_over(ranks);
  ranks.sum_in_place(as_span(sums.rest));
  for (Matrix& curvature : sums.curvatures) ranks.sum_in_place(as_span(curvature));
  return sums;
}

std::vector<double> least_eigenvalues(const std::vector<Matrix>& likelihoods, const Matrix& prior) {
  std::vector<double> least;
  for (const Matrix& likelihood : likelihoods) {
    const Vector values = symmetric_eigenvalues(likelihood + prior);
    least.push_back(values.minCoeff() - 1e-13 * values.maxCoeff());  // less their rounding
  }
  return least;
}

}  // namespace

Certificate certify_regression(const Regression& model, double beta, const FactoredGaussian& law,
                               const Communicator& ranks) {
  const Index size = model.dimension();
  WhitenedFit fit = model.fit(law, ranks);
  fit = {beta * fit.gradient, beta * fit.hessian, beta * fit.error};
  const RowSums sums = sum_over_rows(model, beta, law, ranks);
  const Matrix transposed = law.factor.transpose();
  const Matrix gram = transposed * law.factor;

  FirstOrderEstimate estimate(gram.diagonal(), fit);
  double third_square = 0;
  sums.third.for_each_square([&](std::span<const Index> indices, double square) {
    estimate.add(indices, square);
    third_square += square;
  });
  sums.fourth.for_each_square(
      [&](std::span<const Index> indices, double square) { estimate.add(indices, square); });

  const double mean_misfit = (fit.hessian - Matrix::Identity(size, size)).norm() + fit.error;
  const Misfit misfit{fit.gradient.norm() + fit.error,
                      mean_misfit * mean_misfit + third_square / 4 + sums.rest.squaredNorm() / 9};
  Matrix slope(1, size);
  model.gradient(Matrix(law.mean.transpose()), slope);
  const double whitened = bound_from_local_curvature(
      misfit, size, least_eigenvalues(sums.curvatures, beta * model.prior_precision() * gram),
      beta * Matrix(slope * law.factor).norm() + fit.error);

  Certificate certificate;
  certificate.estimate = estimate.distances();
  certificate.reason =
      "the data give too little curvature around the Gaussian to confine the posterior's tails; "
      "give a smaller prior_sd, or use [coupling]";
  certificate.improve({whitened * std::sqrt(symmetric_eigenvalues(gram).maxCoeff()), whitened},
                      "the curvature around the Gaussian");
  return certificate;
}

}  // namespace gaussgap
