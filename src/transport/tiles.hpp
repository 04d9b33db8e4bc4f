#pragma once

#include "parallel/communicator.hpp"
#include "transport/simplex.hpp"

/// Partitions of one linear program. A tile of sources keeps the mass that it now sends to each
/// target and rearranges it. Tiles are independent, the plan stays feasible and its cost only
/// falls.
namespace gaussgap::transport {

/// Collective. Solves ever wider tiles, each sweep across the seams of the last. A `warm` start has
/// so few pivots left that fewer sweeps are enough. Takes and returns this rank's part of the plan.
/// The parts, end to end, do not depend on the number of ranks.
Plan sweep_tiles(const Communicator& ranks, Plan plan, Simplex& simplex, bool warm);

}  // namespace gaussgap::transport
