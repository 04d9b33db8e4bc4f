#include "fokker_planck/continuum/ladder_plan.hpp"

#include <algorithm>

namespace gaussgap::fokker_planck {

LadderPlan::LadderPlan(const Dynamics& dynamics, const Start& start, const Grid& grid,
                       const Landmarks& landmarks, std::vector<int> wanted)
    : notches(std::move(wanted)) {
  // The fit multiplies a mismatch, and then leaves a few percent of the grid's error.
  constexpr double most_mismatch = 1e-3;
  for (const int notch : notches) {
    grids.push_back(notch == 0 ? CoarserGrid{grid, 1}
                               : coarser_grid(grid, notch_ratio(notch), landmarks));
  }
  if (dynamics.regularity().kinks) return;
  const bool mismatched =
      std::ranges::max(grids, {}, &CoarserGrid::mismatch).mismatch > most_mismatch;
  const bool blurred = StartBlur::of(start, grids.back().grid, landmarks).has_value();
  apart = mismatched || blurred;
  if (!apart) return;
  // A grid far finer than the others is worth its cost only if it is the flow's.
  notches[0] = 2 * notches[1] - notches[2];
  grids = similar_grids(grid, notches, landmarks);
  blur = StartBlur::of(start, grids.back().grid, landmarks);
}

}  // namespace gaussgap::fokker_planck
