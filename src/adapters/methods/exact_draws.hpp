#pragma once

#include "adapters/methods/fokker_planck.hpp"
#include "particles/cloud.hpp"

namespace gaussgap {

/// Collective, and valid in start(). Independent draws of the exact flow's start. A form of the
/// grid's own is drawn from the grid's first masses. All use the same normals as [start] would be.
Cloud draw_exact_start(const Problem& problem, const FokkerPlanckMethod* flow, Index count,
                       std::uint64_t seed);

}  // namespace gaussgap
