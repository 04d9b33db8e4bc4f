#pragma once

#include "parallel/communicator.hpp"
#include "transport/simplex.hpp"

namespace gaussgap::transport {

/// Collective. Takes this rank's part of a nearly optimal plan to the optimum, although no rank
/// holds all of it. No pair of cells violates the solution's dual constraint.
///
/// Each rank keeps the flows from its slab as a forest. The root pivots on a core of the plan, from
/// which all other flows hang as trees: no cycle passes through them, so they stay as they are and
/// their potentials follow. The ranks price their sources, and hand over the paths from the ends of
/// attractive arcs to the core, until there are none.
Solution finish_divided(const Communicator& ranks, const Lattice& lattice, Plan plan,
                        PivotBudget& budget);

}  // namespace gaussgap::transport
