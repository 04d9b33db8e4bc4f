#pragma once

#include <filesystem>
#include <optional>

#include "sweep/admission.hpp"
#include "sweep/member_runner.hpp"

namespace gaussgap {

struct ExecutionOptions {
  ResumeOptions resume;
  Timing timing;
  int ranks_per_member = 0;  ///< 0 chooses
};

struct Execution {
  bool stopped = false;               ///< early, with members left
  bool bad_input = false;             ///< a member met a fault of the case that only running shows
  std::optional<Record> interrupted;  ///< what a stopped member had recorded
};

/// Collective. Checks a study, computes what its result still lacks and, unless this is a shard,
/// writes the result.
Execution execute(Study study, const std::filesystem::path& result, const ExecutionOptions& options,
                  const Communicator& ranks);

}  // namespace gaussgap
