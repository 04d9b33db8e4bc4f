#pragma once

#include "fokker_planck/continuum/start_blur.hpp"
#include "target/dynamics.hpp"

namespace gaussgap::fokker_planck {

/// The grids from which a flow's moments are extrapolated, the finest first.
struct LadderPlan {
  /// Takes the grids that are about so many notches coarser than the flow's `grid`, or finer if
  /// negative. The start must outlive this. Local to a rank.
  LadderPlan(const Dynamics& dynamics, const Start& start, const Grid& grid,
             const Landmarks& landmarks, std::vector<int> wanted);

  std::vector<int> notches;
  std::vector<CoarserGrid> grids;
  std::optional<StartBlur> blur;
  /// Whether they are grids of their own. Otherwise notch 0 is the flow's, and [w2] shares others.
  bool apart = false;
};

}  // namespace gaussgap::fokker_planck
