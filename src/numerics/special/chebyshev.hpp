#pragma once

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// The degree + 1 extrema of a Chebyshev polynomial, rising from -1 to 1.
Vector chebyshev_nodes(int degree);

/// Maps the values at those nodes to the coefficients of T_0 ... T_degree that interpolate them.
Matrix chebyshev_transform(int degree);

/// The sum of coefficients[n] T_n(x).
double chebyshev_sum(std::span<const double> coefficients, double x);

}  // namespace gaussgap
