#include "bounds/bounded_flow.hpp"

#include <algorithm>
#include <cmath>

#include "bounds/step_cover.hpp"

namespace gaussgap {

BoundedFlow::BoundedFlow(LambertFlow flow, const Hypotheses& hypotheses, const ExactStart& exact)
    : flow_(std::move(flow)), hypotheses_(hypotheses), enclosed_(exact.enclosed) {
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

double BoundedFlow::step_length() const { return flow_.step_end() - flow_.step_begin(); }

void BoundedFlow::reach(double time) {
  while (flow_.step_end() < std::min(time, flow_.duration())) {
    const BoundState at_end = curves_->at(step_length());
    flow_.step();
    at_step_begin_ = at_end;
    bound_last_step();
  }
}

void BoundedFlow::bound_last_step() {
  panels_ = sample_last_step(flow_, hypotheses_);
  for (const ForcingPanel& panel : panels_) {
    sampled_ = sampled_ || panel.statistical;
    shortfall_ = std::max(shortfall_, panel.shortfall);
  }
  // An exact flow has no forcing, and the moment bound needs no integrals.
  if (flow_.is_exact() || !hypotheses_.profile()) {
    curves_.emplace(at_step_begin_, step_length(), GaussianPath{}, hypotheses_);
    curves_->extend(step_length(), {.misfit = flow_.is_exact() ? 0 : INFINITY});
    return;
  }
  const GaussianPath path = last_step_path(flow_);
  curves_.emplace(at_step_begin_, step_length(), path, hypotheses_);
  const StepCurves unextended = *curves_;
  can_enclose_ = can_enclose_ && hypotheses_.encloser() != nullptr &&
                 cover_by_enclosures(flow_, path, panels_, hypotheses_, *curves_);
  if (can_enclose_) return;
  curves_ = unextended;
  cover_by_estimates(flow_, panels_, hypotheses_, *curves_);
  // Sampled expectations serve only the statistical bound.
  enclosed_ = enclosed_ && std::ranges::all_of(panels_, &ForcingPanel::statistical);
}

Bounds BoundedFlow::bounds(double time, const Gaussian& law) const {
  const BoundState state =
      time == 0 ? at_step_begin_
                : curves_->at(std::clamp(time - flow_.step_begin(), 0.0, step_length()));
  const double moment =
      hypotheses_.moment_bound(state.second_moment, law.mean(), law.covariance().trace());
  const ForcingPanel& panel = covering_panel(panels_, time);
  return {state.gronwall,
          state.profile,
          state.stein,
          moment,
          std::min(state.restarted, moment),
          std::min(state.statistical, moment),
          panel.residual(std::clamp(time - panel.begin, 0.0, panel.length))};
}

void BoundedFlow::persist(State& state) {
  state.keep("flow", flow_);
  state.keep("gronwall", at_step_begin_.gronwall);
  state.keep("profile", at_step_begin_.profile);
  state.keep("stein", at_step_begin_.stein);
  state.keep("second_moment", at_step_begin_.second_moment);
  state.keep("restarted", at_step_begin_.restarted);
  state.keep("statistical", at_step_begin_.statistical);
  state.keep("shortfall", shortfall_);
  state.keep("sampled", sampled_);
  state.keep("enclosed", enclosed_);
  state.hint("can_enclose", can_enclose_);
  if (state.restoring()) bound_last_step();
}

}  // namespace gaussgap
