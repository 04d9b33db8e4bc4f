#pragma once

#include "target/dynamics.hpp"

namespace gaussgap {

/// The least of the Gronwall, profile, Stein and moment bounds on W2 from any Gaussian to the
/// target, or infinity if none applies. `field` holds the expectations under `law`, with the
/// residual; if they are statistical, only the moment bound is used. Local to a rank.
double stationary_bound(const Gaussian& law, const Expectations& field, const Dynamics& dynamics);

}  // namespace gaussgap
