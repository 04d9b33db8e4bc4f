#include "target/regression/row_rules.hpp"

#include <algorithm>
#include <vector>

#include "gaussian/hermite_basis.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/simd/vector_math.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap {
namespace {

struct FixedRule {
  Vector nodes;
  Vector weights;
  Matrix weighted_hermite;  ///< zero at the orders that the nodes cannot resolve
};

FixedRule fixed_rule(const Vector& nodes, const Vector& weights) {
  FixedRule rule{nodes, weights, hermite_table(nodes, highest_row_order)};
  scale_rows(rule.weighted_hermite, weights, rule.weighted_hermite);
  rule.weighted_hermite.rightCols(std::max<Index>(0, highest_row_order - nodes.size())).setZero();
  return rule;
}

const std::array<FixedRule, 3>& fixed_rules() {
  static const std::array<FixedRule, 3> rules = [] {
    const Vector nodes = trapezoid_nodes(26);  // to where h_20 times the density vanishes
    return std::array{fixed_rule(gauss_hermite(8).nodes, gauss_hermite(8).weights),
                      fixed_rule(gauss_hermite(16).nodes, gauss_hermite(16).weights),
                      fixed_rule(nodes, row_step * nodes.unaryExpr(&normal_density))};
  }();
  return rules;
}

GAUSSGAP_VECTORISED void place_rule(const Vector& nodes, const Vector& centres,
                                    const Vector& spreads, Matrix& predictors) {
  const Index count = centres.size();
  const double* const centre = centres.data();
  const double* const spread = spreads.data();
  for (Index k = 0; k < nodes.size(); ++k) {
    const double node = nodes[k];
    double* const column = &predictors(0, k);
#pragma omp simd
    for (Index i = 0; i < count; ++i) column[i] = centre[i] + spread[i] * node;
  }
}

void expand_by_rule(const RowQuadrature& quadrature, const FixedRule& rule,
                    const std::vector<Index>& rows, const Vector& centres, const Vector& spreads,
                    RowExpansions& result) {
  const Index count = std::ssize(rows);
  const Index order = result.curvature.cols();
  Matrix slopes(count, rule.nodes.size());
  place_rule(rule.nodes, centres(rows), spreads(rows), slopes);
  Matrix curvatures(count, slopes.cols());
  quadrature.derivatives(as_span(slopes), curvatures.data());
  Matrix means(count, 3);  // of l', of l'', and of the square of its deviation
  multiply_rows(slopes, rule.weights, means.col(0));
  multiply_rows(curvatures, rule.weights, means.col(1));
  for (Index i = 0; i < count; ++i) {
    result.slope[rows[i]] = means(i, 0);
    result.curvature(rows[i], 0) = means(i, 1);
  }
  if (order == 1) return;
  curvatures.colwise() -= means.col(1);
  Matrix coefficients(count, order);
  multiply_rows(curvatures, rule.weighted_hermite.leftCols(order), coefficients);
  coefficients.col(0) = means.col(1);
  curvatures = curvatures.cwiseAbs2();
  multiply_rows(curvatures, rule.weights, means.col(2));
  for (Index i = 0; i < count; ++i) {
    result.curvature.row(rows[i]) = coefficients.row(i);
    result.curvature_rest[rows[i]] = means(i, 2);
  }
}

}  // namespace

Vector trapezoid_nodes(Index steps) {
  Vector nodes(2 * steps + 1);
  for (Index i = 0; i < nodes.size(); ++i) nodes[i] = row_step * double(i - steps);
  return nodes;
}

RowExpansions RowQuadrature::expand(const Vector& centres, const Vector& spreads, int order) const {
  const Index rows = centres.size();
  RowExpansions result{Vector(rows), Matrix(rows, order), Vector::Zero(rows), Vector::Zero(rows)};
  std::array<std::vector<Index>, 4> rows_of_rule;
  for (Index i = 0; i < rows; ++i) {
    const double spread = spreads[i];
    rows_of_rule[(spread > widest[0]) + (spread > widest[1]) + (spread > widest[2])].push_back(i);
  }
  expand_wide_rows(rows_of_rule.back(), centres, spreads, result);
  for (std::size_t k = 0; k < widest.size(); ++k) {
    if (rows_of_rule[k].empty()) continue;
    expand_by_rule(*this, fixed_rules()[k], rows_of_rule[k], centres, spreads, result);
  }
  for (int k = 1; k < order; ++k) result.curvature_rest -= result.curvature.col(k).cwiseAbs2();
  return result;
}

}  // namespace gaussgap
