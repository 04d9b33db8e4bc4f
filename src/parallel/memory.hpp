#pragma once

#include "parallel/communicator.hpp"

namespace gaussgap {

/// The libraries' code and buffers that a run touches and a check does not, as measured.
inline constexpr double first_use_bytes = 10e6;

/// The bytes that may still be taken, on the rank that has least.
struct FreeMemory {
  /// If every rank takes as much: a share of the node's memory, within the job's control group.
  double each = 0;
  /// If one takes it alone. Both stay within the limits of a process, as set by `ulimit`.
  double alone = 0;
};

/// Collective.
FreeMemory free_memory(const Communicator& ranks);
/// Collective.
inline double memory_per_rank(const Communicator& ranks) { return free_memory(ranks).each; }

/// The bytes that this process holds now, and the most that it has held.
double resident_bytes();
double peak_resident_bytes();

}  // namespace gaussgap
