#include "fokker_planck/analysis/gibbs.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "fokker_planck/generator/domain.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// beta V, with infinity where V is undefined.
Vector energies(const Potential& potential, double beta, const PointsIn& points) {
  Vector values(points.rows());
  potential.value(points, values);
  for (double& value : values) value = std::isnan(value) ? HUGE_VAL : beta * value;
  return values;
}

std::vector<Well> wells_near(const Potential& potential, double beta, const Extent& box,
                             const Communicator& ranks) {
  const Langevin dynamics({std::shared_ptr<const Potential>(), &potential}, beta);
  std::vector<Well> wells;
  ranks.agree([&] { wells = find_wells(dynamics, {box.lower + box.width() / 2}).found; });
  return wells;
}

struct Basin {
  Extent box;
  double log_integral = 0;
};

/// The part of exp(-beta V) that is found by growing and trimming a box.
std::optional<Basin> basin_from(const Potential& potential, double beta, Extent guess,
                                const Communicator& ranks) {
  const Index dimension = guess.lower.size();
  constexpr std::array<Index, max_grid_dimension> survey_cells{2048, 128, 32, 16};
  const std::vector<Index> cells(dimension, survey_cells[dimension - 1]);
  for (int attempt = 0; attempt < 60; ++attempt) {
    const Grid grid = guess.divided(cells);
    Field mass(grid, ranks);
    const auto log_density = [&](const PointsIn& points, VectorOut values) {
      values = -energies(potential, beta, points).cwiseMax(-1e300).cwiseMin(1e300);
    };
    ranks.agree([&] { evaluate(log_density, mass); });
    const double log_integral = normalise_logarithms(mass) + std::log(grid.cell_volume());
    vector_math::exp(mass.values());
    const Extent held = extent_of_marginals(grid, marginals(mass), 1e-9);

    bool settled = true;
    for (Index k = 0; k < dimension; ++k) {
      const double width = guess.upper[k] - guess.lower[k];
      const double spacing = grid.axes[k].spacing();
      const bool low = held.lower[k] < guess.lower[k] + spacing / 2;
      const bool high = held.upper[k] > guess.upper[k] - spacing / 2;
      guess.lower[k] = held.lower[k] - (low ? width : spacing);
      guess.upper[k] = held.upper[k] + (high ? width : spacing);
      settled = settled && !low && !high && guess.upper[k] - guess.lower[k] > width / 2;
    }
    if (settled) return Basin{guess, log_integral};
  }
  return std::nullopt;
}

}  // namespace

double gibbs_logarithms(const Potential& potential, double beta, const Grid& box,
                        const std::string& name, Field& logarithms) {
  const auto log_density = [&](const PointsIn& points, VectorOut values) {
    potential.value(points, values);
    for (Index i = 0; i < values.size(); ++i) {
      values[i] *= -beta;
      if (values[i] < HUGE_VAL) continue;
      if (within_open_walls(box, points, i)) {
        const Vector point = points.row(i).transpose();
        throw InputError("{} is not finite at {}", name, format_point(point));
      }
      values[i] = -HUGE_VAL;
    }
  };
  logarithms.ranks().agree([&] { evaluate(log_density, logarithms); });
  return normalise_logarithms(logarithms) + std::log(logarithms.grid().cell_volume());
}

std::vector<Well> heavy_wells(std::vector<Well> wells) {
  // The rest of 1e-6 is for the tails, and for the error of Laplace's method.
  constexpr double most_left_out = 7e-7;
  for (double share = 0; wells.size() > 1; wells.pop_back()) {
    share += std::exp(wells.back().log_mass - wells.front().log_mass);
    if (share > most_left_out) break;
  }
  return wells;
}

std::optional<Vector> distant_mass(const std::vector<Well>& wells, const Grid& grid,
                                   double log_integral) {
  std::optional<Vector> heaviest;
  double share = 0;
  for (const Well& well : wells) {
    if (within_open_walls(grid, well.place.transpose(), 0)) continue;
    share += std::exp(well.log_mass - log_integral);
    if (!heaviest) heaviest = well.place;
  }
  return share > 1e-6 ? heaviest : std::nullopt;
}

std::optional<Vector> distant_mass(const Potential& potential, double beta, const Grid& grid,
                                   double log_integral, const Communicator& ranks) {
  return distant_mass(wells_near(potential, beta, Extent::of(grid), ranks), grid, log_integral);
}

std::optional<Extent> gibbs_extent(const Potential& potential, double beta, const Extent& guess,
                                   const Communicator& ranks,
                                   std::optional<std::vector<Well>> wells) {
  const std::optional<Basin> near = basin_from(potential, beta, guess, ranks);
  if (!near) return std::nullopt;
  if (!wells) wells = wells_near(potential, beta, guess, ranks);
  std::optional<Extent> box;
  // The basin of the guess is not needed if it is far lighter than another.
  if (wells->empty() || near->log_integral > wells->front().log_mass + std::log(1e-8)) {
    box = near->box;
  }
  for (const Well& well : heavy_wells(std::move(*wells))) {
    const Extent core = Extent::of(well, 2);
    if (box && box->holds(core)) continue;
    const std::optional<Basin> basin = basin_from(potential, beta, Extent::of(well, 7), ranks);
    if (!basin) return std::nullopt;
    if (!box) box = basin->box;
    box->include(basin->box);
    // Beside a heavier well, a light one is trimmed away.
    if (!box->holds({well.place, well.place})) box->include(Extent::of(well, 5));
  }
  return box;
}

}  // namespace gaussgap::fokker_planck
