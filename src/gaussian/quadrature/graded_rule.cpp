#include "gaussian/quadrature/graded_rule.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "gaussian/quadrature/legendre_panels.hpp"
#include "numerics/simd/vector_math.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap {

GradedRule graded_rule(double centre, double spread, double lowest,
                       const std::function<double(double)>& half_width) {
  constexpr int panel_points = 20;
  constexpr double reach = 12;
  const double last = centre + reach * spread;
  std::vector<double> edges{std::max(lowest, centre - reach * spread)};
  while (edges.back() < last && std::isfinite(last)) {
    const double edge = edges.back();
    const double next = edge + 2 * std::min(2 * spread, half_width(edge));
    edges.push_back(std::max(next, std::nextafter(edge, INFINITY)));
  }

  AxisRule panels = legendre_panels<panel_points>(edges);
  GradedRule rule{std::move(panels.nodes), Vector(), std::move(panels.weights)};
  rule.normals = (rule.points.array() - centre) / spread;
  Vector densities = -0.5 * rule.normals.cwiseAbs2();
  vector_math::exp(as_span(densities));
  rule.weights.array() *= normal_density(0) / spread * densities.array();
  return rule;
}

}  // namespace gaussgap
