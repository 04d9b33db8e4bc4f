#pragma once

#include <array>
#include <vector>

#include "fokker_planck/analysis/stationary_grids.hpp"

// The ladder of ever finer grids that steady_grid() and spectrum_limit() both climb.
namespace gaussgap::fokker_planck::stationary {

using ForEachDimension = std::array<double, max_grid_dimension>;

/// Refinement goes on beyond the tolerance, to this error, while the grids are small.
inline constexpr ForEachDimension aims{1e-6, 1e-3, 1e-2, 3e-2};

/// Collective.
Solver solver_on(const Grid& grid, const StationaryRequest& request, const Communicator& ranks);
Grid within_walls(const Grid& grid, const StationaryRequest& request);
/// The wells and the cycles, each with the room that its own mass takes.
std::vector<Extent> places(const StationaryRequest& request);
/// The first grid on the least box that holds `box` and every well and cycle.
Grid first_grid(Extent box, const StationaryRequest& request);

Grid finer(const Grid& grid, double factor);
Grid next_rung(const Grid& grid);
double ratio_between(const Grid& coarse, const Grid& fine);
bool affordable(const Grid& grid);
/// Whether a ladder that has come to this error should stop short of the next grid, on which
/// it would seek so many vectors.
bool good_enough(double error, const Grid& next, double searches, const StationaryRequest& request);

/// The grid with cells enough for the barriers and steps that every rung might otherwise miss
/// alike. They count where the steady state is thin too, since the slow rates are decided there.
/// Collective.
Grid resolving_features(const Grid& grid, const StationaryRequest& request,
                        const Communicator& ranks);

}  // namespace gaussgap::fokker_planck::stationary
