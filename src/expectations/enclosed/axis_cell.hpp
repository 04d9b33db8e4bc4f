#pragma once

#include <array>
#include <vector>

#include "formula/taylor/taylor_series.hpp"

namespace gaussgap {

inline constexpr int highest_hermite_order = 16;

/// The standard normal law on y = centre + half x, for -1 <= x <= 1, or one node of a rule for it.
/// Each integral is right to `table_rounding` times the mass or the envelope.
struct AxisCell {
  static constexpr double table_rounding = 1e-12;

  double centre = 0;
  double half = 0;
  double second_moment = 0;  ///< of y
  double envelope = 0;       ///< at least the integral of every |h_j|
  /// Of the powers of x; the first is the mass.
  std::array<double, 2 * highest_model_order + 1> moments{};
  /// Of h_j(y) x^n, by j and then n, with the orthonormal Hermite polynomials h_j.
  std::array<std::array<double, highest_model_order + 1>, highest_hermite_order + 1> hermite{};

  /// The cell must come from halving [0, 48] or [-48, 0]. It is kept until forget_if_many().
  static const AxisCell& get(double centre, double half);
  static void forget_if_many();
  /// Gauss-Hermite's nodes, which serve as cells for a polynomial.
  static std::vector<AxisCell> nodes(int count);
};

}  // namespace gaussgap
