#pragma once

#include <optional>

#include "target/wells.hpp"

namespace gaussgap::well_search {

/// No well is sought farther out: one of unit width would keep four digits there.
inline constexpr double horizon = 1e12;

/// The minimum that a descent from `seed` reaches, if it reaches one. Adds to `evaluations` the
/// number of gradients that it took, a Hessian counting as d.
std::optional<Well> descend_to_well(const Potential& potential, double beta, const Vector& seed,
                                    double& evaluations);

/// The zero of a drift that Newton's method reaches from `seed`, if it is stable. A `cell` that is
/// not empty has the sides of a small box around the seed, in which the drift may jump through 0.
std::optional<Well> stable_zero(const Dynamics& dynamics, double time, const Vector& seed,
                                const Vector& cell, double& evaluations);

}  // namespace gaussgap::well_search
