#pragma once

#include <optional>

#include "bounds/exact_start.hpp"
#include "bounds/free_energy.hpp"
#include "bounds/hypotheses.hpp"
#include "variational/lambert_flow.hpp"

namespace gaussgap {

/// The bounds along a flow that assume nothing of the curvature: those of the entropy, the tail
/// lemma and the free energy. Each is worked out only where an estimate says that it may help.
/// The dynamics and hypotheses must outlive it. Local to a rank.
class CurvatureFreeBounds {
 public:
  CurvatureFreeBounds(const LambertFlow& flow, const Hypotheses& hypotheses,
                      const ExactStart& exact);

  /// KL from the Gaussian to the exact flow at the start; infinite if it is not worth following.
  double first_entropy() const { return first_entropy_; }
  /// The least of `known` and these bounds, where the flow is at `law` with at most this entropy.
  double improve(double known, double time, const Gaussian& law, double entropy) const;

 private:
  const std::optional<TailLemma>& lemma() const;
  double improve_by_tails(double known, double time, const Gaussian& law, double entropy) const;

  const Dynamics& dynamics_;
  const Hypotheses& hypotheses_;
  double clock_offset_;
  double duration_;
  std::optional<StartSpread> spread_;
  double first_entropy_ = INFINITY;
  std::optional<FreeEnergyBound> energy_;
  mutable std::optional<std::optional<TailLemma>> lemma_;  ///< made on first use
};

}  // namespace gaussgap
