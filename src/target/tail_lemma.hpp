#pragma once

#include <optional>
#include <vector>

#include "target/dynamics.hpp"

namespace gaussgap {

/// What the lemma needs of a start: it is a mixture of Gaussians N(m, Sigma), which may be points,
/// that each have |m - mean| + sqrt(tr Sigma) <= radius and Sigma <= variance I.
struct StartSpread {
  Vector mean;
  double radius = 0;
  double variance = 0;

  static StartSpread of(const Gaussian& law);
  static StartSpread of_box(const Vector& lower, const Vector& upper);
};

/// Bounds how far from a centre c any small part of the exact flow can be, by the mean of
/// cosh(theta y), where y >= |X - c|. docs/theory/bounds.md has the proof. All rounding is outward.
class TailLemma {
 public:
  /// With k(f) = f - 1 - log f, f - 2 is at most this times k(f), and so is f log f - f + 1 up
  /// to 2.
  static constexpr double mass_per_entropy = 1.26;

  /// None without a moment profile or a weighted pull, or if the diffusion depends on position. It
  /// is tuned for times up to `horizon`, and holds beyond that if the dynamics are constant. Its
  /// time 0 is their `clock_offset`.
  static std::optional<TailLemma> of(const Dynamics& dynamics, const StartSpread& start,
                                     double horizon, double clock_offset = 0);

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
  TailLemma(Vector center, Matrix choices);

  /// The choices that may give the least radius.
  std::vector<Index> contenders(double time, double mass) const;

  Vector center_;
  Matrix choices_;  ///< valid constants, one set a row: theta, lambda, log(B - lambda), log n(0)
  Eigen::ArrayXd log_rates_;  ///< log |lambda|
};

}  // namespace gaussgap
