#include "fokker_planck/analysis/stationary_grids.hpp"

#include <algorithm>
#include <cmath>

#include "fokker_planck/analysis/stationary_search.hpp"
#include "fokker_planck/analysis/steady_state.hpp"
#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/natural_walls.hpp"
#include "fokker_planck/grid_choice/automatic_grid.hpp"
#include "fokker_planck/grid_choice/subcell_features.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace stationary {
namespace {

/// The least cells along an axis, and the factor between one grid's spacing and the next one's.
constexpr ForEachDimension first_cells{256, 32, 16, 10};
constexpr ForEachDimension refinement{2, 1.5, 1.3, 1.25};
/// The most cells of any of these grids, each of which is factorised or run to rest.
constexpr ForEachDimension most_cells{1e6, 3e5, 2e5, 1.3e5};

bool movable(const StationaryRequest& request, Index axis) {
  return request.free && request.grid.axes[axis].boundary == Boundary::open;
}

}  // namespace

Solver solver_on(const Grid& grid, const StationaryRequest& request, const Communicator& ranks) {
  SolverOptions options = request.options;
  options.rates = RateScheme::scharfetter_gummel;
  options.propagator = PropagatorKind::uniformization;
  options.most_outside = 1;
  const Extent box = Extent::of(grid);
  return {request.dynamics, grid, UniformStart{box.lower, box.upper}, options, ranks};
}

Grid within_walls(const Grid& grid, const StationaryRequest& request) {
  return request.natural_walls ? confined(grid, *request.natural_walls) : grid;
}

std::vector<Extent> places(const StationaryRequest& request) {
  std::vector<Extent> found = request.cycles;
  for (const Well& well : request.wells) found.push_back(Extent::of(well, 3));
  return found;
}

Grid first_grid(Extent box, const StationaryRequest& request) {
  for (const Extent& place : places(request)) box.include(place);
  Grid grid = request.grid;
  for (Index k = 0; k < grid.dimension(); ++k) {
    if (movable(request, k)) grid.axes[k] = {box.lower[k], box.upper[k]};
    grid.axes[k].cells = static_cast<Index>(first_cells[grid.dimension() - 1]);
  }
  return with_spacings(within_walls(grid, request), well_widths(request.wells, grid.dimension()));
}

Grid finer(const Grid& grid, double factor) {
  return with_spacings(grid, spacings_of(grid) / factor);
}

Grid next_rung(const Grid& grid) { return finer(grid, refinement[grid.dimension() - 1]); }

double ratio_between(const Grid& coarse, const Grid& fine) {
  return std::pow(cell_count(fine) / cell_count(coarse), 1 / static_cast<double>(fine.dimension()));
}

bool affordable(const Grid& grid) { return cell_count(grid) <= most_cells[grid.dimension() - 1]; }

bool good_enough(double error, const Grid& next, double searches,
                 const StationaryRequest& request) {
  const Index size = next.dimension();
  const bool small = size == 1 ? cell_count(next) * searches <= most_cells[0] / 2
                               : cell_count(next) <= comfortable_cells(size) / 4;
  return error <= std::min(request.tolerance, small ? aims[size - 1] : HUGE_VAL) ||
         !affordable(next);
}

Grid resolving_features(const Grid& grid, const StationaryRequest& request,
                        const Communicator& ranks) {
  constexpr double heating = 4;
  const Solver solver = solver_on(grid, request, ranks);
  Field mass = solver.domain().crop(steady_logarithms(solver, request.options.memory_bytes));
  for (double& value : mass.values()) value /= heating;
  normalise_logarithms(mass);
  vector_math::exp(mass.values());
  const Presence presence = Presence::of(mass);
  const Moments spread = presence.moments();
  Grid resolving = grid;
  ranks.agree([&] {
    Matrix diffusion(1, grid.dimension());
    request.dynamics->diffusion(Matrix(spread.mean.transpose()), 0, diffusion);
    const double crossing = spread.covariance.trace() / diffusion.sum();
    resolving = SubcellFeatures(*request.dynamics, nullptr, presence,
                                std::isfinite(crossing) ? crossing : 1)
                    .resolving(grid, request.tolerance / 3);
  });
  return resolving;
}

}  // namespace stationary

Grid with_spacings(Grid grid, const Vector& spacings) {
  for (Index k = 0; k < grid.dimension(); ++k) {
    Axis& axis = grid.axes[k];
    // An even number, so that a symmetric box has no centre at the origin.
    const double pairs = std::ceil((axis.upper - axis.lower) / spacings[k] / 2 - 1e-6);
    if (spacings[k] < axis.spacing()) axis.cells = 2 * static_cast<Index>(std::min(pairs, 1e15));
  }
  return grid;
}

Vector well_widths(const std::vector<Well>& wells, Index dimension) {
  Vector widths = Vector::Constant(dimension, HUGE_VAL);
  for (const Well& well : wells) {
    Vector variances = well.covariance.diagonal();
    if (cholesky(well.covariance)) {
      const Matrix precision = solve(well.covariance, Matrix::Identity(dimension, dimension));
      variances = precision.diagonal().cwiseInverse();
    }
    for (Index k = 0; k < dimension; ++k) {
      if (variances[k] > 0) widths[k] = std::min(widths[k], std::sqrt(variances[k]));
    }
  }
  return widths;
}

}  // namespace gaussgap::fokker_planck
