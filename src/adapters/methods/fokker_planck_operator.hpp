#pragma once

#include "fokker_planck/solver.hpp"
#include "output/record.hpp"

namespace gaussgap {

/// Writes the generator at time 0 as CSR arrays, with the centres of its cells, in the group
/// `operator`. The cells are those of the grid with its margins, row-major. Collective.
void write_operator(const fokker_planck::Solver& solver, const Group& output);

/// About the bytes that it writes for a grid, and that it needs in memory.
double operator_bytes(const Grid& grid);

}  // namespace gaussgap
