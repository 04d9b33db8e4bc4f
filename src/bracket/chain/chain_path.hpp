#pragma once

#include "bracket/subproblem.hpp"

namespace gaussgap::bracket {

/// One increasing map a coordinate, of a normal law with a fitted correlation, in any dimension.
/// The target must have a chain_form(). All integrals are enclosed.
std::unique_ptr<NearPath> chain_path(Subproblem problem, Communicator ranks);

}  // namespace gaussgap::bracket
