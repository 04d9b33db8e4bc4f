#pragma once

#include "gaussian/whitened.hpp"
#include "target/dynamics.hpp"

// A target at many points, which the ranks share out. Every rank gets every result, so sums over
// them do not depend on the number of ranks.
namespace gaussgap {

/// Collective. Every rank's rows, one below the other in rank order.
Matrix stack_rows(const Matrix& own, const Communicator& ranks);

/// Collective. beta V at each row; infinite where it is undefined.
Vector energies_at(const Dynamics& dynamics, const Matrix& points, const Communicator& ranks);

/// Collective. The gradient of z -> beta V(mean + factor z) at each row of `nodes`.
Matrix whitened_gradients(const Dynamics& dynamics, const FactoredGaussian& law,
                          const Matrix& nodes, const Communicator& ranks);

/// The target along both ends of each column of a Gaussian's factor, from `nearest` standard
/// deviations to some millions.
struct Rays {
  static constexpr double nearest = 4;
  /// Each radius is this times the one before.
  static constexpr double ratio = 1.15;

  /// Collective.
  Rays(const Dynamics& dynamics, const FactoredGaussian& law, const Communicator& ranks);

  /// The length of line about each radius, and the target's mass there, in units in which the
  /// Gaussian's whole line has the mass 1.
  double width(Index step) const;
  double mass(Index ray, Index step) const;

  Vector radii;
  /// Of beta V above the mean's. The rows 2 i and 2 i + 1 go along and against the column i.
  Matrix rises;
};

}  // namespace gaussgap
