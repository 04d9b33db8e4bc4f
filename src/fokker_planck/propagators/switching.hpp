#pragma once

#include "fokker_planck/propagators/explicit.hpp"
#include "fokker_planck/propagators/implicit.hpp"

namespace gaussgap::fokker_planck {

/// Takes each step explicitly or implicitly, whichever is expected to cost less.
class SwitchingSteps final : public ExplicitSteps {
 public:
  /// The memory, on all ranks, must hold a Resolvent.
  SwitchingSteps(const Generator& generator, const Communicator& ranks, ErrorBudget budget,
                 bool observed, double memory_bytes)
      : ExplicitSteps(generator, ranks, budget, observed),
        implicit_(generator, budget, memory_bytes) {}

  double step(Field& mass, double age, double duration) override {
    if (age == 0 || !(implicit_.cost_rate(age) <= cost_rate(duration))) {
      return counted(exponentials_->step(mass, age, duration, most_jumps_));
    }
    flush(mass);
    exponentials_->restart(generator_->source());
    return implicit_.step(mass, age, duration);
  }
  double effort() const override { return ExplicitSteps::effort() + implicit_.effort(); }
  void persist(State& state, Field& mass) override {
    ExplicitSteps::persist(state, mass);
    state.keep("implicit", implicit_, mass);
  }

 private:
  ImplicitSteps implicit_;
};

}  // namespace gaussgap::fokker_planck
