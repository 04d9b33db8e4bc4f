#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/simd/vector_math.hpp"
#include "target/regression/regression.hpp"
#include "target/regression/residual_parts.hpp"

namespace gaussgap {
namespace {

/// The relative error of a row's expectations, and so of a sum of their absolute values.
constexpr double row_accuracy = 1e-14;

GAUSSGAP_VECTORISED void normalise_rows(Matrix& rows, Vector& lengths) {
  const Index count = rows.rows();
  lengths.setZero(count);
  double* const squares = lengths.data();
  for (Index j = 0; j < rows.cols(); ++j) {
    const double* const column = &rows(0, j);
#pragma omp simd
    for (Index i = 0; i < count; ++i) squares[i] += column[i] * column[i];
  }
  lengths = lengths.cwiseSqrt();
  scale_rows(rows, Vector(lengths.unaryExpr([](double s) { return s > 0 ? 1 / s : 0.0; })), rows);
}

}  // namespace

void Regression::for_rows(const FactoredGaussian& law, const Communicator& ranks,
                          const std::function<void(const WhitenedRows&)>& visit) const {
  WhitenedRows block;
  const RightFactor factor(law.factor);
  for_blocks(ranks.share(rows()), cached_rows, [&](Index first, Index count) {
    block.first = first;
    block.centres.resize(count);
    block.directions.resize(count, dimension());
    multiply_rows(design().middleRows(first, count), law.mean, block.centres);
    block.centres += offsets().segment(first, count);
    block.weights = weights().segment(first, count);
    factor.multiply(design().middleRows(first, count), block.directions);
    normalise_rows(block.directions, block.spreads);
    visit(block);
  });
}

WhitenedFit Regression::likelihood_fit(const FactoredGaussian& law,
                                       const Communicator& ranks) const {
  const Index size = dimension();
  WhitenedFit fit{Vector::Zero(size), Matrix::Zero(size, size), 0};
  ranks.agree([&] {
    for_rows(law, ranks, [&](const WhitenedRows& block) {
      const RowExpansions means = loss().expand(block.centres, block.spreads, 1);
      const Vector levers = block.weights.cwiseProduct(block.spreads);
      const Vector slopes =
          (means.slope - responses().segment(block.first, means.slope.size())).cwiseProduct(levers);
      const Vector curvatures =
          means.curvature.col(0).cwiseProduct(levers).cwiseProduct(block.spreads);
      for (Index i = 0; i < slopes.size(); ++i) {
        if (std::abs(slopes[i]) + curvatures[i] < 1e150) continue;
        const Index row = block.first + i;
        throw ComputeError(
            "the expected loss of data row {} overflows: its linear predictor has the mean {:.3g} "
            "and the standard deviation {:.3g}; use a narrower Gaussian or rescale the predictors",
            (row < std::ssize(rows_.sources) ? rows_.sources[row] : row) + 1, block.centres[i],
            block.spreads[i]);
      }
      add_cross_products(block.directions, slopes, fit.gradient);
      add_weighted_squares(block.directions, curvatures, fit.hessian);
      fit.error += row_accuracy * (means.slope.cwiseAbs().dot(levers) + curvatures.sum());
    });
  });
  ranks.sum_in_place(as_span(fit.gradient));
  ranks.sum_in_place(as_span(fit.hessian));
  fit.error = ranks.sum(fit.error);
  return fit;
}

// For the orders beyond the parts, row j leaves a remainder of root mean square s_j f_j, and with
// G = sum of f_j s_j^2 u_j u_j' they add at most G_ii lambda_max(G); see
// docs/theory/regression-expectations.md.
Vector Regression::likelihood_residual_squares(const FactoredGaussian& law,
                                               const Communicator& ranks) const {
  const Index size = dimension();
  int order = ResidualParts::affordable_order(rows(), size, INFINITY);
  if (order > sufficient_row_order(0)) {
    double widest = 0;
    for_rows(law, ranks, [&](const WhitenedRows& block) {
      widest = std::max(widest, block.spreads.maxCoeff());
    });
    order = ResidualParts::affordable_order(rows(), size, ranks.max(widest));
  }

  ResidualParts parts(size, order);
  Matrix rest = Matrix::Zero(size, size);
  for_rows(law, ranks, [&](const WhitenedRows& block) {
    const RowExpansions series = loss().expand(block.centres, block.spreads, std::max(order, 2));
    parts.add(block, series);
    Eigen::ArrayXd squares = ResidualParts::rests(block, series, loss().family());
    if (order == 1) squares += series.curvature.col(1).array().square() / 2;
    add_weighted_squares(
        block.directions,
        Vector(squares.sqrt() * block.weights.array() * block.spreads.array().square()), rest);
  });

  ranks.sum_in_place(as_span(rest));
  if (!rest.allFinite()) return Vector::Constant(size, std::numeric_limits<double>::infinity());
  parts.sum_over(ranks);
  return parts.squares() + rest.diagonal() * symmetric_eigenvalues(rest).maxCoeff();
}

// Where few orders are summed, the bound on the others is far looser than this, and has kinks.
double Regression::residual_resolution() const {
  constexpr int few_orders = 3;
  const bool loose = ResidualParts::affordable_order(rows(), dimension(), INFINITY) <= few_orders;
  return loose ? 1e-3 : DataModel::residual_resolution();
}

}  // namespace gaussgap
