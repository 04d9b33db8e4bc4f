#pragma once

#include "parallel/communicator.hpp"
#include "transport/lattice.hpp"
#include "transport/warm_start.hpp"

namespace gaussgap::transport {

/// Collective. Solves from the coarsest level up, each starting from the plan of the one before.
/// Every rank gives the lattice; the masses and the solution are on the root alone. No pair of
/// cells violates the solution's dual constraint.
Solution solve_multiscale(const Communicator& ranks, const Problem& problem, double max_pivots,
                          const EarlierPlan* earlier);

}  // namespace gaussgap::transport
