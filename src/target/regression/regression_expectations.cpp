#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/products.hpp"
#include "target/regression/regression.hpp"
#include "target/regression/residual_parts.hpp"

namespace gaussgap {
namespace {

/// The relative error of a row's expectations, and so of a sum of their absolute values.
constexpr double row_accuracy = 1e-14;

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
      const RowExpansions means = loss().expand(block.centres, block.spreads, 1);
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

// For the orders beyond the parts, row j leaves a remainder of root mean square s_j f_j, and with
// G = sum of f_j s_j^2 u_j u_j' they add at most G_ii lambda_max(G); see docs/regression.md.
Vector Regression::whitened_residual_squares(const FactoredGaussian& law,
                                             const Communicator& ranks) const {
  const Index size = dimension();
  double widest = 0;
  for_rows(law, ranks,
           [&](const WhitenedRows& block) { widest = std::max(widest, block.spreads.maxCoeff()); });
  const int order = ResidualParts::affordable_order(rows(), size, ranks.max(widest));

  ResidualParts parts(size, order);
  Matrix rest = Matrix::Zero(size, size);
  for_rows(law, ranks, [&](const WhitenedRows& block) {
    const RowExpansions series = loss().expand(block.centres, block.spreads, order);
    parts.add(block, series);
    const auto from_curvature = series.curvature_rest.array() * (1.0 / (order + 1));
    const Eigen::ArrayXd squares =
        (block.spreads.array() > cancelling_spread)
            .select(series.slope_rest.array().min(from_curvature), from_curvature);
    add_weighted_squares(block.directions,
                         Vector(squares.max(0).sqrt() * block.spreads.array().square()), rest);
  });

  ranks.sum_in_place(as_span(rest));
  if (!rest.allFinite()) return Vector::Constant(size, std::numeric_limits<double>::infinity());
  parts.sum_over(ranks);
  return parts.squares() + rest.diagonal() * symmetric_eigenvalues(rest).maxCoeff();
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
