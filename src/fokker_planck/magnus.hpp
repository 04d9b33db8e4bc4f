#pragma once

#include <deque>

#include "fokker_planck/uniformization.hpp"
#include "target/time_features.hpp"

namespace gaussgap::fokker_planck {

/// Steps for rates that depend on time: a commutator-free Magnus method of order four, whose two
/// exponentials are of generators and so keep masses non-negative. Each step is checked against
/// two of half its length. Every call is collective.
class MagnusSteps {
 public:
  MagnusSteps(const Generator& generator, const Communicator& ranks, ErrorBudget budget);

  /// Advances the masses at `time` by at most `duration`, and returns the time covered.
  double step(Field& mass, double time, double duration);
  const Uniformization& exponentials() const { return exponentials_; }
  void persist(State& state, Field& mass);

 private:
  using Nodes = std::array<double, 3>;

  void plain_step(Field& mass, Nodes times, const TimeFeatures::Stretch& stretch);
  void blend(const Nodes& times, const Nodes& weights, Rates& rates);
  const Rates& rates_at(double time, const Patch& patch);

  const Generator* generator_;
  ErrorBudget budget_;
  TimeFeatures features_;
  Uniformization exponentials_;
  std::deque<std::pair<double, Rates>> cache_;  ///< the latest used is last
  double wanted_length_;
  bool varied_ = false;  ///< whether this rank's rates have differed between the nodes of a step
};

}  // namespace gaussgap::fokker_planck
