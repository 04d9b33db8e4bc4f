#pragma once

#include <span>

#include "gaussian/linear_algebra.hpp"

// One row of a regression adds l(t) - y t to V, where t = x . theta is its linear predictor.
namespace gaussgap {

enum class Family {
  logistic,  ///< l = log(1 + exp)
  poisson,   ///< l = exp
};

/// Returns the sum of l(t) - y t over at most a thousand rows, or 0 if it is not `wanted`, and
/// replaces each t by l'(t) - y.
double loss_and_slopes(Family family, std::span<double> predictors, const double* responses,
                       bool wanted);
/// Replaces each t by l''(t).
void loss_curvatures(Family family, std::span<double> predictors);
/// The least l'' within `radius` spreads of each centre.
Vector least_curvatures(Family family, const Vector& centres, const Vector& spreads, double radius);

inline constexpr int highest_row_order = 20;

/// l'(centre + spread Z) of some rows, for a standard normal Z, in the orthonormal Hermite
/// polynomials h_k(Z).
struct RowExpansions {
  Vector slope;  ///< E l'
  /// Column k < order is E l'' h_k. The coefficient of h_(k+1) in l' is spread / sqrt(k + 1) times
  /// that.
  Matrix curvature;
  /// At least the root mean square of what those columns leave of l''.
  Vector curvature_rest;
  /// At least that of what they leave of l', over the spread.
  Vector slope_rest;
};

/// Accurate to about 1e-13 at any spread, at a bounded cost a row. Poisson rows may overflow.
RowExpansions expand_rows(Family family, const Vector& centres, const Vector& spreads, int order);

/// The order past which rows of at most this spread have nothing left above rounding.
int sufficient_row_order(double spread);

}  // namespace gaussgap
