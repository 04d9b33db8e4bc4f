#pragma once

#include <array>

#include "target/regression/row_loss.hpp"

namespace gaussgap {

/// The step of the trapezoid rules.
inline constexpr double row_step = 0.4;
/// So many steps each way from 0.
Vector trapezoid_nodes(Index steps);

/// How a loss with no closed forms expands its rows.
struct RowQuadrature {
  /// The widest spreads for 8 and 16 Gauss-Hermite nodes, and for the trapezoid rule up to
  /// |Z| = 10.4.
  std::array<double, 3> widest;
  /// Replaces each t by l'(t), and fills `curvatures` with l''(t).
  void (*derivatives)(std::span<double> predictors, double* curvatures);
  /// For the rows beyond those. It leaves the variance of l'' in curvature_rest.
  void (*expand_wide_rows)(std::span<const Index> rows, const Vector& centres,
                           const Vector& spreads, RowExpansions& result);

  /// All but slope_rest.
  RowExpansions expand(const Vector& centres, const Vector& spreads, int order) const;
};

}  // namespace gaussgap
