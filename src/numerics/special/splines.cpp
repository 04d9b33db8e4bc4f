#include "numerics/special/splines.hpp"

#include <algorithm>
#include <cmath>

namespace gaussgap {

SplinePiece spline_piece(const std::vector<double>& breaks, double centre, double half) {
  const Index last = std::ssize(breaks) - 1;
  SplinePiece piece;
  piece.first = std::upper_bound(breaks.begin() + 1, breaks.end() - 1, centre) - breaks.begin() - 1;
  const auto knot = [&](Index k) { return breaks[std::clamp<Index>(piece.first + k, 0, last)]; };

  // The recurrence of Cox and de Boor, on the polynomials and on the sizes of their terms.
  SplinePiece::Table sizes{};
  piece.powers[0][0] = sizes[0][0] = 1;
  for (int degree = 1; degree <= spline_degree; ++degree) {
    SplinePiece::Table next{};
    SplinePiece::Table next_sizes{};
    for (int j = 0; j < degree; ++j) {
      const double left = knot(j + 1 - degree);
      const double right = knot(j + 1);
      const double rising = (centre - left) / (right - left);
      const double falling = (right - centre) / (right - left);
      const double slope = half / (right - left);
      for (int n = 0; n < degree; ++n) {
        next[j][n] += falling * piece.powers[j][n];
        next[j][n + 1] -= slope * piece.powers[j][n];
        next[j + 1][n] += rising * piece.powers[j][n];
        next[j + 1][n + 1] += slope * piece.powers[j][n];
        next_sizes[j][n] += std::abs(falling) * sizes[j][n];
        next_sizes[j][n + 1] += slope * sizes[j][n];
        next_sizes[j + 1][n] += std::abs(rising) * sizes[j][n];
        next_sizes[j + 1][n + 1] += slope * sizes[j][n];
      }
    }
    piece.powers = next;
    sizes = next_sizes;
  }
  for (const auto& spline : sizes) {
    for (int n = 0; n < spline_order; ++n) piece.sizes[n] += spline[n];
  }
  return piece;
}

Matrix spline_values(const std::vector<double>& breaks, const Vector& points, int derivative) {
  Matrix values = Matrix::Zero(points.size(), spline_count(breaks));
  for (Index row = 0; row < points.size(); ++row) {
    const SplinePiece piece = spline_piece(breaks, points[row], 1);
    for (int j = 0; j < spline_order; ++j) {
      values(row, piece.first + j) =
          falling_factorial(derivative, derivative) * piece.powers[j][derivative];
    }
  }
  return values;
}

}  // namespace gaussgap
