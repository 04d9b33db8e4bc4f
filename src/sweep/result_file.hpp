#pragma once

#include <filesystem>
#include <string>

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
/// The final values, from the work directory while that is the more recent.
Summary current_summary(const std::filesystem::path& result);
/// The study whose work this is. Throws InputError if there is none.
Study stored_study(const std::filesystem::path& directory);

/// Marks the result as begun: `status` is "partial", and there is no data.
void write_placeholder(const std::filesystem::path& result, const Identity& identity);

/// Collective. Writes the result from the finished members in its work directory, and removes that
/// directory once no rerun can need it. The caller holds the WorkLock.
///
/// `interrupted` is, on the first rank, what a single run had recorded when it was stopped. With
/// `in_haste`, a large unfinished result gets only its summary.
void assemble_result(const std::filesystem::path& result, const Study& study,
                     const Communicator& ranks, const Record* interrupted = nullptr,
                     bool in_haste = false);

}  // namespace gaussgap
