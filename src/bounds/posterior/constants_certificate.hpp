#pragma once

#include "bounds/posterior/certificate.hpp"

namespace gaussgap {

/// Collective. Adds the bounds that rest on constants which hold on all of R^d. They use enclosed
/// expectations where the target has them, and otherwise those `estimated` under `law`, which a
/// regression may leave empty.
void improve_by_constants(const Dynamics& dynamics, const Gaussian& law,
                          const Expectations& estimated, const Communicator& ranks,
                          Certificate& certificate);

}  // namespace gaussgap
