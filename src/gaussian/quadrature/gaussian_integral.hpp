#pragma once

#include <functional>
#include <vector>

#include "gaussian/gaussian.hpp"

namespace gaussgap {

/// Fills `values`, n x components, at the n rows of `points`. It must throw rather than return a
/// value that is not finite.
using Integrand = std::function<void(const PointsIn& points, MatrixOut values)>;

constexpr Index most_integral_dimensions = 4;

/// A component f is accepted when its estimated error is below absolute + relative * E|f|.
struct IntegralOptions {
  double relative = 1e-8;
  Vector absolute;     ///< one a component; empty for zeros
  bool kinks = false;  ///< whether the integrand may jump or bend sharply
  /// A value of Z at which the integrand may be singular, asked for only if panels are needed. They
  /// are then laid along lines through it. May be empty.
  std::function<Vector()> focus = {};
  /// Adds to the rising `edges` of panels, along the line origin + s direction, the places of
  /// features that are too narrow to be met by chance. Each s stands for all values of the last
  /// `free_axes` coordinates. May be empty; only panels use it.
  std::function<void(const Vector& origin, const Vector& direction, Index free_axes,
                     std::vector<double>& edges)>
      add_edges = {};
};

struct Integral {
  Vector value;
  Vector error;           ///< an estimate, which is generous for smooth integrands
  bool converged = true;  ///< false if the limit on work was reached before the tolerance
};

/// E f(Z) for a standard normal Z in 1 to 4 dimensions: Gauss-Hermite rules of rising order while
/// they converge fast, and otherwise adaptive panels, one axis inside another. Local to a rank.
Integral standard_normal_integral(Index dimension, Index components, const Integrand& integrand,
                                  const IntegralOptions& options = {});

}  // namespace gaussgap
