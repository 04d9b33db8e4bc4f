#pragma once

#include <numeric>
#include <string>

#include "base/index.hpp"

namespace gaussgap {

/// The members whose index leaves this remainder.
struct Shard {
  Index index = 0;
  Index count = 1;

  /// From "I/N". I may count from 0 or from 1, since N/N is 0/N.
  static Shard parse(const std::string& text);
  bool holds(Index member) const { return member % count == index; }
  bool overlaps(const Shard& other) const {
    return (index - other.index) % std::gcd(count, other.count) == 0;
  }
};

}  // namespace gaussgap
