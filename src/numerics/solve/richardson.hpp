#pragma once

#include <span>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// What a scheme of second order gave at one spacing.
struct Approximation {
  double ratio = 1;  ///< of its spacing to the finest
  Vector values;
  /// Bounds on the errors that comparing spacings does not show. May be empty.
  Vector hidden_errors = {};
};

/// How the error of a scheme depends on its spacing h.
enum class ErrorSeries {
  even,        ///< as a series in h^2, once h is small enough
  fractional,  ///< smoothly, but perhaps with a part that falls only as h
  erratic      ///< also on where the cells happen to lie
};

struct Limit {
  Vector values;
  Vector errors;
};

/// The weights that take values at these squared spacings to their polynomial's value at 0.
Vector richardson_weights(std::span<const double> squares);

/// The limit at spacing 0 of two or more approximations, the finest first. Each entry's error is
/// judged by the worst of all, in units of `scales`, since one alone may agree by chance.
Limit richardson_limit(std::span<const Approximation> levels, const Vector& scales,
                       ErrorSeries series);

}  // namespace gaussgap
