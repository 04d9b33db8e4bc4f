#pragma once

#include "transport/exact.hpp"
#include "transport/lattice.hpp"

namespace gaussgap::transport {

/// Adds to `result` the arrays that `options` asks for, in the grid's units.
void describe_solution(const Grid& grid, const Problem& problem, const Solution& solution,
                       const ExactOptions& options, ExactResult& result);

}  // namespace gaussgap::transport
