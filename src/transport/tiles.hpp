#pragma once

#include <vector>

#include "parallel/communicator.hpp"
#include "transport/simplex.hpp"

/// Partitions of one linear program. A tile of sources keeps the mass that it now sends to each
/// target and rearranges it. Tiles are independent, the plan stays feasible and its cost only
/// falls.
namespace gaussgap::transport {

/// Boxes of `width` cells, the first of which lacks `shift`.
struct Tiling {
  Point width;
  Point shift;
};

/// The sweeps to make before the whole problem is solved; none on a small lattice.
std::vector<Tiling> tilings(const Lattice& lattice);

/// Collective. Takes and returns the whole plan on every rank. The result does not depend on the
/// number of ranks.
Plan sweep(const Communicator& ranks, const Tiling& tiling, Plan plan, Simplex& simplex);

/// Collective. Copies the root's plan to the others.
void broadcast(const Communicator& ranks, Plan& plan);

}  // namespace gaussgap::transport
