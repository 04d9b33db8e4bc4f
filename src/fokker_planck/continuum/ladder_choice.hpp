#pragma once

#include "fokker_planck/continuum/grid_ladder.hpp"

namespace gaussgap::fokker_planck {

/// Four grids in a row, from the one that is `finest` notches coarser than the flow's.
std::vector<int> close_notches(int finest);

/// Whether the `usual` notches give the continuum moments the accuracy that goes with a
/// `grid_tolerance`, judged by trial runs on coarser grids. If not, returns the finest of the
/// close_notches() that do, or that come nearest in reasonable time; it is 0 or negative.
/// `flow` is at time 0. Collective.
std::optional<int> needed_notch(const Solver& flow, const std::shared_ptr<const Dynamics>& dynamics,
                                const Start& start, const SolverOptions& options,
                                const std::vector<int>& usual, double grid_tolerance);

}  // namespace gaussgap::fokker_planck
