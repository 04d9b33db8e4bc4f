#include "bounds/posterior/tail_excess.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "numerics/special/normal.hpp"

namespace gaussgap {
namespace {

/// Covers the error of normal_excess(), and all rounding here.
constexpr double tail_slack = 1 + 1e-9;

}  // namespace

double normal_excess(double t) {
  return std::sqrt((1 + t * t) * normal_mass_below(-t) - t * normal_density(t));
}

LogConcaveTails::LogConcaveTails(double farthest) {
  constexpr int cell_count = 80;
  constexpr double cell_ratio = 1.1;
  constexpr int knot_count = 33;
  const auto knot = [](int k) { return -3 + 0.25 * k; };
  std::array<double, knot_count> excesses;
  for (int k = 0; k < knot_count; ++k) excesses[k] = normal_excess(knot(k));

  for (double w = farthest; std::ssize(cells_) < cell_count; w /= cell_ratio) {
    Cell& cell = cells_.emplace_back();
    cell.least_distance = std::ssize(cells_) < cell_count ? w / cell_ratio : 0;
    cell.decays.push_back({0, std::log(2 * (1 + w)) - 0.5, 2 * (1 + w)});
    std::vector<double> below;  // logarithms, as long as there is one
    for (int k = 0; k < knot_count && excesses[k] / tail_slack > w; ++k) {
      below.push_back(std::log(excesses[k] / tail_slack - w));
    }
    for (int k = 0; k < knot_count; ++k) {
      if (knot(k) < 0) continue;
      const double above = std::log(tail_slack * (excesses[k] + w));
      double rate = 0;
      for (int before = 0; before < std::min<int>(k, below.size()); ++before) {
        rate = std::max(rate, (below[before] - above) / (knot(k) - knot(before)));
      }
      if (rate == 0) continue;
      cell.decays.push_back(
          {knot(k), std::log(tail_slack * std::numbers::sqrt2 * excesses[k] + w), 1 / rate});
    }
  }
}

double LogConcaveTails::reach(double alpha, double epsilon) const {
  double longest = 0;
  for (const Cell& cell : cells_) {
    const double allowed = std::log((alpha + epsilon * cell.least_distance) / tail_slack);
    double shortest = INFINITY;
    for (const Decay& decay : cell.decays) {
      shortest =
          std::min(shortest, decay.from + std::max(decay.height - allowed, 0.0) * decay.length);
    }
    longest = std::max(longest, shortest);
  }
  return tail_slack * longest;
}

}  // namespace gaussgap
