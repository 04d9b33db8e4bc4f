#include "comparison/laws.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "grid/rows.hpp"
#include "numerics/special/exponentials.hpp"
#include "transport/exact.hpp"

namespace gaussgap::w2 {
namespace {

/// The box that a law needs, stored as (-lower, upper) so that ranks can take maxima.
struct Reach {
  explicit Reach(const Grid& grid) {
    for (const Axis& axis : grid.axes) ends.insert(ends.end(), {-axis.lower, axis.upper});
  }

  void include(Index axis, double position) {
    ends[2 * axis] = std::max(ends[2 * axis], -position);
    ends[2 * axis + 1] = std::max(ends[2 * axis + 1], position);
  }

  std::vector<double> ends;
};

std::optional<Grid> widen(Grid grid, const Reach& reach) {
  const double most_cells = std::clamp(4 * static_cast<double>(grid.size()), 0x1p20,
                                       static_cast<double>(transport::max_cells));
  double cells = 1;
  for (Index k = 0; k < grid.dimension(); ++k) {
    Axis& axis = grid.axes[k];
    const double spacing = axis.spacing();
    const double below = std::ceil((axis.lower + reach.ends[2 * k]) / spacing);
    const double above = std::ceil((reach.ends[2 * k + 1] - axis.upper) / spacing);
    cells *= static_cast<double>(axis.cells) + below + above;
    if (!(cells <= most_cells)) return std::nullopt;
    axis = {axis.lower - below * spacing, axis.upper + above * spacing,
            axis.cells + static_cast<Index>(below + above), axis.boundary};
  }
  return grid;
}

Placement place_particles(const Matrix& particles, const Grid& grid, const Communicator& ranks) {
  Reach reach(grid);
  double outside = 0;
  for (Index particle = 0; particle < particles.rows(); ++particle) {
    bool inside = true;
    for (Index k = 0; k < grid.dimension(); ++k) {
      if (grid.axes[k].periodic()) continue;
      const double position = particles(particle, k);
      reach.include(k, position);
      inside = inside && position >= grid.axes[k].lower && position <= grid.axes[k].upper;
    }
    outside += inside ? 0 : 1;
  }
  ranks.max_in_place(reach.ends);
  const double count = ranks.sum(static_cast<double>(particles.rows()));
  return {widen(grid, reach), ranks.sum(outside) / count, static_cast<Index>(count)};
}

Placement place_gaussians(const Law& law, const Grid& grid) {
  Reach reach(grid);
  double outside = 0;
  for (std::size_t component = 0; component < law.components.size(); ++component) {
    const Gaussian& gaussian = law.components[component];
    const double weight = law.weights[component];
    // Beyond this many deviations lies less than 1e-8 of the whole.
    const double radius = std::sqrt(2 * std::log(std::max(1.0, weight * 1e7)));
    for (Index k = 0; k < grid.dimension(); ++k) {
      const double mean = gaussian.mean()[k];
      const double deviation = std::sqrt(gaussian.covariance()(k, k));
      for (const double room : {mean - grid.axes[k].lower, grid.axes[k].upper - mean}) {
        outside += weight * std::erfc(room / (deviation * std::numbers::sqrt2)) / 2;
      }
      if (radius == 0) continue;
      const Axis& axis = grid.axes[k];
      if (axis.open(0)) reach.include(k, std::min(mean - radius * deviation, axis.upper));
      if (axis.open(1)) reach.include(k, std::max(mean + radius * deviation, axis.lower));
    }
  }
  return {widen(grid, reach), std::min(outside, 1.0)};
}

Index cell_of(const Axis& axis, double position) {
  const auto cells = static_cast<double>(axis.cells);
  double cell = std::floor((position - axis.lower) / axis.spacing());
  if (axis.periodic()) cell -= cells * std::floor(cell / cells);
  return static_cast<Index>(std::clamp(cell, 0.0, cells - 1));
}

/// Counts are whole numbers, so their sum does not depend on the ranks.
std::vector<double> histogram(const Matrix& particles, const Grid& grid,
                              const Communicator& ranks) {
  std::vector<double> counts(grid.size());
  for (Index particle = 0; particle < particles.rows(); ++particle) {
    Index cell = 0;
    for (Index k = 0; k < grid.dimension(); ++k) {
      cell = cell * grid.axes[k].cells + cell_of(grid.axes[k], particles(particle, k));
    }
    ++counts[cell];
  }
  ranks.sum_in_place(counts);
  return counts;
}

}  // namespace

Placement place(const Law& law, const Grid& grid, const Communicator& ranks) {
  if (law.masses != nullptr) return {grid};
  if (law.particles != nullptr) return place_particles(*law.particles, grid, ranks);
  return place_gaussians(law, grid);
}

LazyMasses masses_of(const Law& law, const Grid& grid, const Queue& queue,
                     const Communicator& ranks) {
  if (law.masses != nullptr) return held(queue.collect(*law.masses));
  if (law.particles != nullptr) {
    std::vector<double> counts = histogram(*law.particles, grid, ranks);
    return held(ranks.rank() == queue.owner() ? std::move(counts) : std::vector<double>());
  }
  return [log_density = log_density_of(law), grid] {
    return sample(log_density, grid, Communicator::self()).gather(0);
  };
}

PointFunction log_density_of(const Law& law) {
  return [weights = law.weights, components = law.components](const PointsIn& points,
                                                              VectorOut values) {
    values = components[0].log_density(points);
    if (components.size() == 1) return;
    values.array() += std::log(std::max(weights[0], 1e-300));
    for (std::size_t component = 1; component < components.size(); ++component) {
      const Vector logs = components[component].log_density(points);
      const double log_weight = std::log(weights[component]);
      for (Index point = 0; point < values.size(); ++point) {
        values[point] = log_of_sum(values[point], logs[point] + log_weight);
      }
    }
  };
}

LazyMasses widened(std::vector<double> masses, const Grid& grid, const Grid& wider) {
  if (wider.size() == grid.size()) return held(std::move(masses));
  return [masses = std::move(masses), grid, wider] {
    Box box = Box::of(wider);  // numbered as the cells of `grid` are
    for (Index k = 0; k < grid.dimension(); ++k) {
      box.start[k] = -cell_of(wider.axes[k], grid.axes[k].centre(0));
    }
    std::vector<double> padded(wider.size());
    Index cell = 0;
    for_each_cell(Box::of(grid), [&](const Cell& at) { padded[box.offset(at)] = masses[cell++]; });
    return padded;
  };
}

std::vector<double> histogram_of_draws(std::vector<double> masses, Index count,
                                       std::uint64_t seed) {
  std::partial_sum(masses.begin(), masses.end(), masses.begin());
  std::vector<double> counts(masses.size());
  std::mt19937_64 random(seed);
  for (Index draw = 0; draw < count; ++draw) {
    const double level = static_cast<double>(random() >> 11) * 0x1p-53 * masses.back();
    ++counts[std::upper_bound(masses.begin(), masses.end() - 1, level) - masses.begin()];
  }
  return counts;
}

}  // namespace gaussgap::w2
