#pragma once

#include <array>
#include <cstddef>

namespace gaussgap {

/// Folds the values in an order that does not depend on the processor.
template <class Fold>
[[gnu::always_inline]] inline double fold_in_lanes(const double* values, std::size_t count,
                                                   double identity, Fold fold) {
  constexpr std::size_t width = 8;
  std::array<double, width> lanes;
  lanes.fill(identity);
  std::size_t i = 0;
  for (; i + width <= count; i += width) {
    for (std::size_t k = 0; k < width; ++k) lanes[k] = fold(lanes[k], values[i + k]);
  }
  for (; i < count; ++i) identity = fold(identity, values[i]);
  for (const double lane : lanes) identity = fold(identity, lane);
  return identity;
}

}  // namespace gaussgap
