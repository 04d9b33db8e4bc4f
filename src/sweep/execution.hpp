#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "sweep/admission.hpp"
#include "sweep/member_runner.hpp"

namespace gaussgap {

struct ExecutionOptions {
  ResumeOptions resume;
  Timing timing;
  int ranks_per_member = 0;  ///< 0 chooses
  int most_failures = 0;     ///< 0 for no limit
  std::vector<std::filesystem::path> earlier_results;
};

struct Execution {
  bool stopped = false;  ///< early, by a signal or the wall time, with members left
  bool met_most_failures = false;
  bool bad_input = false;             ///< a member met a fault of the case that only running shows
  std::optional<Record> interrupted;  ///< what a stopped member had recorded
};

/// Collective. Checks a study, computes what its result still lacks and, unless this is a shard,
/// writes the result. When failed members are tried again, the study's last overrides may go beyond
/// the stored case: those apply to the failed members alone.
Execution execute(Study study, const std::filesystem::path& result, const ExecutionOptions& options,
                  const Communicator& ranks);

}  // namespace gaussgap
