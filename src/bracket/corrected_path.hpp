#pragma once

#include "bracket/subproblem.hpp"

namespace gaussgap::bracket {

/// The normal law pushed through a fitted map, in one to three dimensions. With `enclose`, the
/// dynamics must have a formula.
std::unique_ptr<NearPath> corrected_path(Subproblem problem, bool enclose, Communicator ranks);

}  // namespace gaussgap::bracket
