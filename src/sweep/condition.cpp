#include "sweep/condition.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

std::string without_outer_spaces(std::string text) {
  text.erase(0, text.find_first_not_of(' '));
  return text.erase(text.find_last_not_of(' ') + 1);
}

}  // namespace

Condition Condition::parse(const std::string& text) {
  const std::size_t at = std::min(text.find_first_of("=!<>"), text.size());
  const std::string sign = text.substr(at, at + 1 < text.size() && text[at + 1] == '=' ? 2 : 1);
  if (at == 0 || sign.empty() || sign == "!") {
    throw InputError("--where takes COLUMN=VALUE, or the same with !=, <, <=, > or >=, not `{}`",
                     text);
  }
  const bool differs = sign == "!=";
  return {.column = without_outer_spaces(text.substr(0, at)),
          .value = without_outer_spaces(text.substr(at + sign.size())),
          .below = differs || sign[0] == '<',
          .equal = !differs && sign.back() == '=',
          .above = differs || sign[0] == '>'};
}

}  // namespace gaussgap
