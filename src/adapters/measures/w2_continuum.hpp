#pragma once

#include <vector>

#include "adapters/methods/fokker_planck.hpp"
#include "comparison/queue.hpp"

namespace gaussgap::w2 {

/// How far in W2 a Gaussian flow that is followed to this tolerance may be from the true one.
double gaussian_error(const Gaussian& gaussian, double tolerance);

/// Turns the Fokker-Planck flow on an open box into tasks that estimate distances on R^d. It
/// takes two coarser grids from the flow's ladder. Every call is collective.
class Continuum {
 public:
  /// At time 0. `gaussian_tolerance` is the Gaussian flow's, in standard deviations.
  Continuum(const Problem& problem, FokkerPlanckMethod& flow, double gaussian_tolerance);

  /// For `queue`. The row is the distance from `gaussian` to the flow, and its error.
  Queue::Task to_flow(const Gaussian& gaussian, double time, const Queue& queue) const;
  void persist(State& state);

 private:
  /// What is left at `time` of the error of placing the start on the grid, which is too erratic in
  /// the spacing to extrapolate.
  double start_error(double time) const;

  const Problem& problem_;
  FokkerPlanckMethod& flow_;
  double gaussian_tolerance_;
  fokker_planck::GridLadder& ladder_;
  std::vector<int> notches_;  ///< of its coarser grids
  bool smooth_start_;
  double start_sampling_error_ = 0;
};

}  // namespace gaussgap::w2
