#pragma once

#include "parallel/communicator.hpp"

namespace gaussgap {

/// The bytes that each of these ranks may still take: the least share of a node's available memory,
/// within the limits of the job's control group and of the process. Collective.
double memory_per_rank(const Communicator& ranks);

}  // namespace gaussgap
