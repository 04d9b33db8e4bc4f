#pragma once

#include <string_view>

namespace gaussgap {

/// How the names in a work directory begin. They are part of the stored format.
inline constexpr std::string_view journal_prefix = "members-";
inline constexpr std::string_view checkpoint_prefix = "checkpoint-";
inline constexpr std::string_view field_log_prefix = "fields-";
inline constexpr std::string_view damage_prefix = "damaged-";
inline constexpr std::string_view retry_prefix = "retry-";
/// The stem of a result's Draft, and how its name then begins.
inline constexpr std::string_view draft_stem = "result";
inline constexpr std::string_view draft_prefix = "result-";

}  // namespace gaussgap
