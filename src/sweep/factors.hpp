#pragma once

#include <functional>
#include <string>
#include <vector>

#include "input/table.hpp"

namespace gaussgap {

/// Six digits name a member.
inline constexpr Index most_members = 1'000'000;

struct SweptKey {
  std::string key;  ///< dotted
  std::string origin;
  Index count = 0;
  // One of these two gives the values. A generated one takes no memory.
  Value::List listed = {};
  std::function<double(Index level)> generated = {};

  Value at(Index level) const {
    return generated ? Value{generated(level), origin} : listed[level];
  }
};

/// One factor of a sweep's Cartesian product: keys that vary together, with equally many values.
using Factor = std::vector<SweptKey>;

/// The one entry of [sweep] that is no factor.
inline constexpr const char* keep_members_key = "keep_members";

/// Rewrites [sweep] with one entry a factor, in the order of the file.
void flatten_swept_keys(Document& document);
/// The factors of a flattened [sweep].
std::vector<Factor> read_factors(Document& document);

/// Whether setting the dotted key `outer` also sets `inner`.
bool key_covers(std::string_view outer, std::string_view inner);

/// The members of [sweep], where KEY stands for any key.
Keys sweep_keys();

}  // namespace gaussgap
