#pragma once

#include "fokker_planck/propagators/exponentials.hpp"

namespace gaussgap::fokker_planck {

/// Steps by uniformization, and the count of their work.
class ExplicitSteps : public Propagator {
 public:
  /// Steps are kept short if they are `observed`, so that the flow passes no place unseen.
  ExplicitSteps(const Generator& generator, const Communicator& ranks, ErrorBudget budget,
                bool observed);

  double step(Field& mass, double age, double duration) override;
  void flush(Field& mass) override { exponentials_->flush(mass); }
  double effort() const override { return effort_; }
  void persist(State& state, Field& mass) override {
    state.keep("exponentials", *exponentials_, mass);
  }

 protected:
  /// Nanoseconds for a unit of time. A step makes more products than it expects jumps.
  double cost_rate(double duration) const;
  /// Counts the work of a step that `covered` so much time, and returns that.
  double counted(double covered);
  /// A flow that is not at rest long after diffusion could have crossed the grid will not be soon.
  void refuse_endless(double age, const Communicator& ranks) const;

  const Generator* generator_;
  ErrorBudget budget_;
  std::unique_ptr<Exponentials> exponentials_;
  double most_jumps_ = Exponentials::most_jumps_a_step;

 private:
  double jumps_to_mix_ = 2e4;
  double effort_ = 0;
};

}  // namespace gaussgap::fokker_planck
