#pragma once

#include "grid/grid.hpp"
#include "target/dynamics.hpp"

namespace gaussgap::fokker_planck {

/// The smallest eigenvalue over the cell centres of minus the symmetric part of the drift's
/// Jacobian at time 0, which is hess V for a gradient. Collective.
double least_curvature(const Dynamics& dynamics, const Grid& grid, const Communicator& ranks);

}  // namespace gaussgap::fokker_planck
