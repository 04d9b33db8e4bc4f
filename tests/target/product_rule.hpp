#pragma once

#include "gaussian/quadrature/quadrature_rules.hpp"
#include "target/potential.hpp"

namespace gaussgap {

/// The expectations from their definitions, by Gauss-Hermite's rule with `order` nodes an axis.
inline Expectations by_product_rule(const Potential& potential, const Gaussian& law, int order) {
  const QuadratureRule& rule = gauss_hermite(order, law.dimension());
  const Matrix points = place_nodes(rule.nodes, law.mean(), law.factor());
  const Matrix offsets = points.rowwise() - law.mean().transpose();
  Matrix values(points.rows(), points.cols());
  potential.gradient(points, values);
  Expectations result;
  result.mean = values.transpose() * rule.weights;
  result.slope = values.transpose() * Matrix(rule.weights.asDiagonal() * offsets) * law.precision();
  values -= place_nodes(offsets, result.mean, result.slope);
  const Matrix along_axes = values * law.principal().vectors;
  result.residual_squares = along_axes.cwiseAbs2().transpose() * rule.weights;
  return result;
}

}  // namespace gaussgap
