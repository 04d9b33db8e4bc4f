#pragma once

#include "bracket/map_path.hpp"
#include "target/dynamics.hpp"

namespace gaussgap::bracket {

/// Bounds the defect over one step, cut-off and rounding included. The bounds are finite only if
/// the map's Jacobian is proved invertible throughout. The dynamics must have a formula. Local to a
/// rank.
StepDefect enclose_defect(const Dynamics& dynamics, const MapPath& path, Index step);

}  // namespace gaussgap::bracket
