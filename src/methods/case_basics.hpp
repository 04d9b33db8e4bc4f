#pragma once

#include <optional>

#include "methods/method.hpp"

namespace gaussgap {

/// Where the exact flow starts, if that is a Gaussian: at [start], unless [fokker_planck] has a
/// `start` of its own. Valid in any adapter's constructor, whatever its stage.
std::optional<Gaussian> gaussian_start_of_exact_flow(const Context& context);

}  // namespace gaussgap
