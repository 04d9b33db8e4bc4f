#pragma once

#include <functional>
#include <vector>

#include "expectations/enclosed/enclosed_field.hpp"

// Polynomials in s whose coefficients are numbers, vectors or matrices, lowest power first.
namespace gaussgap {

template <class Coefficient>
Coefficient value_at(const std::vector<Coefficient>& polynomial, double s) {
  Coefficient value = polynomial.back();
  for (auto k = polynomial.size() - 1; k-- > 0;) value = s * value + polynomial[k];
  return value;
}

/// The same polynomial on [from, to], with that interval mapped to [-1, 1].
template <class Coefficient>
std::vector<Coefficient> restricted(std::vector<Coefficient> polynomial, double from, double to) {
  const double middle = (from + to) / 2;
  double scale = 1;
  for (std::size_t k = 0; k < polynomial.size(); ++k) {
    for (auto j = polynomial.size() - 1; j > k; --j) polynomial[j - 1] += middle * polynomial[j];
    polynomial[k] *= scale;
    scale *= (to - from) / 2;
  }
  return polynomial;
}

template <class Coefficient>
std::vector<Coefficient> derivative_of(std::vector<Coefficient> polynomial) {
  if (polynomial.size() == 1) return {0 * polynomial.front()};
  for (std::size_t k = 1; k < polynomial.size(); ++k) {
    polynomial[k - 1] = static_cast<double>(k) * polynomial[k];
  }
  polynomial.pop_back();
  return polynomial;
}

/// Of two polynomials in matrices.
std::vector<Matrix> product_of(const std::vector<Matrix>& first, const std::vector<Matrix>& second);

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
