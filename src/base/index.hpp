#pragma once

#include <cstddef>

namespace gaussgap {

using Index = std::ptrdiff_t;

/// The indices [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;
  Index size() const { return end - begin; }
};

}  // namespace gaussgap
