#pragma once

#include <boost/math/quadrature/gauss.hpp>
#include <vector>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// A quadrature rule on one axis.
struct AxisRule {
  Vector nodes;
  Vector weights;
};

/// Gauss and Legendre's rule, with an even number of points, on each interval between the breaks.
template <int points>
AxisRule legendre_panels(const std::vector<double>& breaks) {
  using Rule = boost::math::quadrature::gauss<double, points>;
  const Index count = points * (std::ssize(breaks) - 1);
  AxisRule rule{Vector(count), Vector(count)};
  for (Index k = 0; k < count; ++k) {
    const double from = breaks[k / points];
    const double half = (breaks[k / points + 1] - from) / 2;
    const Index i = k % points;
    rule.nodes[k] = from + half * (1 + (i % 2 == 0 ? 1 : -1) * Rule::abscissa()[i / 2]);
    rule.weights[k] = half * Rule::weights()[i / 2];
  }
  return rule;
}

}  // namespace gaussgap
