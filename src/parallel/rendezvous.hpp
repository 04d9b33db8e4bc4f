#pragma once

#include "parallel/communicator.hpp"

namespace gaussgap {

/// Collective, from the handler of an error that every rank should have thrown. If the others do
/// not come, this rank failed alone (out of memory, say) and they are waiting for it elsewhere: it
/// then prints `cause` and aborts the job. `ranks` must serve nothing else.
void meet_after_failure(const Communicator& ranks, const char* cause);

}  // namespace gaussgap
