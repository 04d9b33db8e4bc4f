#pragma once

#include "parallel/communicator.hpp"
#include "transport/lattice.hpp"

/// Coarser versions of a problem, one axis at a time.
namespace gaussgap::transport {

/// The axis whose cells or blocks are narrowest, among those of several cells. Halving it keeps
/// them as near to cubes as they can be.
int narrowest_axis(const Lattice& lattice);

/// Collective. Merges the cells in pairs along `axis`. Costs keep their unit.
Problem halve(const Communicator& ranks, const Problem& fine, int axis);

/// Collective. Turns a feasible plan of halve(fine, axis) into one of `fine`. A forest stays a
/// forest. The ranks' parts, end to end, do not depend on their number.
Plan refine(const Communicator& ranks, Plan plan, const Problem& fine, int axis);

/// Collective. Merges the blocks of one side in pairs along `axis`, which must not be periodic.
Problem merge_blocks(const Communicator& ranks, const Problem& fine, int axis, bool sources);

/// Collective. What refine() is to halve().
Plan split_blocks(const Communicator& ranks, Plan plan, const Problem& fine, int axis,
                  bool sources);

}  // namespace gaussgap::transport
