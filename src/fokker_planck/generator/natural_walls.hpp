#pragma once

#include "fokker_planck/extent.hpp"
#include "target/dynamics.hpp"

// Walls that the dynamics makes itself, as a square-root diffusion does at zero.
namespace gaussgap::fokker_planck {

/// How far inside a wall the diffusion is probed, as a share of a cell or of another length.
inline constexpr double wall_probe = 1e-6;
/// Whether a diffusion vanishes at a wall at least in proportion to the distance, given its values
/// at the probe and at one length. A flow then cannot diffuse across, and is not pushed back
/// either.
inline bool vanishes_at_wall(double probed, double inside) {
  return probed <= 8 * wall_probe * inside && inside > 0;
}

/// Along each axis through the middle of `start`, the nearest places past which the dynamics is
/// undefined and which the flow cannot cross. They are infinite where there is none. Local.
Extent natural_walls(const Dynamics& dynamics, const Extent& start);

/// The grid with each open end that is past such a wall, or within its margin of one, moved onto
/// it.
Grid confined(Grid grid, const Extent& walls);

}  // namespace gaussgap::fokker_planck
