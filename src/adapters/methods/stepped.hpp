#pragma once

#include "experiment/stepping.hpp"

namespace gaussgap {

/// A method that takes steps of a fixed size, on a target with a potential.
class SteppedMethod : public Method {
 public:
  SteppedMethod(const Table& table, const Problem& problem, const Group& top, const char* name,
                Scheme scheme)
      : problem_(problem), output_(top.group(name)), name_(name) {
    problem.potential_for(table);
    step_ = read_step(table, problem, scheme, *problem.start);
  }

  std::optional<double> step() const override { return step_; }

  Footprint footprint() const override {
    return {
        60 * moment_bytes(problem_) * problem_.ranks.size(),
        (moment_bytes(problem_) + 16) * static_cast<double>(problem_.schedule.records().count()),
        fmt::format("{} steps", steps_until(problem_.schedule.end(), step_))};
  }

  void advance(double time) override {
    for (const Index due = steps_until(time, step_); steps_ < due; ++steps_) {
      try {
        take_step();
      } catch (const ComputeError& error) {
        throw ComputeError("[{}]: at t = {:g} {}", name_, static_cast<double>(steps_) * step_,
                           error.what());
      }
    }
  }

  void persist(State& state) override { state.keep("steps", steps_); }

 protected:
  virtual void take_step() = 0;

  const Problem& problem_;
  Group output_;
  double step_ = 0;

 private:
  const char* name_;
  Index steps_ = 0;
};

}  // namespace gaussgap
