#include <algorithm>
#include <cmath>

#include "fokker_planck/analysis/stationary_search.hpp"
#include "fokker_planck/analysis/steady_state.hpp"
#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/faces.hpp"
#include "fokker_planck/grid_choice/automatic_grid.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace stationary {
namespace {

/// The most cells of a grid that only looks for the box, and need not resolve the wells.
constexpr ForEachDimension boxing_cells{16384, 40000, 20000, 20000};
constexpr double tail = 1e-8;

/// Moves each free wall out by its entry of `shares` of the width.
Extent grown(const Grid& grid, const Matrix& shares) {
  const Extent box = Extent::of(grid);
  return {box.lower - shares.col(0).cwiseProduct(box.width()),
          box.upper + shares.col(1).cwiseProduct(box.width())};
}

/// The steady state on one grid.
struct SteadySample {
  Grid grid;
  Moments moments;
  Vector coarseness;
  Matrix outside;
  Extent held;
  Vector log_shares;  ///< of the mass at each well and cycle
  Start masses;
};

SteadySample sample_steady(const Grid& grid, const StationaryRequest& request,
                           const Communicator& ranks) {
  const Solver solver = solver_on(grid, request, ranks);
  Field mass = steady_logarithms(solver, request.options.memory_bytes);
  vector_math::exp(mass.values());
  const auto layers = marginals(mass);
  const Grid& padded = solver.domain().padded();
  const std::vector<Extent> boxes = places(request);
  Vector shares = Vector::Zero(std::ssize(boxes));
  const Matrix centres = cell_centres(padded, mass.box(), {0, mass.box().size()});
  for (Index place = 0; place < shares.size(); ++place) {
    const Grid around =
        Extent{boxes[place].lower - spacings_of(grid), boxes[place].upper + spacings_of(grid)}
            .divided(grid.shape());
    for (Index i = 0; i < centres.rows(); ++i) {
      if (within_open_walls(around, centres, i)) shares[place] += mass.values()[i];
    }
  }
  ranks.sum_in_place(as_span(shares));
  return {grid,
          moments(mass),
          coarseness(mass),
          solver.domain().outside(layers),
          extent_of_marginals(padded, layers, tail),
          shares.cwiseMax(1e-300).array().log(),
          start_from(mass)};
}

/// The steady state on a box that holds it and is not much larger than that needs.
std::optional<SteadySample> boxed_steady(const StationaryRequest& request,
                                         const Communicator& ranks) {
  Extent box = Extent::of(request.grid);
  for (int attempt = 0; attempt < 24; ++attempt) {
    // Coarse cells smear the mass outward, so that a box which grew with them would never hold it.
    Grid grid = with_spacings(first_grid(box, request), spacings_of(request.grid));
    while (cell_count(grid) > boxing_cells[grid.dimension() - 1]) {
      Index& most = std::ranges::max_element(grid.axes, {}, &Axis::cells)->cells;
      most -= 2 * (most / 8);
    }
    SteadySample sample = sample_steady(grid, request, ranks);
    if (!request.free) return sample;
    if (sample.outside.sum() > 20 * tail) {
      box = grown(grid, sample.outside.unaryExpr([](double mass) {
        return mass > 1e-2 ? 1 : mass > tail ? 0.3 : 0;
      }));
      continue;
    }
    box = {sample.held.lower - spacings_of(grid), sample.held.upper + spacings_of(grid)};
    const Vector kept = Extent::of(first_grid(box, request)).width();
    if (kept.cwiseQuotient(Extent::of(grid).width()).minCoeff() > 0.5) return sample;
  }
  return std::nullopt;
}

/// Whether a place that has next to no mass might get some on finer cells. The error of a barrier's
/// height is in the exponent.
bool shares_unsettled(const SteadySample& coarse, const SteadySample& fine) {
  const Vector change = (fine.log_shares - coarse.log_shares).cwiseAbs();
  return (change.array() > 1 && (fine.log_shares + 4 * change).array() > std::log(1e-6)).any();
}

}  // namespace
}  // namespace stationary

SteadyGrid steady_grid(const StationaryRequest& request, const Communicator& ranks) {
  using namespace stationary;
  std::optional<SteadySample> coarse = boxed_steady(request, ranks);
  if (!coarse)
    return {std::nullopt, "the open box does not hold the target, and no larger one does"};
  Grid first = first_grid(Extent::of(coarse->grid), request);
  if (affordable(next_rung(first))) first = resolving_features(first, request, ranks);
  if (affordable(next_rung(first))) coarse = sample_steady(first, request, ranks);
  for (Grid grid = next_rung(first); affordable(grid); grid = next_rung(grid)) {
    const SteadySample fine = sample_steady(grid, request, ranks);
    constexpr double order = 1.5;
    const double error = bures_distance(coarse->moments, fine.moments) /
                         std::sqrt(fine.moments.covariance.trace() + 1e-300) /
                         (std::pow(ratio_between(coarse->grid, grid), order) - 1);
    const bool resolved = fine.coarseness.maxCoeff() < 1 && !shares_unsettled(*coarse, fine);
    if (resolved && error < 10 * request.tolerance &&
        good_enough(error, next_rung(grid), 1, request)) {
      // Where the mass is not, the wells need neither cells nor room.
      const Grid enough = finer(grid, std::pow(error / request.tolerance, 1 / order));
      for (Index k = 0; k < grid.dimension(); ++k) {
        if (grid.axes[k].boundary != Boundary::open) continue;
        grid.axes[k] = {fine.held.lower[k], fine.held.upper[k], 1};
      }
      return {with_spacings(grid, spacings_of(enough)), {}, fine.masses};
    }
    coarse = fine;
  }
  return {std::nullopt,
          "resolving the steady state, with every well and cycle that may hold it, takes too many "
          "cells"};
}

}  // namespace gaussgap::fokker_planck
