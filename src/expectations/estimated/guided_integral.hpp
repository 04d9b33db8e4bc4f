#pragma once

#include "expectations/estimated/narrow_features.hpp"
#include "gaussian/quadrature/gaussian_integral.hpp"

namespace gaussgap {

/// As standard_normal_integral, for an integrand with these narrow features. Panels have edges at
/// them. In three and four dimensions, where panels along every axis are dear, the directions in
/// which nothing is narrow take a fixed rule, and a small spot is cut out and integrated along
/// lines through its centre. `options.absolute` must be filled.
Integral guided_integral(Index dimension, const Integrand& integrand,
                         const IntegralOptions& options, const std::vector<Feature>& features);

}  // namespace gaussgap
