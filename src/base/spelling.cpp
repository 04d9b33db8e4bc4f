#include "base/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace gaussgap {
namespace {

std::size_t edits_between(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < to.size(); ++j) {
      // Two for a changed letter, so that `cov` is nearer to `covariance` than a wholly other word.
      const std::size_t best =
          std::min({row[j] + 1, row[j + 1] + 1, diagonal + (letter == to[j] ? 0 : 2)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

}  // namespace

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(letter & 0xff));
  return lower;
}

std::string nearest_name(std::string_view name, const std::vector<std::string>& known) {
  constexpr std::size_t most_compared = 60;
  const std::string lower = in_lower_case(name.substr(0, most_compared));
  return std::ranges::min(known, {}, [&](const std::string& candidate) {
    return static_cast<double>(edits_between(lower, in_lower_case(candidate))) /
           static_cast<double>(lower.size() + candidate.size());
  });
}

}  // namespace gaussgap
