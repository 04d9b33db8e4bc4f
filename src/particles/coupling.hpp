#pragma once

#include <optional>
#include <string>

#include "particles/cloud.hpp"
#include "particles/noise.hpp"
#include "particles/unsampled_regions.hpp"
#include "target/additive_noise.hpp"
#include "target/confining_balls.hpp"
#include "target/tail_lemma.hpp"
#include "target/time_features.hpp"
#include "variational/lambert_flow.hpp"

namespace gaussgap {

struct CouplingOptions {
  Index particles = 0;
  std::uint64_t seed = 0;
  double end = 0;
  double longest_step = INFINITY;
  double confidence = 0.99;
  LambertOptions flow;
};

/// Statistical bounds on W2 between the Gaussian flow and the exact one, at one time.
struct CouplingBounds {
  double upper = 0;      ///< with the margins for sampling and for the step
  double lower = 0;      ///< likewise
  double distance = 0;   ///< the pairs' root mean square distance, with no margin
  double step_bias = 0;  ///< how far either bound's statistic moves when the steps are doubled
  /// A place that too few paths reach, for which `upper` allows; empty if there is none.
  std::string unsampled = {};
};

/// Pairs of paths under one Brownian motion: X follows the dynamics, and Y the linear equation
/// whose law is the Gaussian flow. Each pair is simulated twice, with some steps and with their
/// halves. The diffusion must not depend on position, and the dynamics must outlive this. All is
/// collective.
class Coupling {
 public:
  struct ExactStart {
    /// Turns draws of the Gaussian flow's start, one a row, into draws of the exact flow's.
    std::function<void(Cloud&)> map;
    StartSpread spread;
  };

  Coupling(const Dynamics& dynamics, const Gaussian& start, const ExactStart& exact_start,
           const CouplingOptions& options, const Communicator& ranks);

  /// Throws ComputeError, with the time, if no step keeps the particles finite.
  void advance_to(double time);
  CouplingBounds bounds();
  Index steps() const { return steps_; }
  void persist(State& state);

 private:
  struct Pairs {
    Cloud exact;
    Cloud gaussian;
  };
  struct AffineDrift;
  struct Stiffness;
  struct StepPlan;

  AffineDrift gaussian_drift(double time, const TimeFeatures::Stretch& stretch) const;
  /// Returns whether the step was short enough to keep, and sets the next step's size either way.
  bool try_step(double step, const TimeFeatures::Stretch& stretch);
  void step_block(Index row, Index count, const StepPlan& plan, Stiffness& stiffness);
  /// At least the root of the integral of |X - Y|^2 over any event of this probability.
  double cost_of_event(double probability);
  /// At least the chance that a path has reached this place, or any other that is unsampled.
  double chance_of_escape(const Vector& place);
  void require_progress() const;

  const Dynamics* dynamics_;
  CouplingOptions options_;
  AdditiveNoise diffusion_;
  Noise noise_;
  LambertFlow flow_;
  TimeFeatures features_;
  UnsampledRegions unsampled_;
  StartSpread start_spread_;
  std::optional<std::optional<TailLemma>> tail_;  ///< made when first needed
  std::optional<ConfiningBalls> balls_;           ///< likewise
  Pairs fine_;
  Pairs coarse_;
  Pairs next_fine_;
  Pairs next_coarse_;
  double time_ = 0;
  double next_step_;
  Index steps_ = 0;
};

/// The start `to`, reached from `from` by the map of W2's optimal coupling.
Coupling::ExactStart optimally_coupled(const Gaussian& from, const Gaussian& to);

}  // namespace gaussgap
