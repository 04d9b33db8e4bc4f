#include "fokker_planck/extent.hpp"

namespace gaussgap::fokker_planck {

Extent Extent::of(const Grid& grid) {
  Extent extent{Vector(grid.dimension()), Vector(grid.dimension())};
  for (Index k = 0; k < grid.dimension(); ++k) {
    extent.lower[k] = grid.axes[k].lower;
    extent.upper[k] = grid.axes[k].upper;
  }
  return extent;
}

Extent Extent::of(const Gaussian& law, double deviations) {
  return of(Well{.place = law.mean(), .covariance = law.covariance()}, deviations);
}

Extent Extent::of(const Well& well, double deviations) {
  const Vector reach = deviations * well.covariance.diagonal().cwiseSqrt();
  return {well.place - reach, well.place + reach};
}

bool Extent::holds(const Extent& other) const {
  return (lower.array() <= other.lower.array() && other.upper.array() <= upper.array()).all();
}

void Extent::include(const Extent& other) {
  lower = lower.cwiseMin(other.lower);
  upper = upper.cwiseMax(other.upper);
}

Grid Extent::divided(const std::vector<Index>& cells) const {
  Grid grid;
  for (Index k = 0; k < lower.size(); ++k) grid.axes.push_back({lower[k], upper[k], cells[k]});
  return grid;
}

Extent extent_of_marginals(const Grid& grid, const std::vector<std::vector<double>>& marginals,
                           double tail) {
  Extent extent = Extent::of(grid);
  for (Index k = 0; k < grid.dimension(); ++k) {
    const std::vector<double>& layers = marginals[k];
    const double spacing = grid.axes[k].spacing();
    double below = 0;
    for (auto layer = layers.begin(); layer != layers.end() && (below += *layer) <= tail; ++layer) {
      extent.lower[k] += spacing;
    }
    double above = 0;
    for (auto layer = layers.rbegin(); layer != layers.rend() && (above += *layer) <= tail;
         ++layer) {
      extent.upper[k] -= spacing;
    }
  }
  return extent;
}

}  // namespace gaussgap::fokker_planck
