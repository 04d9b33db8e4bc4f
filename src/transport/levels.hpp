#pragma once

#include "transport/lattice.hpp"

/// Coarser versions of a problem, one axis at a time.
namespace gaussgap::transport {

/// The axis whose cells are narrowest, among those of several cells. Halving it keeps the cells as
/// near to cubes as they can be.
int narrowest_axis(const Lattice& lattice);

// These merge the cells in pairs along `axis`. Costs keep their unit.
Lattice halved(Lattice lattice, int axis);
Problem halve(const Problem& fine, int axis);

/// Turns a feasible plan of halve(fine, axis) into one of `fine`. A forest stays a forest.
Plan refine(Plan plan, const Problem& fine, int axis);

}  // namespace gaussgap::transport
