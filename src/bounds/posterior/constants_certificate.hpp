#pragma once

#include "bounds/posterior/certificate.hpp"

namespace gaussgap {

/// A bound on W2 from any law to the target that needs a positive alpha and no integral. It holds
/// for any centre, and is best near the mode.
double independent_coupling_bound(const Dynamics& dynamics, const Moments& law,
                                  const Vector& centre);

/// Collective. Adds the bounds that rest on constants which hold on all of R^d. They use enclosed
/// expectations where the target has them, and otherwise those `estimated` under `law`.
void improve_by_constants(const Dynamics& dynamics, const Gaussian& law,
                          const Expectations& estimated, const Communicator& ranks,
                          Certificate& certificate);

}  // namespace gaussgap
