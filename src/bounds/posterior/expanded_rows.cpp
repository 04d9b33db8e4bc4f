#include "bounds/posterior/expanded_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/errors.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "numerics/algebra/products.hpp"

namespace gaussgap {

ExpandedRows::ExpandedRows(const Regression& model, double beta, const FactoredGaussian& law,
                           double blur, double turn, Communicator sharing)
    : loss(model.loss()),
      ranks(std::move(sharing)),
      blur(blur),
      rounding(model.sum_rounding(ranks) + 9 * turn) {
  const Index size = model.dimension();
  const Range mine = ranks.share(model.rows());
  directions.resize(mine.size(), size);
  series.curvature.resize(mine.size(), kept_row_order + 1);
  for (Vector* column :
       {&centres, &spreads, &series.slope, &series.curvature_rest, &errors.slope,
        &errors.mean_curvature, &errors.higher_curvature, &errors.curvature_rest}) {
    column->resize(mine.size());
  }
  weights = beta * model.weights().segment(mine.begin, mine.size());

  fit = {Vector::Zero(size), Matrix::Zero(size, size)};
  model.prior().add_fit(law, fit);
  fit = {beta * fit.gradient, prior = beta * fit.hessian};
  Vector pull = Vector::Zero(size);
  double pull_error = 0;
  model.for_rows(law, ranks, [&](const WhitenedRows& block) {
    const auto rows = Eigen::seqN(block.first - mine.begin, block.spreads.size());
    const RowExpansions found = loss.expand(block.centres, block.spreads, kept_row_order + 1);
    const RowErrors of = loss.errors(found, block.centres, block.spreads, blur);
    directions(rows, Eigen::indexing::all) = block.directions;
    centres(rows) = block.centres;
    spreads(rows) = block.spreads;
    series.slope(rows) = found.slope;
    series.curvature(rows, Eigen::indexing::all) = found.curvature;
    series.curvature_rest(rows) = found.curvature_rest;
    errors.slope(rows) = of.slope;
    errors.mean_curvature(rows) = of.mean_curvature;
    errors.higher_curvature(rows) = of.higher_curvature;
    errors.curvature_rest(rows) = of.curvature_rest;

    const Vector levers = weights(rows).cwiseProduct(block.spreads);
    const Vector slopes = found.slope - model.responses().segment(block.first, levers.size());
    add_cross_products(block.directions, Vector(levers.cwiseProduct(slopes)), pull);
    pull_error += levers.dot(of.slope + rounding * slopes.cwiseAbs());
  });
  scales = weights.cwiseProduct(spreads.cwiseAbs2());
  ranks.sum_in_place(as_span(pull));
  fit.gradient += pull;
  fit.hessian += form(scales.cwiseProduct(series.curvature.col(0)));
  if (!(fit.gradient.norm() + fit.hessian.norm() < 1e150)) {
    throw ComputeError("the expected loss overflows under this Gaussian");
  }

  // The highest order's term has the degree 8 in the direction.
  std::array sums{
      pull_error, scales.dot(errors.mean_curvature + rounding * series.curvature.col(0).cwiseAbs()),
      scales.dot(errors.higher_curvature +
                 3 * rounding * series.curvature.rightCols(kept_row_order).rowwise().norm())};
  ranks.sum_in_place(sums);
  const Vector prior_pull =
      beta * model.prior().precisions().cwiseProduct(law.mean - model.prior().means()).cwiseAbs();
  const double up = 1 + rounding + rounding_of(model.rows());
  gradient = up * (fit.gradient.norm() + sums[0] +
                   rounding * (law.factor.cwiseAbs().transpose() * prior_pull).norm());
  mean_error = up * (sums[1] + rounding * prior.trace());
  higher_error = up * sums[2];
}

Matrix ExpandedRows::form(const Vector& sizes) const {
  // Subnormal products are very slow, and every sum has room for far more than is dropped here.
  const Vector kept = sizes.unaryExpr([](double size) { return size < 1e-150 ? 0 : size; });
  Matrix sum = Matrix::Zero(dimension(), dimension());
  for_blocks({0, count()}, cached_rows, [&](Index first, Index rows) {
    add_weighted_squares(directions.middleRows(first, rows), kept.segment(first, rows), sum);
  });
  ranks.sum_in_place(as_span(sum));
  return sum;
}

double ExpandedRows::least_eigenvalue(const Matrix& sum) const {
  return std::fmax(0.0, eigenvalue_range(sum).lo - rounding * sum.trace());
}

double ExpandedRows::greatest_eigenvalue(const Matrix& sum) const {
  return larger_bound(eigenvalue_range(sum).hi + rounding * sum.trace(), row_underflow);
}

Vector ExpandedRows::rests_beyond(int order) const {
  Vector squares = series.curvature_rest + errors.curvature_rest;
  if (order < kept_row_order) {
    squares += (series.curvature.rightCols(kept_row_order - order).rowwise().norm() +
                errors.higher_curvature)
                   .cwiseAbs2();
  }
  return squares.cwiseAbs().cwiseSqrt();
}

}  // namespace gaussgap
