#pragma once

namespace gaussgap {

/// Call before MPI starts. Sets Open MPI up for the way in which this process was launched, and
/// returns the number of ranks, or 0 if only MPI can tell. A command that `needs_no_peers` runs
/// alone wherever the launcher offers no common job.
int prepare_launch(bool needs_no_peers);

}  // namespace gaussgap
