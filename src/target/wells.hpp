#pragma once

#include <vector>

#include "target/dynamics.hpp"

namespace gaussgap {

/// A local minimum of V, a component of a mixture, or a stable zero of a drift.
struct Well {
  Vector place;
  /// Of the local Gaussian: inv(beta hess V), or the steady law of the linearised drift, which is
  /// singular where the noise does not reach. At a kink or a flat bottom the widths are measured.
  Matrix covariance;
  double value = NAN;     ///< V; NaN for a drift
  double log_mass = NAN;  ///< of exp(-beta V) in the well, by Laplace's method; NaN for a drift
};

struct Wells {
  /// The heaviest first, and at most about a thousand. Minima within each other's width are one.
  std::vector<Well> found;
  /// Whether intervals, convexity or a mixture's own form show that no well is missing, but for
  /// those beyond 1e12 or more than 200 / beta above all the wells found and all the seeds.
  bool complete = false;
};

/// The wells, however far or narrow, of a potential or of a drift at one time. `seeds` are places
/// of interest, such as the mean of a start. Local to a rank and the same on each. It takes about
/// a millisecond, and some tens where it cannot be complete, so keep the result.
Wells find_wells(const Dynamics& dynamics, const std::vector<Vector>& seeds = {}, double time = 0);

}  // namespace gaussgap
