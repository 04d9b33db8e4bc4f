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

}  // namespace gaussgap
