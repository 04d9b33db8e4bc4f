#pragma once

#include <array>
#include <compare>
#include <string>

#include "input/table.hpp"

namespace gaussgap {

/// Raise it whenever a release corrects or changes what a case gives. Members that were computed
/// under another value are never reused. tests/long/reuse_across_versions.py tells whether to.
inline constexpr std::int64_t numbers_version = 2;

/// Stands for all that decides a member's numbers. Doubles hold both words exactly.
struct MemberHash {
  std::array<Index, 2> words{};  ///< both 0 for a member that must not be reused

  auto operator<=>(const MemberHash&) const = default;
  std::string text() const;
  static MemberHash from_text(const std::string& text);
};

/// Of a case with its defaults filled in. It covers the contents of the files and not their places,
/// PETSc's options but for those that report, and not the title.
MemberHash hash_of(const Document& filled);

}  // namespace gaussgap
