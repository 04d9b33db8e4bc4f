#pragma once

#include <optional>
#include <span>

#include "comparison/continuum/density.hpp"

namespace gaussgap::continuum {

/// The Sinkhorn divergence between a density and the standard normal law, less those of its
/// marginals, for the cost sum_k (u_k - z_k)^2 / variance_k. It is what the dependence between the
/// coordinates adds to the optimal cost, up to a relative error of the order of variance^2. No
/// spacing should much exceed the root of its variance. Empty if the iteration does not settle
/// within `tolerance`.
std::optional<double> entropic_dependence(const Density& density, std::span<const double> variances,
                                          double tolerance);

}  // namespace gaussgap::continuum
