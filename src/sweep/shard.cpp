#include "sweep/shard.hpp"

#include <charconv>

#include "base/errors.hpp"

namespace gaussgap {

Shard Shard::parse(const std::string& text) {
  Shard shard;
  const char* const end = text.data() + text.size();
  const auto [slash, bad_index] = std::from_chars(text.data(), end, shard.index);
  if (bad_index == std::errc() && slash != end && *slash == '/') {
    const auto [rest, bad_count] = std::from_chars(slash + 1, end, shard.count);
    if (bad_count == std::errc() && rest == end && shard.count > 0 && shard.index >= 0 &&
        shard.index <= shard.count) {
      return {shard.index % shard.count, shard.count};
    }
  }
  throw InputError("--shard takes I/N, with I from 0 to N - 1 or from 1 to N, not `{}`", text);
}

}  // namespace gaussgap
