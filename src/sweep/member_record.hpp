#pragma once

#include <map>
#include <string>

#include "output/record.hpp"

// What a sweep adds to the record of a member, and asks of it.
namespace gaussgap {

// Attributes of the record's top.
inline constexpr const char* hash_name = "hash";            ///< if it may be reused
inline constexpr const char* series_name = "series";        ///< their paths, one a line
inline constexpr const char* reused_name = "reused";        ///< the result that it came from
inline constexpr const char* overrides_name = "overrides";  ///< those of a repair
inline constexpr const char* failed_methods_name = "failed_methods";  ///< if the others finished
/// An attribute of each dataset that one of those methods left unfinished.
inline constexpr const char* cut_short_name = "cut_short";

/// Null if the group or dataset has no such text.
const std::string* text_of(const Record& record, const std::string& name,
                           const std::string& path = "");

/// Whether it is a series of numbers, and no clock or field.
bool is_stackable(const std::string& path, const Dataset& dataset);

/// A member's numbers in /summary: `seconds`, and the final values of what ran to its end. Where
/// the record is rebuilt from a row of /series, they are the attributes of its group /summary.
std::map<std::string, double> summary_numbers(const Record& record);

/// Writes the attribute that tells a reader of the result which datasets are series.
void list_series(Record& record);
/// The reverse.
void mark_series(Record& record);

/// Drops all that /summary and /series do not need.
void keep_only_stacked(Record& record);

}  // namespace gaussgap
