#pragma once

#include "parallel/communicator.hpp"
#include "transport/lattice.hpp"
#include "transport/warm_start.hpp"

namespace gaussgap::transport {

struct MultiscaleOptions {
  double max_pivots = 0;
  /// The root alone finishes a level of at most this many cells.
  Index most_cells_on_root = 0;
  /// Only on one rank.
  const EarlierPlan* earlier = nullptr;
};

/// Collective. Solves from the coarsest level up, each starting from the plan of the one before.
/// No pair of cells violates the solution's dual constraint.
Solution solve_multiscale(const Communicator& ranks, const Problem& problem,
                          const MultiscaleOptions& options);

}  // namespace gaussgap::transport
