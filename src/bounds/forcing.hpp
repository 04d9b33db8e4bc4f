#pragma once

#include "bounds/hypotheses.hpp"

namespace gaussgap {

/// u' = speed + noise / u, before the drift's contraction.
struct Push {
  double speed = 0;
  double noise = 0;

  double at(double distance) const { return noise > 0 ? speed + noise / distance : speed; }
};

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
  double beta = 1;  ///< the norm of inv(D)
  /// q^2 and xi of the anisotropic Stein bound, which leaves nothing uncancelled. Where that bound
  /// does not apply, xi is infinite.
  double anisotropic_noise_square = 0;
  double anisotropic_curvature = INFINITY;

  /// The b of the Gronwall and profile bounds.
  double plain() const;
  /// e and s^2, for the Stein bound and the theta that are best at this distance.
  Push stein(double distance) const;
};

/// Member by member.
Forcing greater_of(const Forcing& first, const Forcing& second);
/// That of the Stein bound, or of the profile bound where only that applies.
Push best_push(const Forcing& forcing, const Hypotheses& hypotheses, double distance);

/// The parts that the residual's squares along the principal axes decide. They hold for any
/// covariance within this `stretch` and `skew` of the one with these variances, as in a Slab.
Forcing residual_forcing(const Vector& variances, const Vector& squares, double stretch = 0,
                         double skew = 1);

/// Everything but beta, and the part of the misfit that the path itself adds.
Forcing forcing_of(const Gaussian& law, const Expectations& field, const Hypotheses& hypotheses);

}  // namespace gaussgap
