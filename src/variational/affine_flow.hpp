#pragma once

#include <optional>

#include "target/dynamics.hpp"

namespace gaussgap {

/// The law of an Ornstein-Uhlenbeck process from a Gaussian start, in closed form.
class AffineFlow {
 public:
  /// Whether the drift is affine, and it and the diffusion are constant in time.
  static bool fits(const Dynamics& dynamics);

  AffineFlow(const Dynamics& dynamics, const Gaussian& start);

  /// The moments are not finite once an unstable flow overflows.
  Moments at(double time) const;
  Moments velocity_at(double time) const;

  /// Over some time, the start's mean + u goes to mean + shift + propagator u + N(0, added).
  struct Transition {
    Matrix propagator;
    Vector shift;
    Matrix added;
  };
  Transition transition(double time) const;

 private:
  /// The problem in the eigenvectors of a symmetric Jacobian.
  struct Modes {
    SymmetricEigen jacobian;
    Vector drift;
    Matrix covariance;
    Matrix noise;
  };

  Moments by_modes(double time, const Modes& modes) const;

  Moments start_;
  Vector drift_;  ///< at the starting mean
  Matrix jacobian_;
  Matrix noise_;  ///< twice the diffusion
  std::optional<Modes> modes_;
};

}  // namespace gaussgap
