#pragma once

#include <array>
#include <complex>

namespace gaussgap {

/// Radau IIA collocation on [0, 1]. The unknowns are the stages' increments over the starting
/// value, so every basis polynomial vanishes at 0.
struct RadauTableau {
  static constexpr int stages = 7;
  /// The real eigenvalue of `derivatives`, first, and one of each conjugate pair.
  static constexpr int modes = (stages + 1) / 2;
  using Weights = std::array<double, stages>;
  using ModeWeights = std::array<std::complex<double>, stages>;

  Weights nodes;                            ///< rising to 1
  std::array<Weights, stages> derivatives;  ///< of the basis, at each node
  std::array<std::complex<double>, modes> eigenvalues;
  std::array<ModeWeights, modes> to_mode;
  std::array<ModeWeights, modes> from_mode;  ///< take the real part

  /// The basis polynomials at `x`, and their derivatives.
  Weights values_at(double x) const;
  Weights derivatives_at(double x) const;

  static const RadauTableau& get();

 private:
  RadauTableau();

  Weights normalisers_;
};

}  // namespace gaussgap
