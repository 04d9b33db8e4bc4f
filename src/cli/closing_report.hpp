#pragma once

#include <filesystem>
#include <optional>

#include "cli/commands.hpp"
#include "sweep/execution.hpp"

namespace gaussgap {

/// Collective. Says how a result stands, or one shard of it: findings on standard output, failures
/// on standard error. Returns the exit status that goes with it.
Exit print_closing_report(const std::filesystem::path& result, const std::optional<Shard>& shard,
                          const Communicator& ranks, const Execution& execution = {});

}  // namespace gaussgap
