#pragma once

#include <optional>

#include "target/dynamics.hpp"

namespace gaussgap {

/// Bounds how far the exact flow of a potential moves from its Gaussian start, by the free energy
/// that it can lose. It needs only a formula that is bounded below. The dynamics must outlive it.
/// Local to a rank.
class FreeEnergyBound {
 public:
  /// None without such a formula.
  static std::optional<FreeEnergyBound> of(const Dynamics& dynamics, const Gaussian& start);

  /// The lesser of `known` and a bound on W2 between the exact flow at `time` and `law`. It spares
  /// itself the proofs where an estimate shows that they would not help.
  double improve(double known, double time, const Gaussian& law) const;

 private:
  FreeEnergyBound(const Dynamics& dynamics, const Gaussian& start);

  /// The W2 that the flow can travel in this time, if the mean of V can fall by `drop`.
  double travel(double time, double drop) const;
  /// The lesser of `known` and a bound on the W2 that the flow has travelled.
  double shorten(double known, double time) const;

  const Dynamics* dynamics_;
  Gaussian start_;
  double narrowness_;  ///< the root of the trace of the start's precision
  // Found on first use.
  mutable std::optional<double> entropy_, least_value_, drop_;
  mutable double rough_drop_ = 0;
};

}  // namespace gaussgap
