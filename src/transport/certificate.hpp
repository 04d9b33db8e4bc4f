#pragma once

#include "transport/lattice.hpp"

namespace gaussgap::transport {

/// Throws ComputeError unless the plan has the problem's marginals and costs exactly what the
/// potentials earn. If the potentials are feasible, that proves both optimal.
void certify(const Problem& problem, const Solution& solution);

}  // namespace gaussgap::transport
