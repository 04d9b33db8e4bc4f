#pragma once

#include "bounds/hypotheses.hpp"

namespace gaussgap {

/// What drives a Gaussian away from the exact flow at one time. Every bound grows with every
/// member, so any may be overestimated.
struct Forcing {
  double residual_square = 0;  ///< b^2
  /// The sums of b_i^2 k_i and b_i^2 k_i^2, where k_i = (o_i - w) / (o_i + w) is the part of the
  /// residual along axis i that the Stein correction cannot cancel.
  double uncancelled = 0;
  double uncancelled_square = 0;
  double noise_square = 0;  ///< q^2
  double curvature = 0;     ///< xi
  /// The speed at which the Gaussian leaves the path that exact expectations would give it.
  double misfit = 0;
  double residual_error = 0;

  /// The b of the Gronwall and profile bounds.
  double plain() const;
  /// The least e + s^2 / distance over theta.
  double stein(double beta, double distance) const;
};

/// Everything but the part of the misfit that the path itself adds.
Forcing forcing_of(const Gaussian& law, const Expectations& field, const Hypotheses& hypotheses);

}  // namespace gaussgap
