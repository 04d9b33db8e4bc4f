#pragma once

#include "bounds/hypotheses.hpp"
#include "bracket/map_path.hpp"
#include "bracket/subproblem.hpp"
#include "gaussian/whitened.hpp"
#include "target/tail_lemma.hpp"

namespace gaussgap::bracket {

/// At least W2 between the standard normal law and its part in the ball, and at least the root of
/// twice their relative entropy.
double cutoff_distance(int dimension);

/// At least u after `elapsed` of u' = e + noise / u - phi(u^2) / u, with e bounded by `defect`.
double contracted(const Hypotheses& hypotheses, double distance, double elapsed,
                  const StepDefect& defect, double noise = 0);

/// Bounds on how far the path's law is from the exact flow.
struct PathError {
  double distance = INFINITY;  ///< in W2, by contraction
  double entropy = INFINITY;   ///< K
};

/// What is known of the map at one time, beside a Gaussian.
struct MapComparison {
  /// Holds W2 between the path's law and that of reference.mean + reference.factor z, cut off.
  Interval distance;
  FactoredGaussian reference;
  double reference_error = 0;  ///< at least W2 from that, not cut off, to the Gaussian
  double lipschitz = INFINITY;
  double reach = INFINITY;  ///< at least |T - reference.mean|
};

/// Turns bounds on the defect into a bracket. Local to a rank.
class ErrorBounds {
 public:
  explicit ErrorBounds(const Subproblem& problem);

  /// Whether the problem allows any bound, and whether its constants allow an upper one.
  bool possible() const { return hypotheses_.profile() || by_entropy_; }
  bool from_above() const { return hypotheses_.profile() || lemma_.has_value(); }
  /// Of a path whose first map is its origin plus frame slope z. The slope must be symmetric or
  /// lower triangular.
  PathError at_start(const Matrix& frame, const Matrix& slope) const;
  /// After part or all of a step with this defect.
  PathError after(const PathError& before, double elapsed, const StepDefect& defect) const;
  /// Holds W2 between the Gaussian and the exact flow.
  Interval bracket(double time, const PathError& error, const MapComparison& map) const;

 private:
  const Subproblem& problem_;
  Hypotheses hypotheses_;
  double least_diffusion_;
  bool by_entropy_;
  std::optional<TailLemma> lemma_;
};

}  // namespace gaussgap::bracket
