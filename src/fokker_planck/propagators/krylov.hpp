#pragma once

#include <memory>

#include "fokker_planck/generator/rates.hpp"
#include "fokker_planck/propagators/propagator.hpp"

namespace gaussgap::fokker_planck {

/// Steps by SLEPc's MFN: on the assembled generator, or for shift-and-invert on its resolvent.
/// They are accurate in norm but not in the tails, where negative masses are set to zero.
/// Every call is collective.
class KrylovSteps final : public Propagator {
 public:
  KrylovSteps(const Generator& generator, PropagatorKind propagator, ErrorBudget budget,
              const Field& like);
  ~KrylovSteps() override;

  double step(Field& mass, double age, double duration) override;

 private:
  class Action;
  std::unique_ptr<Action> action_;
  bool signed_;  ///< whether masses may be negative
  ErrorBudget budget_;
  double longest_step_;
};

}  // namespace gaussgap::fokker_planck
