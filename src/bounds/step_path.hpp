#pragma once

#include "expectations/enclosed/enclosed_field.hpp"
#include "variational/lambert_flow.hpp"

namespace gaussgap {

/// The flow's last step as a polynomial, which differs from it by rounding.
GaussianPath last_step_path(const LambertFlow& flow);

/// At least the W2 that rounding puts between a part of that path and the flow itself.
double path_rounding(const LambertFlow& flow, const GaussianPath& path);

}  // namespace gaussgap
