#pragma once

#include <array>

#include "particles/cloud.hpp"
#include "particles/noise.hpp"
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
};

/// Pairs of paths under one Brownian motion: X follows the dynamics, and Y the linear equation
/// whose law is the Gaussian flow. Each pair is simulated twice, with some steps and with their
/// halves. The diffusion must be constant, and the dynamics must outlive this. All is collective.
class Coupling {
 public:
  /// Turns draws of the Gaussian flow's start, one a row, into draws of the exact flow's.
  using StartMap = std::function<void(Cloud&)>;

  Coupling(const Dynamics& dynamics, const Gaussian& start, const StartMap& to_exact_start,
           const CouplingOptions& options, const Communicator& ranks);

  /// Throws ComputeError, with the time, if no step keeps the particles finite.
  void advance_to(double time);
  CouplingBounds bounds() const;
  Index steps() const { return steps_; }
  void persist(State& state);

 private:
  struct Pairs {
    Cloud exact;
    Cloud gaussian;
  };
  struct AffineDrift;
  struct Stiffness;

  AffineDrift gaussian_drift(double time) const;
  /// Returns whether the step was short enough to keep, and sets the next step's size either way.
  bool try_step(double step);
  void step_block(Index row, Index count, double step, const std::array<AffineDrift, 3>& drifts,
                  Stiffness& stiffness);
  void require_progress() const;

  const Dynamics* dynamics_;
  CouplingOptions options_;
  Noise noise_;
  LambertFlow flow_;
  Pairs fine_;
  Pairs coarse_;
  Pairs next_fine_;
  Pairs next_coarse_;
  double time_ = 0;
  double next_step_;
  Index steps_ = 0;
};

/// The map of W2's optimal coupling from one Gaussian to another.
Coupling::StartMap optimal_map(const Gaussian& from, const Gaussian& to);

}  // namespace gaussgap
