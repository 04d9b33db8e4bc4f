#include "expectations/enclosed/axis_cell.hpp"

#include <boost/math/quadrature/gauss.hpp>
#include <numbers>
#include <unordered_map>

#include "gaussian/quadrature/quadrature_rules.hpp"

namespace gaussgap {
namespace {

std::unordered_map<double, AxisCell>& known_axis_cells() {
  thread_local std::unordered_map<double, AxisCell> cells;
  return cells;
}

void add_axis_node(AxisCell& cell, double x, double weight) {
  const double y = cell.centre + cell.half * x;
  std::array<double, 2 * highest_model_order + 1> powers{weight};
  for (std::size_t n = 1; n < powers.size(); ++n) powers[n] = powers[n - 1] * x;
  for (std::size_t n = 0; n < powers.size(); ++n) cell.moments[n] += powers[n];
  cell.second_moment += weight * y * y;
  // Cramer's inequality.
  if (weight > 0) cell.envelope += weight * 1.09 * std::exp(y * y / 4);
  double previous = 0;
  double hermite = 1;
  for (int j = 0; j <= highest_hermite_order; ++j) {
    for (int n = 0; n <= highest_model_order; ++n) cell.hermite[j][n] += hermite * powers[n];
    previous = std::exchange(hermite, (y * hermite - std::sqrt(j) * previous) / std::sqrt(j + 1));
  }
}

/// The integrands are entire, and on so short a panel the rule's error is far below rounding.
template <int points>
void add_legendre_panels(AxisCell& cell, int panels) {
  using Rule = boost::math::quadrature::gauss<double, points>;
  const double scale = cell.half * std::numbers::inv_sqrtpi / std::numbers::sqrt2 / panels;
  for (int panel = 0; panel < panels; ++panel) {
    for (int i = 0; i < points; ++i) {
      const double node = (i % 2 == 0 ? 1 : -1) * Rule::abscissa()[i / 2];
      const double x = (2 * panel + 1 + node) / panels - 1;
      const double y = cell.centre + cell.half * x;
      add_axis_node(cell, x, scale * Rule::weights()[i / 2] * std::exp(-y * y / 2));
    }
  }
}

}  // namespace

const AxisCell& AxisCell::get(double centre, double half) {
  const auto [entry, is_new] = known_axis_cells().try_emplace(centre);
  AxisCell& cell = entry->second;
  if (!is_new) return cell;
  cell.centre = centre;
  cell.half = half;
  if (half < 1e-3) {
    add_legendre_panels<10>(cell, 1);
  } else {
    add_legendre_panels<30>(cell, static_cast<int>(std::ceil(half / 0.375)));
  }
  cell.envelope += 1e-150;  // for the nodes whose density underflows
  return cell;
}

void AxisCell::forget_if_many() {
  if (known_axis_cells().size() > 20'000) known_axis_cells().clear();
}

std::vector<AxisCell> AxisCell::nodes(int count) {
  const QuadratureRule& rule = gauss_hermite(count);
  std::vector<AxisCell> cells(count);
  for (int i = 0; i < count; ++i) {
    cells[i].centre = rule.nodes(i, 0);
    add_axis_node(cells[i], 0, rule.weights[i]);
  }
  return cells;
}

}  // namespace gaussgap
