#pragma once

#include <optional>
#include <vector>

#include "fokker_planck/extent.hpp"
#include "target/wells.hpp"

namespace gaussgap::fokker_planck {

/// Where a drift leads besides its wells.
struct Attractors {
  /// Around each cycle, or other set on which paths stay.
  std::vector<Extent> cycles;
  /// A point from which the drift leads to infinity, where the noise can reach it.
  std::optional<Vector> escape;
};

/// Follows the drift from its sources, and from points up to a thousand widths of the grid's box
/// away along its open axes. The drift must not depend on time. Local to a rank.
Attractors find_attractors(const Dynamics& dynamics, const Grid& grid,
                           const std::vector<Well>& wells);

}  // namespace gaussgap::fokker_planck
