#pragma once

#include <vector>

#include "target/cosh_growth.hpp"
#include "target/tail_lemma.hpp"

namespace gaussgap {

/// Bounds the chance that the exact flow leaves a ball at whose edge the drift pulls inwards, such
/// as one within a deep well. docs/theory/coupling.md has the proof. The dynamics must outlive it.
/// Local to a rank.
class ConfiningBalls {
 public:
  /// It needs a drift with a formula in a few dimensions, and a diffusion alike at all points.
  static bool apply_to(const Dynamics& dynamics);
  /// For balls about `center`, and times up to `horizon`.
  ConfiningBalls(const Dynamics& dynamics, const StartSpread& start, Vector center, double horizon);

  const Vector& center() const { return center_; }
  /// For the best ball whose radius is at most `reach`; 1 if there is none.
  double chance_of_exit(double time, double reach);

 private:
  /// Encloses the pull out to twice the radius so far.
  void add_shells();

  const Dynamics* dynamics_;
  Vector center_;
  double horizon_;
  double offset_;    ///< at least the start's mean distance from the centre
  double variance_;  ///< as in StartSpread
  double noise_;
  double sideways_;
  std::vector<Shell> shells_;
};

}  // namespace gaussgap
