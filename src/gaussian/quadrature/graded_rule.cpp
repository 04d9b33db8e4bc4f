#include "gaussian/quadrature/graded_rule.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <vector>

#include "numerics/simd/vector_math.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap {

GradedRule graded_rule(double centre, double spread, double lowest,
                       const std::function<double(double)>& half_width) {
  constexpr Index panel_points = 20;
  constexpr double reach = 12;
  using Legendre = boost::math::quadrature::gauss<double, panel_points>;
  const double last = centre + reach * spread;
  std::vector<double> edges{std::max(lowest, centre - reach * spread)};
  while (edges.back() < last && std::isfinite(last)) {
    const double edge = edges.back();
    const double next = edge + 2 * std::min(2 * spread, half_width(edge));
    edges.push_back(std::max(next, std::nextafter(edge, INFINITY)));
  }

  const Index count = panel_points * (std::ssize(edges) - 1);
  GradedRule rule{Vector(count), Vector(count), Vector(count)};
  for (Index i = 0; i < count; ++i) {
    const double left = edges[i / panel_points];
    const double half = (edges[i / panel_points + 1] - left) / 2;
    const Index k = i % panel_points / 2;
    rule.points[i] = left + half * (1 + (i % 2 == 0 ? 1 : -1) * Legendre::abscissa()[k]);
    rule.weights[i] = half * Legendre::weights()[k];
  }
  rule.normals = (rule.points.array() - centre) / spread;
  Vector densities = -0.5 * rule.normals.cwiseAbs2();
  vector_math::exp(as_span(densities));
  rule.weights.array() *= normal_density(0) / spread * densities.array();
  return rule;
}

}  // namespace gaussgap
