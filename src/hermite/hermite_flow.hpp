#pragma once

#include <memory>
#include <vector>

#include "hermite/convergence.hpp"

namespace gaussgap::hermite {

/// The least degree that leaves enough lower ones to be compared with.
inline constexpr int least_top_degree = 6;

/// The highest even degree that takes under about a minute on a mild problem, or 0 if that is below
/// least_top_degree.
int affordable_degree(const RidgeSum& ridges, Index dimension);
/// The memory of a HermiteFlow on each rank.
double flow_bytes(Index dimension, int degree);

/// The exact flow by expansions of all even degrees up to one. Collective; the ridges must outlive
/// it.
class HermiteFlow {
 public:
  HermiteFlow(const RidgeSum& ridges, double beta, const Gaussian& start, int top_degree,
              double end_time, const Communicator& ranks);

  struct Estimate {
    Moments gaussian;  ///< of the Gaussian flow
    ChosenMoments exact;
    ChosenDistance distance;  ///< W2 between the two flows
  };
  /// Times must not fall. Throws ComputeError if the expansions do not converge.
  Estimate advance_to(double time);
  void persist(State& state);

 private:
  Outcome outcome_of(const Expansion& expansion) const;

  const RidgeSum& ridges_;
  double beta_;
  Communicator ranks_;
  MultiIndices indices_;
  std::vector<std::unique_ptr<GalerkinFlow>> flows_;  ///< of the degrees 4, 6, ... that have held
};

}  // namespace gaussgap::hermite
