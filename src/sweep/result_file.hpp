#pragma once

#include <filesystem>
#include <string>

#include "sweep/identity.hpp"
#include "sweep/summary.hpp"
#include "sweep/work_lock.hpp"

namespace gaussgap {

struct ResultHeader {
  Identity identity;
  std::string status;
  std::string report;
  bool is_sweep = false;
  bool has_summary = false;  ///< false for a placeholder
};

/// Throws InputError if the file is missing, damaged, foreign or of a later format.
ResultHeader read_result_header(const std::filesystem::path& result);
/// The final values, from the work directory while that is the more recent.
Summary current_summary(const std::filesystem::path& result);
/// The study that a stored identity describes.
Study study_of(const Identity& identity);

/// Marks the result as begun: `status` is "partial", and there is no data.
void write_placeholder(const std::filesystem::path& result, const Identity& identity, bool replace);

struct Assembly {
  const Study& study;
  const Identity& identity;  ///< on the first rank
  const WorkLock& lock;
  /// On the first rank, what a single run had recorded when it was stopped.
  const Record* interrupted = nullptr;
  /// A large unfinished result then gets only its summary.
  bool in_haste = false;
};

/// Collective. Writes the result from the finished members in its work directory, and removes that
/// directory once no rerun can need it. Members with damaged fields are pending again. Returns
/// whether any member is pending.
bool assemble_result(const std::filesystem::path& result, const Assembly& assembly,
                     const Communicator& ranks);

}  // namespace gaussgap
