#include "bounds/bounded_flow.hpp"

#include <algorithm>
#include <cmath>

namespace gaussgap {

BoundedFlow::BoundedFlow(LambertFlow flow, const Hypotheses& hypotheses, const ExactStart& exact)
    : flow_(std::move(flow)), hypotheses_(hypotheses) {
  BoundState& start = at_step_begin_;
  start.restarted = start.statistical = exact.distance;
  if (hypotheses.gronwall()) start.gronwall = exact.distance;
  if (hypotheses.profile()) start.profile = exact.distance;
  if (hypotheses.stein()) start.stein = exact.distance;
  if (hypotheses.moment()) {
    const double own = hypotheses.second_moment(flow_.at(0).moments());
    start.second_moment = exact.moments ? hypotheses.second_moment(*exact.moments)
                                        : std::pow(std::sqrt(own) + exact.distance, 2);
  }
  flow_.step();
  bound_last_step();
}

void BoundedFlow::reach(double time) {
  while (flow_.step_end() < std::min(time, flow_.duration())) {
    const BoundState at_end = panels_.back().at(panels_.back().panel().length);
    flow_.step();
    at_step_begin_ = at_end;
    bound_last_step();
  }
}

void BoundedFlow::bound_last_step() {
  panels_.clear();
  BoundState state = at_step_begin_;
  for (ForcingPanel& panel : sample_last_step(flow_, hypotheses_)) {
    sampled_ = sampled_ || panel.statistical;
    shortfall_ = std::max(shortfall_, panel.shortfall);
    const double length = panel.length;
    state = panels_.emplace_back(std::move(panel), state, flow_, hypotheses_).at(length);
  }
}

Bounds BoundedFlow::bounds(double time, const Gaussian& law) const {
  const PanelBounds& covering = *std::partition_point(
      panels_.begin(), panels_.end() - 1,
      [&](const PanelBounds& other) { return other.panel().begin + other.panel().length < time; });
  const ForcingPanel& panel = covering.panel();
  const double elapsed = std::clamp(time - panel.begin, 0.0, panel.length);
  const BoundState state = time == 0 ? at_step_begin_ : covering.at(elapsed);

  // Each is also the one before it with a weaker choice, which matters only beside their errors.
  const double profile = std::min(state.profile, state.gronwall);
  const double stein = hypotheses_.stein() ? std::min(state.stein, profile) : INFINITY;
  const double moment = hypotheses_.moment_bound(state.second_moment, law.moments());
  const double upper = std::min({profile, stein, moment, state.restarted});
  return {state.gronwall,         profile, stein, moment, upper, std::min(upper, state.statistical),
          panel.residual(elapsed)};
}

void BoundedFlow::persist(State& state) {
  flow_.persist(state);
  BoundState& begin = at_step_begin_;
  for (double* value : {&begin.gronwall, &begin.profile, &begin.stein, &begin.second_moment,
                        &begin.restarted, &begin.statistical, &shortfall_}) {
    state.keep(*value);
  }
  state.keep(sampled_);
  if (state.restoring()) bound_last_step();
}

}  // namespace gaussgap
