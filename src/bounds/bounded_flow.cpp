#include "bounds/bounded_flow.hpp"

#include <algorithm>
#include <cmath>

#include "bounds/step_cover.hpp"
#include "bounds/step_path.hpp"

namespace gaussgap {

BoundedFlow::BoundedFlow(LambertFlow flow, const Hypotheses& hypotheses, const ExactStart& exact)
    : flow_(std::move(flow)),
      hypotheses_(hypotheses),
      curvature_free_(flow_, hypotheses, exact),
      enclosed_(exact.enclosed) {
  BoundState& start = at_step_begin_;
  start.restarted = start.statistical = exact.distance;
  start.entropy = curvature_free_.first_entropy();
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
    BoundState at_end = curves_->at(step_length());
    if (!curves_->has_entropy()) at_end.entropy = INFINITY;
    flow_.step();
    at_step_begin_ = at_end;
    bound_last_step();
  }
}

void BoundedFlow::sample_panels() {
  panels_ = sample_last_step(flow_, hypotheses_);
  for (const ForcingPanel& panel : panels_) {
    sampled_ = sampled_ || panel.statistical;
    shortfall_ = std::max(shortfall_, panel.shortfall);
  }
}

void BoundedFlow::note_quadrature(const Expectations& field, const Gaussian& law) {
  sampled_ = sampled_ || field.statistical;
  shortfall_ = std::max(shortfall_, shortfall_of(field, law));
}

bool BoundedFlow::needs_forcing() const {
  const BoundState& now = at_step_begin_;
  if (flow_.is_exact()) return false;
  // Under a profile, a bound that has overflowed can restart from the moment bound.
  return std::isfinite(now.entropy) ||
         (hypotheses_.profile() && std::isfinite(std::min(now.statistical, now.second_moment)));
}

void BoundedFlow::bound_last_step() {
  panels_.clear();
  const double begin = flow_.options().clock_offset + flow_.step_begin();
  const bool forced = needs_forcing();
  std::optional<Hypotheses> stronger = hypotheses_.during(
      begin, begin + step_length(), flow_.options().clock_offset + flow_.duration());
  of_step_ = stronger ? std::make_shared<const Hypotheses>(std::move(*stronger)) : nullptr;
  const Hypotheses& hypotheses = of_step_ ? *of_step_ : hypotheses_;
  const GaussianPath path = forced ? last_step_path(flow_) : GaussianPath{};
  curves_.emplace(at_step_begin_, begin, step_length(), path, hypotheses);
  if (forced) {
    // A regression's estimates cost as much as its enclosures, and are no more accurate.
    const bool sketched = can_enclose_ && flow_.dynamics().regression() != nullptr;
    if (!sketched) sample_panels();
    const StepCurves unextended = *curves_;
    can_enclose_ =
        can_enclose_ && hypotheses_.encloser() != nullptr &&
        cover_by_enclosures(flow_, path, sketched ? sketch_last_step(flow_, hypotheses) : panels_,
                            hypotheses, *curves_);
    if (can_enclose_) return;
    curves_ = unextended;
    if (sketched) sample_panels();
  } else if (!flow_.is_exact() && !flow_.options().cubature) {
    const Gaussian law = flow_.at(flow_.step_end());
    note_quadrature(flow_.expectations(law, flow_.step_end(), false), law);
  }
  // The entropy bound alone is not worth the loss of a proof.
  if (!forced || !hypotheses_.profile()) {
    return curves_->extend(step_length(), {.misfit = flow_.is_exact() ? 0 : INFINITY});
  }
  cover_by_estimates(flow_, panels_, hypotheses, *curves_);
  // Sampled expectations serve only the statistical bound.
  enclosed_ = enclosed_ && std::ranges::all_of(panels_, &ForcingPanel::statistical);
}

Bounds BoundedFlow::bounds(double time, const Gaussian& law) const {
  const BoundState state =
      time == 0 ? at_step_begin_
                : curves_->at(std::clamp(time - flow_.step_begin(), 0.0, step_length()));
  const double moment =
      hypotheses_.moment_bound(state.second_moment, law.mean(), law.covariance().trace());
  const double upper =
      curvature_free_.improve(std::min(state.restarted, moment), time, law, state.entropy);
  return {state.gronwall, state.profile, state.stein,
          moment,         upper,         std::min(state.statistical, upper)};
}

double BoundedFlow::residual(double time, const Gaussian& law, double interval) {
  if (flow_.is_exact()) return 0;
  // A panel may be halved, and so cost three times its samples.
  if (panels_.empty() && step_length() > 3 * panel_degree * interval) sample_panels();
  if (panels_.empty()) {
    const Expectations field = flow_.expectations(law, time, true);
    note_quadrature(field, law);
    return std::sqrt(field.residual_squares.sum());
  }
  const ForcingPanel& panel = covering_panel(panels_, time);
  return panel.residual(std::clamp(time - panel.begin, 0.0, panel.length));
}

void BoundedFlow::persist(State& state) {
  state.keep("flow", flow_);
  state.keep("gronwall", at_step_begin_.gronwall);
  state.keep("profile", at_step_begin_.profile);
  state.keep("stein", at_step_begin_.stein);
  state.keep("second_moment", at_step_begin_.second_moment);
  state.keep("restarted", at_step_begin_.restarted);
  state.keep("statistical", at_step_begin_.statistical);
  if (state.restoring()) at_step_begin_.entropy = INFINITY;  // Older work did not follow it.
  state.hint("entropy", at_step_begin_.entropy);
  state.keep("shortfall", shortfall_);
  state.keep("sampled", sampled_);
  state.keep("enclosed", enclosed_);
  state.hint("can_enclose", can_enclose_);
  if (state.restoring()) bound_last_step();
}

}  // namespace gaussgap
