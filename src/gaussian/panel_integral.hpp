#pragma once

#include "gaussian/gaussian_integral.hpp"

namespace gaussgap {

/// E f(Z) by adaptive Clenshaw-Curtis panels along each axis in turn, so that a jump across a curve
/// costs only the search for one point on each line. `options.absolute` must be filled.
Integral panel_integral(Index dimension, Index components, const Integrand& integrand,
                        const IntegralOptions& options);

}  // namespace gaussgap
