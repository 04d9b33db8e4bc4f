#include "fokker_planck/continuum/coarser_grids.hpp"

#include <algorithm>
#include <cmath>

#include "grid/coarsen.hpp"

namespace gaussgap::fokker_planck {
namespace {

double cells_at(const Axis& axis, double ratio) {
  return std::max(std::round(static_cast<double>(axis.cells) / ratio), 1.0);
}

double ratio_mismatch(const std::vector<Axis>& walled, double ratio) {
  double worst = 0;
  for (const Axis& axis : walled) {
    const double own = static_cast<double>(axis.cells) / cells_at(axis, ratio);
    worst = std::max(worst, std::abs(own * own / (ratio * ratio) - 1));
  }
  return worst;
}

/// The ratio near `wanted` at which whole cells fit best between the walls of all these axes.
double fitting_ratio(const std::vector<Axis>& walled, double wanted) {
  // Under half a notch, so that the grids stay distinct.
  constexpr double leeway = 0.07;
  constexpr int most_tries = 64;
  const Axis& shortest = *std::ranges::min_element(walled, {}, &Axis::cells);
  const auto cells = static_cast<double>(shortest.cells);
  const double nearest = cells_at(shortest, wanted);
  double best = cells / nearest;
  for (int away = 1; away <= most_tries && away <= leeway * nearest; ++away) {
    for (const double ratio : {cells / (nearest + away), cells / (nearest - away)}) {
      if (ratio_mismatch(walled, ratio) < ratio_mismatch(walled, best) - 1e-12) best = ratio;
    }
  }
  return best;
}

/// Cells `ratio` times as long that cover the axis, in which `place` lies as it did in its own.
Axis coarsened_about(Axis axis, double ratio, double place) {
  const double spacing = ratio * axis.spacing();
  const double edge = place - ratio * (place - axis.lower);
  axis.lower = edge + spacing * std::floor((axis.lower - edge) / spacing + 1e-9);
  const double cells = std::ceil((axis.upper - axis.lower) / spacing - 1e-9);
  axis.upper = axis.lower + cells * spacing;
  axis.cells = static_cast<Index>(cells);
  return axis;
}

bool between_walls(const Grid& grid, Index axis, const Landmarks& landmarks) {
  return landmarks.ends_at_wall(grid, axis, 0) && landmarks.ends_at_wall(grid, axis, 1);
}

std::vector<Axis> axes_between_walls(const Grid& grid, const Landmarks& landmarks) {
  std::vector<Axis> walled;
  for (Index k = 0; k < grid.dimension(); ++k) {
    if (between_walls(grid, k, landmarks)) walled.push_back(grid.axes[k]);
  }
  return walled;
}

/// With cells `ratio` times as long, or as nearly so as fits between walls.
Grid scaled_cells(const Grid& grid, double ratio, const Landmarks& landmarks) {
  Grid scaled = grid;
  for (Index k = 0; k < grid.dimension(); ++k) {
    Axis& axis = scaled.axes[k];
    const bool below = landmarks.ends_at_wall(grid, k, 0);
    const bool above = landmarks.ends_at_wall(grid, k, 1);
    if (below && above) {
      axis.cells = static_cast<Index>(cells_at(axis, ratio));
    } else if (below || above) {
      axis = coarsened_about(axis, ratio, below ? axis.lower : axis.upper);
    } else if (landmarks.start[k]) {
      axis = coarsened_about(axis, ratio, *landmarks.start[k]);
    } else {
      axis = coarsened(axis, ratio);
    }
  }
  return scaled;
}

/// The number whose multiples come nearest to the cells of all these axes at a ratio.
double common_factor(const std::vector<Axis>& walled, double ratio) {
  // A smaller one has no fractions that are a notch apart, and a larger one is no better.
  constexpr int least = 8;
  constexpr int most = 24;
  const auto distortion = [&](int factor) {
    double sum = 0;
    for (const Axis& axis : walled) {
      const double cells = factor * cells_at(axis, ratio * factor);
      sum += std::pow(std::log(cells * ratio / static_cast<double>(axis.cells)), 2);
    }
    return sum;
  };
  int best = least;
  for (int factor = least + 1; factor <= most; ++factor) {
    if (distortion(factor) <= distortion(best)) best = factor;
  }
  return best;
}

}  // namespace

double notch_ratio(int notches) { return std::exp2(notches / 4.0); }

std::vector<int> extrapolation_notches(const Grid& grid, bool thrifty) {
  constexpr Index fewest_cells = 8;
  // A box spans 12 to 16 standard deviations, and the coarsest cells must be about as short as one.
  constexpr double cells_for_wide_notches = 40;
  const Index fewest = std::ranges::min_element(grid.axes, {}, &Axis::cells)->cells;
  if (fewest < fewest_cells) return {};
  const auto dimension = static_cast<double>(grid.dimension());
  double typical = 1;
  for (const Axis& axis : grid.axes) typical *= std::pow(axis.cells, 1 / dimension);
  if (typical < cells_for_wide_notches || fewest < 2 * fewest_cells) return {0, 1, 2, 3};
  const double ample = grid.dimension() == 2 ? 63 : 31;
  int last = 6;
  while (thrifty && grid.dimension() > 1 && last < 10 &&
         static_cast<double>(fewest) >= ample * notch_ratio(last + 2)) {
    last += 2;
  }
  return {0, last - 4, last - 2, last};
}

bool Landmarks::ends_at_wall(const Grid& grid, Index axis, int side) const {
  const Axis& along = grid.axes[axis];
  const double gap =
      side == 0 ? along.lower - natural_walls.lower[axis] : natural_walls.upper[axis] - along.upper;
  return !along.open(side) || gap < along.spacing();
}

CoarserGrid coarser_grid(const Grid& grid, double ratio, const Landmarks& landmarks) {
  const std::vector<Axis> walled = axes_between_walls(grid, landmarks);
  if (!walled.empty()) ratio = fitting_ratio(walled, ratio);
  return {scaled_cells(grid, ratio, landmarks), ratio, ratio_mismatch(walled, ratio)};
}

std::vector<CoarserGrid> similar_grids(const Grid& grid, const std::vector<int>& notches,
                                       const Landmarks& landmarks) {
  const std::vector<Axis> walled = axes_between_walls(grid, landmarks);
  const double first = notch_ratio(notches[0]);
  const double factor = common_factor(walled, first);
  std::vector<CoarserGrid> grids;
  double parts = factor + 1;
  for (const int notch : notches) {
    const double wanted = notch_ratio(notch);
    parts = std::min(std::round(factor * first / wanted), parts - 1);
    const double ratio = walled.empty() ? wanted : first * factor / parts;
    Grid& scaled =
        grids.emplace_back(CoarserGrid{scaled_cells(grid, ratio, landmarks), ratio}).grid;
    for (Index k = 0; k < grid.dimension(); ++k) {
      if (!between_walls(grid, k, landmarks)) continue;
      scaled.axes[k].cells = static_cast<Index>(parts * cells_at(grid.axes[k], first * factor));
    }
  }
  return grids;
}

}  // namespace gaussgap::fokker_planck
