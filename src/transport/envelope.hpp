#pragma once

#include <span>
#include <vector>

#include "transport/lattice.hpp"

namespace gaussgap::transport {

/// The least of cost(x, y) + height(y) over some points y, and which of them attains it.
struct Minimum {
  Cost value = unreachable;
  std::int32_t index = -1;
};

/// The c-transform: the Minimum over the points `from`, of these `heights`, at each point of `at`.
///
/// The cost is a sum over the axes, so this is a lower envelope of parabolas along each axis in
/// turn. It is exact, and linear in the size of the grid spanned by the coordinates in use.
Buffer<Minimum> lower_envelope(const Lattice& lattice, std::span<const Point> from,
                               std::span<const Cost> heights, std::span<const Point> at);

}  // namespace gaussgap::transport
