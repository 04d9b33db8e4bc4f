#pragma once

#include "adapters/methods/fokker_planck.hpp"
#include "particles/cloud.hpp"

namespace gaussgap {

/// Collective, and valid in start(). Independent draws of the exact flow's start. One that is not
/// Gaussian is drawn from the grid's first masses, by the same normals as [start] would be.
Cloud draw_exact_start(const Problem& problem, const FokkerPlanckMethod* flow, Index count,
                       std::uint64_t seed);

}  // namespace gaussgap
