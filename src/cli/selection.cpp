#include "cli/selection.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "sweep/condition.hpp"

namespace gaussgap {
namespace {

/// A number that was typed as `show` prints it has six digits.
constexpr double printed_precision = 1e-5;

InputError no_such_column(const Summary& summary, const std::string& name) {
  return InputError("the summary has no column `{}`. Did you mean `{}`?", name,
                    nearest_name(name, summary.names()));
}

std::function<bool(Index)> test_of(const Summary& summary, const Condition& condition) {
  if (!summary.has(condition.column)) throw no_such_column(summary, condition.column);
  const Dataset& column = summary.column(condition.column);
  if (!column.texts.empty()) {
    if (condition.below != condition.above) {
      throw InputError("`{}` holds text, so --where takes = or != for it", condition.column);
    }
    return
        [&](Index member) { return (column.texts[member] == condition.value) == condition.equal; };
  }
  const Value typed = parse_typed_value(condition.value, "--where");
  if (!typed.is_number()) {
    throw InputError("`{}` holds numbers, and `{}` is none", condition.column, condition.value);
  }
  const double wanted = typed.number();
  const bool exact = condition.below != condition.above || column.whole_numbers ||
                     std::isinf(wanted) || std::ranges::count(column.numbers, wanted) > 0;
  const double slack = exact ? 0 : printed_precision * std::abs(wanted);
  return [&column, &condition, wanted, slack](Index member) {
    const double number = column.numbers[member];
    if (std::isnan(number) && std::isnan(wanted)) return condition.equal;
    if (std::isnan(number) || std::isnan(wanted)) return condition.below && condition.above;
    if (number == wanted || std::abs(number - wanted) <= slack) return condition.equal;
    return number < wanted ? condition.below : condition.above;
  };
}

}  // namespace

std::vector<Index> rows_where(const Summary& summary, const Names& conditions) {
  std::vector<Index> rows(summary.size());
  std::iota(rows.begin(), rows.end(), 0);
  for (const std::string& text : conditions) {
    const Condition condition = Condition::parse(text);
    std::erase_if(rows, std::not_fn(test_of(summary, condition)));
  }
  return rows;
}

Names columns_like(const Summary& summary, const Names& patterns) {
  const Names all = summary.names();
  Names chosen;
  for (const std::string& listed : patterns) {
    std::istringstream items(listed);
    for (std::string pattern; std::getline(items, pattern, ',');) {
      // A swept key such as start.mean[0] is no pattern.
      const auto matches = [&](const std::string& name) {
        return summary.has(pattern) ? name == pattern
                                    : fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
      };
      if (std::ranges::none_of(all, matches)) throw no_such_column(summary, pattern);
      for (const std::string& name : all) {
        if (matches(name) && std::ranges::count(chosen, name) == 0) chosen.push_back(name);
      }
    }
  }
  return chosen.empty() ? all : chosen;
}

}  // namespace gaussgap
