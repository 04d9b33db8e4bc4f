#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "input/hdf5.hpp"
#include "input/value.hpp"
#include "output/record.hpp"

namespace gaussgap {

/// All that decides a result. Work is resumed only under the same identity.
struct Identity {
  std::string case_text;
  std::string petsc_options;
  std::string input_files;  ///< a TOML table from each path to its size and checksum
  /// The format version in which the work was begun. It keeps that version's defaults to its end.
  std::int64_t defaults_version = format_version;
  /// Marks every stored member and checkpoint, so that those of another case are never taken up.
  /// It is 0 for work that was begun in format 1.
  std::uint32_t stamp = 0;

  bool operator==(const Identity&) const = default;
  void persist(Tape& tape);
  /// As attributes of the top group.
  void write(const Group& top) const;
  /// Nothing if the file is not a result of `gaussgap run`.
  static std::optional<Identity> read(hid_t file);
};

/// From the command line, the environment and options files alike.
std::string petsc_options_in_force();
/// Without those that only report.
std::string deciding_options(const std::string& options);
/// So that 2 and 2.0 compare equal.
void integers_to_reals(Value& value);

/// The identity of a case that is about to run. It reads every file.
Identity identify(const Value& filled_case, const std::set<std::filesystem::path>& files);

/// The stamp for new work.
std::uint32_t stamp_for(const Identity& identity);

/// What changed that can decide a number, one line each; empty if nothing did. `written` is the
/// current case without its defaults: one that older work did not record is no change.
std::string differences(const Identity& stored, const Identity& current, const Value& written);

}  // namespace gaussgap
