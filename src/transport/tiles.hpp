#pragma once

#include <optional>
#include <vector>

#include "parallel/communicator.hpp"
#include "transport/simplex.hpp"

/// Partitions of one linear program. A tile of sources keeps the mass that it now sends to each
/// target and rearranges it. Tiles are independent, the plan stays feasible and its cost only
/// falls.
namespace gaussgap::transport {

struct Tiling {
  /// Of its cubes. Without one, each long axis is cut into halves that have equally many flows.
  std::optional<Cell> width;
  /// Whether the cuts are moved by half a tile.
  bool shifted = false;
};

/// The sweeps to make before the whole problem is solved: each width twice, the second time across
/// the seams of the first. A `warm` start has so few pivots left that one sweep of each is enough.
std::vector<Tiling> tilings(const Lattice& lattice, bool warm);

/// Collective. Takes and returns this rank's part of the plan. The parts, end to end, do not depend
/// on the number of ranks.
Plan sweep(const Communicator& ranks, const Tiling& tiling, Plan plan, Simplex& simplex);

}  // namespace gaussgap::transport
