#include "fokker_planck/gibbs.hpp"

#include <cmath>
#include <numbers>

#include "fokker_planck/domain.hpp"
#include "parallel/errors.hpp"
#include "parallel/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// Some 4000 points in any dimension. Multiples of four, so that a box's middle half is whole
/// cells.
std::vector<Index> survey_cells(Index dimension) {
  constexpr std::array<Index, max_grid_dimension> cells{1024, 64, 16, 8};
  return std::vector<Index>(dimension, cells[dimension - 1]);
}

/// beta V, with infinity where V is undefined.
Vector energies(const Potential& potential, double beta, const PointsIn& points) {
  Vector values(points.rows());
  potential.value(points, values);
  for (double& value : values) value = std::isnan(value) ? HUGE_VAL : beta * value;
  return values;
}

/// Moves each point downhill along the open axes, by steps that start at its entry of `reach`.
void descend(const Potential& potential, const Grid& grid, Matrix& points, Vector reach) {
  Vector values = energies(potential, 1, points);
  Matrix gradients(points.rows(), points.cols());
  for (int iteration = 0; iteration < 100; ++iteration) {
    potential.gradient(points, gradients);
    Matrix trial = points;
    for (Index i = 0; i < points.rows(); ++i) {
      const double scale = reach[i] / gradients.row(i).norm();
      for (Index k = 0; k < points.cols() && std::isfinite(scale); ++k) {
        if (grid.axes[k].boundary == Boundary::open) trial(i, k) -= scale * gradients(i, k);
      }
    }
    const Vector tried = energies(potential, 1, trial);
    for (Index i = 0; i < points.rows(); ++i) {
      const bool lower = tried[i] < values[i];
      reach[i] *= lower ? 1.2 : 0.4;
      if (!lower) continue;
      points.row(i) = trial.row(i);
      values[i] = tried[i];
    }
  }
}

/// Laplace's estimate of the logarithm of the integral of exp(-beta V) over the well at a point.
double log_well_mass(const Potential& potential, double beta, const Matrix& point) {
  const Index dimension = point.cols();
  Matrix entries(1, dimension * dimension);
  potential.hessian(point, entries);
  if (!entries.allFinite()) return -HUGE_VAL;
  const Matrix hessian = Eigen::Map<const Matrix>(entries.data(), dimension, dimension);
  double log_mass = -energies(potential, beta, point)[0];
  for (const double curvature : symmetric_eigenvalues(hessian)) {
    if (curvature <= 0) return -HUGE_VAL;
    log_mass += std::log(2 * std::numbers::pi / (beta * curvature)) / 2;
  }
  return log_mass;
}

std::optional<Vector> search_shells(const Potential& potential, double beta, const Grid& grid,
                                    double log_threshold) {
  constexpr Index shells = 10;
  constexpr Index seeds_per_shell = 24;
  Matrix seeds(shells * seeds_per_shell, grid.dimension());
  Vector reach(seeds.rows());
  Grid inner = grid;
  for (Index shell = 0; shell < shells; ++shell) {
    Grid outer = inner;
    for (Axis& axis : outer.axes) {
      const double half = axis.boundary == Boundary::open ? (axis.upper - axis.lower) / 2 : 0;
      axis = {axis.lower - half, axis.upper + half, survey_cells(grid.dimension())[0],
              axis.boundary};
    }
    const Matrix points = cell_centres(outer, {0, outer.size()});
    const Vector values = energies(potential, beta, points);
    std::vector<Index> beyond;
    double mass = 0;
    for (Index i = 0; i < points.rows(); ++i) {
      if (within_open_walls(inner, points, i)) continue;
      beyond.push_back(i);
      mass += std::exp(std::log(outer.cell_volume()) - values[i] - log_threshold);
    }
    const Index lowest = *std::ranges::min_element(beyond, {}, [&](Index i) { return values[i]; });
    if (mass > 1) return points.row(lowest).transpose();
    for (Index seed = 0; seed < seeds_per_shell; ++seed) {
      const double spread = std::fmod(static_cast<double>(seed) * std::numbers::phi, 1.0);
      const auto pick = static_cast<std::size_t>(spread * static_cast<double>(beyond.size()));
      seeds.row(shell * seeds_per_shell + seed) = points.row(seed == 0 ? lowest : beyond[pick]);
      reach[shell * seeds_per_shell + seed] = Extent::of(outer).width().maxCoeff() / 32;
    }
    inner = outer;
  }
  descend(potential, grid, seeds, reach);
  for (Index i = 0; i < seeds.rows(); ++i) {
    if (within_open_walls(grid, seeds, i)) continue;
    if (log_well_mass(potential, beta, seeds.row(i)) > log_threshold)
      return seeds.row(i).transpose();
  }
  return std::nullopt;
}

}  // namespace

Extent Extent::of(const Grid& grid) {
  Extent extent{Vector(grid.dimension()), Vector(grid.dimension())};
  for (Index k = 0; k < grid.dimension(); ++k) {
    extent.lower[k] = grid.axes[k].lower;
    extent.upper[k] = grid.axes[k].upper;
  }
  return extent;
}

Extent Extent::of(const Gaussian& law, double deviations) {
  const Vector reach = deviations * law.covariance().diagonal().cwiseSqrt();
  return {law.mean() - reach, law.mean() + reach};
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

std::optional<Vector> distant_mass(const Potential& potential, double beta, const Grid& grid,
                                   double log_integral, const Communicator& ranks) {
  const bool any_open = std::ranges::any_of(
      grid.axes, [](const Axis& axis) { return axis.boundary == Boundary::open; });
  if (!any_open || potential.constants().alpha.value_or(-1) >= 0) return std::nullopt;
  std::optional<Vector> point;
  ranks.agree([&] { point = search_shells(potential, beta, grid, log_integral + std::log(1e-6)); });
  return point;
}

std::optional<Extent> gibbs_extent(const Potential& potential, double beta, Extent guess,
                                   const Communicator& ranks) {
  const Index dimension = guess.lower.size();
  std::vector<Index> cells = survey_cells(dimension);
  for (Index& count : cells) count *= 2;
  std::optional<Extent> wells;
  for (int attempt = 0; attempt < 60; ++attempt) {
    const Grid grid = guess.divided(cells);
    Field mass(grid, ranks);
    const auto log_density = [&](const PointsIn& points, VectorOut values) {
      values = -energies(potential, beta, points).cwiseMax(-1e300).cwiseMin(1e300);
    };
    ranks.agree([&] { evaluate(log_density, mass); });
    const double log_integral = normalise_logarithms(mass) + std::log(grid.cell_volume());
    vector_math::exp(mass.values());
    Extent held = extent_of_marginals(grid, marginals(mass), 1e-9);
    if (wells) held.include(*wells);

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
    if (!settled) continue;
    const auto point = distant_mass(potential, beta, guess.divided(cells), log_integral, ranks);
    if (!point) return guess;
    if (!wells) wells = held;
    wells->include({*point - held.width() / 2, *point + held.width() / 2});
    guess.include(*wells);
  }
  return std::nullopt;
}

}  // namespace gaussgap::fokker_planck
