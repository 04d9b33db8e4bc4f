#pragma once

#include <optional>

#include "methods/method.hpp"

namespace gaussgap {

/// Where the exact flow starts, if that is a Gaussian: at [start], unless [fokker_planck] has a
/// `start` of its own. Valid in any adapter's constructor, whatever its stage.
std::optional<Gaussian> gaussian_start_of_exact_flow(const Context& context);

/// To throw: names the formula that defines the target, or else its table, and the line.
InputError target_error(const Context& context, std::string_view complaint);

/// Whether the target is undefined or overflows somewhere along the principal axes of [start],
/// within nine standard deviations. That is a fault of the case, and not of a solver.
bool target_is_undefined_at_start(const Context& context);

}  // namespace gaussgap
