#pragma once

#include <filesystem>
#include <string>

#include "input/crash_guard.hpp"
#include "sweep/identity.hpp"
#include "sweep/summary.hpp"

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
/// The final values that the file holds.
Summary stored_summary(const std::filesystem::path& result, const Summary::Wanted& wanted);
/// The same, but from the work directory, with all columns, while that is the more recent.
Summary current_summary(const std::filesystem::path& result, const Summary::Wanted& wanted);
/// The study that a stored identity describes.
Study study_of(const Identity& identity);

/// For the time in which a part of the file is read. HDF5 trusts the sizes in its heaps of text,
/// and on damaged ones it may loop, or crash as late as when it closes the file.
CrashGuard guard_reading(const std::filesystem::path& result);

/// "/members/000003"
std::string member_place(Index member);
/// Writes the attributes of a result's top.
void describe_result(Record& top, const Identity& identity, const std::string& status);

/// Marks the result as begun: `status` is "partial", and there is no data. A sweep's has the swept
/// values, so that a reader of its journals can place them.
void write_placeholder(const std::filesystem::path& result, const Study& study,
                       const Identity& identity, bool replace);

}  // namespace gaussgap
