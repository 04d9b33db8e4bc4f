#pragma once

#include <string>
#include <vector>

#include "input/table.hpp"

namespace gaussgap {

/// Six digits name a member.
inline constexpr Index most_members = 1'000'000;

struct SweptKey {
  std::string key;  ///< dotted
  Value::List values;
};

/// One factor of a sweep's Cartesian product: keys that vary together, with equally many values.
using Factor = std::vector<SweptKey>;

/// Rewrites [sweep] with one entry a factor, in the order of the file.
void flatten_swept_keys(Document& document);
/// The factors of a flattened [sweep].
std::vector<Factor> read_factors(Document& document);

/// The members of [sweep], where KEY stands for any key.
Keys sweep_keys();

}  // namespace gaussgap
