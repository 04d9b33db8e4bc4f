#pragma once

#include "methods/fokker_planck.hpp"

namespace gaussgap::w2 {

/// Refuses a grid that is too large for the exact solver, naming `table`.
void check_size(const Grid& grid, const Table& table);
/// What the exact solver needs on all ranks together; 0 until the grid is known.
double solver_bytes(const FokkerPlanckMethod& flow, const Communicator& ranks);

}  // namespace gaussgap::w2
