#pragma once

#include <functional>
#include <vector>

#include "expectations/enclosed/enclosed_field.hpp"
#include "numerics/algebra/polynomial.hpp"

// Paths that are polynomials in s, on [-1, 1].
namespace gaussgap {

/// The degree of a step of the Gaussian flow, and of the fits along it.
inline constexpr int path_degree = 7;

/// The polynomial of that degree through a function's values at Chebyshev's points.
std::vector<Matrix> interpolate_path(const std::function<Matrix(double s)>& function);

/// The same for many polynomials at once, one a row: multiplying by this restricts them.
Matrix restriction(Index coefficients, double from, double to);
/// At least the Euclidean norm of those rows' values, anywhere in [-1, 1].
double largest_norm(const Matrix& polynomials);
/// Matrices as such rows, one an entry.
Matrix as_rows(const std::vector<Matrix>& polynomial);

/// At least each coordinate's standard deviation anywhere on the path. The rounding of a covariance
/// is relative to products of these.
Vector widest_deviations(const GaussianPath& path);
/// Takes x - m to standard deviations along the principal axes.
Matrix whitener_of(const Gaussian& law);
/// Bounds the relative rounding of a few sums of this many products.
double sum_rounding(Index terms);

/// Part of a path, to rounding.
GaussianPath restricted(const GaussianPath& path, double from, double to);

}  // namespace gaussgap
