#pragma once

#include "sweep/assembly.hpp"
#include "sweep/execution.hpp"

namespace gaussgap {

/// Collective. Computes the `members`, which the first rank knows, in groups of at least
/// `options.ranks_per_member` ranks. `assembly` may be null. The logs are closed when it returns,
/// as NFS needs before they are removed.
Execution compute_in_groups(const Study& study, std::vector<Index> members, const Workplace& work,
                            const ExecutionOptions& options, TargetCache& targets,
                            Assembly* assembly, const Communicator& ranks);

}  // namespace gaussgap
