#pragma once

#include <functional>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// A rule for E f(centre + spread Z), for a function with features far narrower than the spread.
struct GradedRule {
  Vector points;
  Vector normals;  ///< Z at each point
  Vector weights;
};

/// Gauss-Legendre panels of 20 points, over the part of |Z| <= 12 that lies above `lowest`. A panel
/// that starts at t reaches two spreads to each side of its middle, or `half_width(t)` if less.
GradedRule graded_rule(double centre, double spread, double lowest,
                       const std::function<double(double)>& half_width);

}  // namespace gaussgap
