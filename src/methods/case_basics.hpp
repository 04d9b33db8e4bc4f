#pragma once

#include <optional>

#include "methods/method.hpp"
#include "particles/cloud.hpp"

namespace gaussgap {

/// Where the exact flow starts, if that is a Gaussian: at [start], unless [fokker_planck] has a
/// `start` of its own. Valid in any adapter's constructor, whatever its stage.
std::optional<Gaussian> gaussian_start_of_exact_flow(const Context& context);

/// That Gaussian, or one that covers about the same ground as the start that is not. Valid in the
/// constructors of the stages after the exact flow's.
Gaussian rough_exact_start(const Context& context);
/// Collective, and valid in start(). Independent draws of the exact flow's start. One that is not
/// Gaussian is drawn from the grid's first masses, by the same normals as [start] would be.
Cloud draw_exact_start(const Context& context, Index count, std::uint64_t seed);

/// To throw: names the formula that defines the target, or else its table, and the line.
InputError target_error(const Context& context, std::string_view complaint);

/// Whether the target is undefined or overflows somewhere along the principal axes of [start],
/// within nine standard deviations. That is a fault of the case, and not of a solver.
bool target_is_undefined_at_start(const Context& context);

}  // namespace gaussgap
