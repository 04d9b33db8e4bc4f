#pragma once

#include <optional>

#include "gaussian/quadrature/gaussian_integral.hpp"

namespace gaussgap {

/// E f(Z) by adaptive Clenshaw-Curtis panels along each axis in turn, so that a jump across a curve
/// costs only the search for one point on each line. With a `focus`, in two or three dimensions,
/// the lines pass through that point, which makes a cone there smooth. `options.absolute` must be
/// filled.
Integral panel_integral(Index dimension, Index components, const Integrand& integrand,
                        const IntegralOptions& options, const std::optional<Vector>& focus);

}  // namespace gaussgap
