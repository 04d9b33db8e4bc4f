#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gaussgap {

std::string in_lower_case(std::string_view text);
/// The name in `known` that takes the fewest edits to reach from `name`, whatever their case.
std::string nearest_name(std::string_view name, const std::vector<std::string>& known);

}  // namespace gaussgap
