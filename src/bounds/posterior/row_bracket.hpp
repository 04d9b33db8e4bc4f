#pragma once

#include <optional>

#include "bounds/posterior/hessian_parts.hpp"

// Bounds on the whitened W2 between a Gaussian and a regression's posterior.
namespace gaussgap {

/// One use of the upper bound's theorem, which the bounds on the margins go on from.
struct RowWiseBound {
  double upper = INFINITY;
  double noise = 0;  ///< Q
  double alpha = 0;
  double epsilon = 0;
  double reach = 0;  ///< L
  Vector gammas;     ///< of this rank's rows, times 1 - epsilon
  Metric metric;     ///< of G
  double cost = 0;   ///< at least the root mean square of the transport's moves, measured by G
};

/// Collective. `known` is any bound so far, and may be infinite. Nothing if the rows have too
/// little curvature, or the Gaussian is too far from the optimum.
std::optional<RowWiseBound> row_wise_bound(const ExpandedRows& rows, const HessianParts& parts,
                                           double known);

/// Collective. At least hess U anywhere, as a multiple of I; it may be infinite.
double greatest_curvature(const ExpandedRows& rows);

/// A lower bound, given that greatest curvature.
double lower_bound_by_rows(const ExpandedRows& rows, const HessianParts& parts, double curvature);

}  // namespace gaussgap
