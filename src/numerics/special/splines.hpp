#pragma once

#include <array>
#include <vector>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

inline constexpr int spline_degree = 7;
/// How many B-splines are not zero on an interval, and how many coefficients each has there.
inline constexpr int spline_order = spline_degree + 1;

/// The B-splines on part of one interval, as polynomials in x = (z - centre) / half.
struct SplinePiece {
  using Table = std::array<std::array<double, spline_order>, spline_order>;

  Index first = 0;  ///< the first B-spline that is not zero
  Table powers{};   ///< by B-spline and then by power
  /// By power: the sum of the sizes of all that was added up, to which the rounding is relative.
  std::array<double, spline_order> sizes{};
};

/// `breaks` rise, and the splines have spline_degree - 1 continuous derivatives at each.
SplinePiece spline_piece(const std::vector<double>& breaks, double centre, double half);

inline Index spline_count(const std::vector<double>& breaks) {
  return std::ssize(breaks) - 1 + spline_degree;
}

/// A derivative of each B-spline (a column) at each point (a row).
Matrix spline_values(const std::vector<double>& breaks, const Vector& points, int derivative);

/// n (n - 1) ... (n - count + 1).
inline double falling_factorial(int n, int count) {
  double product = 1;
  for (int k = 0; k < count; ++k) product *= n - k;
  return product;
}

}  // namespace gaussgap
