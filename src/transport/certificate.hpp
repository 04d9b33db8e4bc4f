#pragma once

#include "parallel/communicator.hpp"
#include "transport/lattice.hpp"

namespace gaussgap::transport {

/// Collective. Throws ComputeError unless the plan has the problem's marginals and costs exactly
/// what the potentials earn. If the potentials are feasible, that proves both optimal.
void certify(const Communicator& ranks, const Problem& problem, const Solution& solution);

}  // namespace gaussgap::transport
