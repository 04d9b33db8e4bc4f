#pragma once

#include "particles/cloud.hpp"
#include "particles/noise.hpp"

namespace gaussgap {

/// The unadjusted Langevin algorithm, which for a general drift is the Euler-Maruyama scheme. Its
/// particles are the same, bit for bit, on any number of ranks. The dynamics must outlive it.
class Ula {
 public:
  Ula(const Dynamics& dynamics, Cloud start, const ParticleOptions& options);

  /// Collective. Throws ComputeError, with the time, at an unstable step or a lost particle.
  void advance_to(Index steps);
  const Cloud& cloud() const { return cloud_; }
  void persist(State& state);

 private:
  class EarliestFault;

  void check_stability() const;
  void advance_block(Index row, Index count, Index steps, EarliestFault& fault);

  const Dynamics* dynamics_;
  ParticleOptions options_;
  Noise noise_;
  Cloud cloud_;
  Index steps_ = 0;
};

/// The bound on W2 from ULA's law to the target, for alpha <= hess V <= smoothness with alpha > 0.
struct UlaBound {
  double alpha;
  double smoothness;
  double beta;
  Index dimension;
  double start_distance;  ///< at least W2 from the start to the target

  /// Infinite unless step <= 1 / smoothness.
  double after(double steps, double step) const;
  /// A step, and a number of steps no longer than it, after which the bound is at most `accuracy`.
  double step_for(double accuracy) const;
  double steps_for(double accuracy, double step) const;
};

}  // namespace gaussgap
