#pragma once

#include <deque>

#include "fokker_planck/propagators/explicit.hpp"
#include "target/time_features.hpp"

namespace gaussgap::fokker_planck {

/// Steps for rates that depend on time: a commutator-free Magnus method of order four, whose two
/// exponentials are of generators and so keep masses non-negative. Each step is checked against
/// two of half its length. Every call is collective.
class MagnusSteps final : public ExplicitSteps {
 public:
  MagnusSteps(const Generator& generator, const Communicator& ranks, ErrorBudget budget,
              bool observed);

  double step(Field& mass, double time, double duration) override;
  void persist(State& state, Field& mass) override;

 private:
  using Nodes = std::array<double, 3>;

  void plain_step(Field& mass, Nodes times, const TimeFeatures::Stretch& stretch);
  void blend(const Nodes& times, const Nodes& weights, Rates& rates);
  const Rates& rates_at(double time, const Rates& like);

  TimeFeatures features_;
  std::deque<std::pair<double, Rates>> cache_;  ///< the latest used is last
  double wanted_length_;
  bool varied_ = false;  ///< whether this rank's rates have differed between the nodes of a step
};

}  // namespace gaussgap::fokker_planck
