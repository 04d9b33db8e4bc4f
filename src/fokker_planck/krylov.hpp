#pragma once

#include <memory>

#include "fokker_planck/uniformization.hpp"

namespace gaussgap::fokker_planck {

/// Steps by SLEPc's MFN: on the assembled generator, or for shift-and-invert on its resolvent.
/// They are accurate in norm but not in the tails, where negative masses are set to zero.
/// Every call is collective.
class KrylovSteps {
 public:
  KrylovSteps(const Generator& generator, Propagator propagator, ErrorBudget budget,
              const Field& like);
  ~KrylovSteps();

  /// Advances masses of some `age` by at most `duration`, and returns the time covered.
  double step(Field& mass, double age, double duration);

 private:
  class Action;
  std::unique_ptr<Action> action_;
  ErrorBudget budget_;
  double longest_step_;
};

}  // namespace gaussgap::fokker_planck
