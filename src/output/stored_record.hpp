#pragma once

#include "output/record.hpp"

namespace gaussgap {

/// The record with which a checkpoint ends, read ahead of the solvers' states before it, whose
/// length depends on what it holds. `checkpoint` is a Tape, and is left as it is. Throws
/// StorageError if there is none. Local to a rank.
Record record_at_end(const State& checkpoint);

}  // namespace gaussgap
