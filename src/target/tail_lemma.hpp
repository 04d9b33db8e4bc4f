#pragma once

#include <optional>

#include "target/dynamics.hpp"

namespace gaussgap {

/// What the lemma needs of a start X: for every c and theta >= 0, the mean of exp(theta |X - c|) is
/// at most exp(theta (|mean - c| + radius) + theta^2 variance / 2).
struct StartSpread {
  Vector mean;
  double radius = 0;
  double variance = 0;

  static StartSpread of(const Gaussian& law);
  static StartSpread of_box(const Vector& lower, const Vector& upper);
};

/// Bounds how far from the centre c of the moment profile any small part of the exact flow can be,
/// by the mean of cosh(theta |X - c|). docs/coupling.md has the proof. All rounding is outward.
class TailLemma {
 public:
  /// None without a moment profile and a constant diffusion. It holds at all times, and is tuned
  /// for those up to `horizon`.
  static std::optional<TailLemma> of(const Dynamics& dynamics, const StartSpread& start,
                                     double horizon);

  const Vector& center() const { return center_; }
  /// An F for which |x - c|^2 integrates to at most mass F^2 over any part of the law at `time`
  /// that has at most this mass. Infinite if the profile allows tails heavier than exponential.
  double radius(double time, double mass) const;
  /// At least the W2 from the law p at `time` to any law r with KL(r | p) <= `entropy`, this mean
  /// and at most this total variance. r must be the image of a law at least as log-concave as
  /// N(0, I) under a map whose squared Lipschitz constant is at most `stretch`.
  double distance(double time, double entropy, double stretch, const Vector& mean,
                  double variance) const;

 private:
  TailLemma(Vector center, Matrix choices)
      : center_(std::move(center)), choices_(std::move(choices)) {}

  Vector center_;
  Matrix choices_;  ///< valid constants, one set a row: theta, lambda, log B and log N(0)
};

}  // namespace gaussgap
