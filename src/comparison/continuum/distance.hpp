#pragma once

#include <vector>

#include "comparison/continuum/whitened.hpp"

namespace gaussgap::continuum {

/// W2 on R^d between a density, taken as exact at its cell centres, and a Gaussian, which need not
/// lie in the box. The error covers the sampling and the transport. Refinement stops at an error of
/// 0.3% or of `absolute_tolerance`, whichever is larger, or when the next step would cost much more
/// than the exact transport problem on the density's grid. One dimension is always refined fully.
Estimate distance_to_gaussian(const Density& density, const Gaussian& gaussian,
                              double absolute_tolerance = 0);

/// The two coarser grids on which to repeat a second-order solve, with spacings larger by exactly
/// sqrt(2) and 2. Their centres lie within the box. Empty if the grid is too small to coarsen.
std::vector<Grid> companion_grids(const Grid& grid);

/// W2 on R^d between a Gaussian and the limit of a second-order scheme, from its solutions on a
/// grid and then on that grid's companions. The error also covers the scheme's.
/// The second correction is taken to be at least `least_ratio` times the first.
Estimate extrapolated_distance(const std::vector<Density>& solutions, const Gaussian& gaussian,
                               double least_ratio = 0);

}  // namespace gaussgap::continuum
