#pragma once

#include "fokker_planck/solver.hpp"

namespace gaussgap::fokker_planck {

/// Sums of rates above this would overflow.
inline constexpr double largest_rate = 1e290;

/// Turns each face's `push` (drift / dx) and `spread` (D / dx^2) into its rates, upward in `push`
/// and downward in `spread`.
void face_rates(RateScheme scheme, double* push, double* spread, double* work, Index count);

}  // namespace gaussgap::fokker_planck
