#include <cmath>
#include <limits>

#include "gaussian/products.hpp"
#include "gaussian/quadrature_rules.hpp"
#include "gaussian/symmetric_tensor.hpp"
#include "parallel/errors.hpp"
#include "target/regression/regression.hpp"

namespace gaussgap {
namespace {

/// The relative error of a row's expectations, and so of a sum of their absolute values.
constexpr double row_accuracy = 1e-14;

/// The Hermite order to which the residual is summed exactly: 2, or more while that is cheap.
int affordable_residual_order(Index rows, Index dimension, double widest_spread) {
  const double budget = std::clamp(1e6 / static_cast<double>(rows), 60.0, 1000.0);
  int order = 2;
  // Tensors of all orders up to k hold as many entries as one of order k in one more dimension.
  while (order < sufficient_row_order(widest_spread) &&
         SymmetricTensor::entries(dimension + 1, order + 2) <= budget) {
    ++order;
  }
  return order;
}

}  // namespace

void Regression::for_rows(const FactoredGaussian& law, const Communicator& ranks,
                          const std::function<void(const WhitenedRows&)>& visit) const {
  WhitenedRows block;
  Vector inverse_spreads;
  for_blocks(ranks.share(rows()), cached_rows, [&](Index first, Index count) {
    block.first = first;
    block.centres.resize(count);
    block.directions.resize(count, dimension());
    multiply_rows(design_.middleRows(first, count), law.mean, block.centres);
    multiply_rows(design_.middleRows(first, count), law.factor, block.directions);
    block.spreads.setZero(count);
    for (Index j = 0; j < dimension(); ++j) block.spreads += block.directions.col(j).cwiseAbs2();
    block.spreads = block.spreads.cwiseSqrt();
    inverse_spreads = block.spreads.unaryExpr([](double s) { return s > 0 ? 1 / s : 0.0; });
    scale_rows(block.directions, inverse_spreads, block.directions);
    visit(block);
  });
}

WhitenedFit Regression::fit(const FactoredGaussian& law, const Communicator& ranks) const {
  const Index size = dimension();
  WhitenedFit fit{Vector::Zero(size), Matrix::Zero(size, size), 0};
  ranks.agree([&] {
    for_rows(law, ranks, [&](const WhitenedRows& block) {
      const RowExpansions means = expand_rows(family_, block.centres, block.spreads, 1);
      const Vector slopes = (means.slope - responses_.segment(block.first, means.slope.size()))
                                .cwiseProduct(block.spreads);
      const Vector curvatures = means.curvature.col(0).cwiseProduct(block.spreads.cwiseAbs2());
      for (Index i = 0; i < slopes.size(); ++i) {
        if (std::abs(slopes[i]) + curvatures[i] < 1e150) continue;
        throw ComputeError(
            "the expected loss of data row {} overflows: its linear predictor has the mean {:.3g} "
            "and the standard deviation {:.3g}; use a narrower Gaussian or rescale the predictors",
            block.first + i + 1, block.centres[i], block.spreads[i]);
      }
      add_cross_products(block.directions, slopes, fit.gradient);
      add_weighted_squares(block.directions, curvatures, fit.hessian);
      fit.error += row_accuracy * (means.slope.dot(block.spreads) + curvatures.sum());
    });
  });
  ranks.sum_in_place(as_span(fit.gradient));
  ranks.sum_in_place(as_span(fit.hessian));
  fit.error = ranks.sum(fit.error);
  add_cross_products(law.factor, Vector(prior_precision_ * law.mean), fit.gradient);
  add_weighted_squares(law.factor, Vector::Constant(size, prior_precision_), fit.hessian);
  return fit;
}

// The part of order k of the whitened gradient is a tensor of order k + 1, whose slice i has the
// squared norm E r_i^2. For the orders beyond, row j leaves a remainder of root mean square
// s_j f_j, and with G = sum of f_j s_j^2 u_j u_j' they add at most G_ii lambda_max(G); see
// docs/regression.md.
Vector Regression::whitened_residual_squares(const FactoredGaussian& law,
                                             const Communicator& ranks) const {
  const Index size = dimension();
  double widest = 0;
  for_rows(law, ranks,
           [&](const WhitenedRows& block) { widest = std::max(widest, block.spreads.maxCoeff()); });
  const int order = affordable_residual_order(rows(), size, ranks.max(widest));

  std::vector<SymmetricTensor> parts;
  for (int k = 2; k <= order; ++k) parts.emplace_back(size, k + 1);
  Matrix rest = Matrix::Zero(size, size);
  for_rows(law, ranks, [&](const WhitenedRows& block) {
    const RowExpansions series = expand_rows(family_, block.centres, block.spreads, order);
    const Vector variances = block.spreads.cwiseAbs2();
    for (int k = 2; k <= order; ++k) {
      const Vector weights = series.curvature.col(k - 1).cwiseProduct(variances) / std::sqrt(k);
      parts[k - 2].add_powers(block.directions, weights);
    }
    add_weighted_squares(block.directions, Vector(series.slope_rest.cwiseProduct(variances)), rest);
  });

  ranks.sum_in_place(as_span(rest));
  if (!rest.allFinite()) return Vector::Constant(size, std::numeric_limits<double>::infinity());
  Vector squares = rest.diagonal() * symmetric_eigenvalues(rest).maxCoeff();
  for (SymmetricTensor& part : parts) {
    part.sum_over(ranks);
    part.for_each_square([&](std::span<const Index> indices, double square) {
      for (const Index i : indices) squares[i] += square / static_cast<double>(indices.size());
    });
  }
  return squares;
}

std::optional<Expectations> Regression::expectations(const Gaussian& law,
                                                     const ExpectationRequest& request,
                                                     const Communicator& ranks) const {
  // Unlike the principal axes, Cholesky's factor stays accurate when the scales differ widely.
  const Matrix factor = smooth_factor(law);
  const WhitenedFit whitened = fit({law.mean(), factor}, ranks);
  const Matrix inverse = solve(factor.transpose(), Matrix::Identity(dimension(), dimension()));
  const Vector& variances = law.principal().values;

  Expectations result;
  result.mean = inverse * whitened.gradient;
  result.slope = symmetric_part(Matrix(inverse * whitened.hessian) * Matrix(inverse.transpose()));
  result.fit_error = whitened.error / std::sqrt(variances[0]);
  if (request.residual) {
    result.residual_squares =
        whitened_residual_squares({law.mean(), law.factor()}, ranks).cwiseQuotient(variances);
    result.residual_error = result.fit_error + 1e-10 * std::sqrt(result.residual_squares.sum());
  }
  return result;
}

}  // namespace gaussgap
