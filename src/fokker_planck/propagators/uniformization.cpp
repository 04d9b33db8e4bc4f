#include "fokker_planck/propagators/uniformization.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "fokker_planck/propagators/poisson.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// A new window costs about 50 products, so it should last several times as many.
constexpr double jumps_per_review = 300;
/// The tails decide KL and Fisher information, so a looser tolerance drops no more of them.
constexpr double loosest_dropping = 1e-9;

}  // namespace

Uniformization::Uniformization(const Grid& grid, const Communicator& ranks, ErrorBudget budget,
                               bool fixed_box)
    : window_(ranks),
      budget_(budget),
      fixed_box_(fixed_box),
      cells_(static_cast<double>(grid.size())),
      live_(grid) {}

void Uniformization::restart(RateSource source) {
  source_ = std::move(source);
  planned_ = false;
  flushed_ = true;
}

void Uniformization::flush(Field& mass) {
  if (!flushed_) window_.store(mass);
  flushed_ = true;
}

void Uniformization::persist(State& state, Field& mass) {
  state.hint("rate", rate_);
  state.hint("work", work_);
  state.hint("total", total_);
  state.hint("roughness", roughness_);
  state.hint("slack", slack_);
  state.hint("headroom", headroom_);
  state.hint("step_jumps", step_jumps_);
  state.hint("jumps", jumps_);
  state.hint("jumps_at_widening", jumps_at_widening_);
  state.hint("jumps_at_review", jumps_at_review_);
  state.hint("planned", planned_);
  if (planned_) state.keep("live", live_);
  if (!state.restoring()) return;
  flushed_ = true;
  if (!planned_) return;
  cover(mass);
  window_.uniformise(live_, rate_);
}

// The flow through a cell counts too, so that a run long enough to cross a barrier keeps its top.
Significance Uniformization::significance(double time) const {
  return {1e-9 * std::min(budget_.tolerance, loosest_dropping) / cells_, 1e-3 * time};
}

Outline Uniformization::outline(const Field& mass, double time) const {
  const Significance least = significance(time);
  return {mass, least.mass / (1 + rate_ * least.span), slack_};
}

void Uniformization::cover(const Field& mass) {
  window_.cover(fixed_box_ ? Outline(mass.grid()) : live_, source_, mass);
}

void Uniformization::plan(Field& mass, double time) {
  flush(mass);
  live_ = outline(mass, time);
  cover(mass);
  const double needed = headroom_ * window_.needed_rate(significance(time));
  rate_ = std::max(std::min(window_.largest_exit(live_), needed), 1e-300);
  work_ = window_.uniformise(live_, rate_);
  total_ = window_.audit().first;
  // A window that serves one short step is not worth measuring.
  if (!fixed_box_) roughness_ = window_.norm_after(sixth_difference);
  std::ranges::fill(mass.values(), 0.0);
  flushed_ = false;
  planned_ = true;
}

void Uniformization::widen(const Window::Leak& leak) {
  if (leak.outward >= leak.too_fast / 100) slack_ = std::min(2 * slack_, 64.0);
  if (leak.too_fast >= leak.outward / 100) headroom_ = std::min(headroom_ * headroom_, 1e300);
}

bool Uniformization::could_shrink(Field& mass, double time) {
  jumps_at_review_ = jumps_;
  if (jumps_ - jumps_at_widening_ > 3 * jumps_per_review) {
    slack_ = std::max(slack_ / 2, 1.0);
    headroom_ = std::max(std::sqrt(headroom_), 1.15);
  }
  flush(mass);
  const double rate = headroom_ * window_.needed_rate(significance(time));
  const double cost = std::min(rate / rate_, 1.0) * outline(mass, time).size();
  if (cost < 0.8 * live_.size()) return true;
  if (!fixed_box_) roughness_ = window_.norm_after(sixth_difference);
  return false;
}

double Uniformization::step(Field& mass, double age, double duration, double most_jumps) {
  if (planned_ && jumps_ - jumps_at_review_ >= jumps_per_review && could_shrink(mass, age)) {
    planned_ = false;
    step_jumps_ = std::max(step_jumps_ / 4, jumps_per_review);
  }
  for (int attempt = 0; attempt < 40; ++attempt) {
    if (!planned_) plan(mass, age);
    const double limit = std::min(step_jumps_, most_jumps);
    const double pieces = std::ceil(rate_ * duration / limit);
    const double length = pieces > 1e6 ? limit / rate_ : duration / std::max(pieces, 1.0);
    const double allowed = budget_.share(age, length) / 4;

    std::vector<double> weights = poisson_weights(rate_ * length, std::min(allowed / 4, 1e-11));
    fold_tail(weights, rate_ * length, roughness_, std::min(2 * allowed, 1e-11));
    for (double& weight : weights) weight /= total_;
    window_.apply(weights);
    const auto [total, leak] = window_.audit();
    const double loss_rate = leak.outward + leak.too_fast;
    const double rounding = 1e-15 + 3e-16 * static_cast<double>(weights.size());
    const double bearable = std::min(allowed, 1e-12);
    if (1 - total > bearable + rounding || loss_rate * length > bearable) {
      window_.undo();
      widen(leak);
      jumps_at_widening_ = jumps_;
      step_jumps_ = std::max(step_jumps_ / 2, 16.0);
      planned_ = false;
      continue;
    }

    total_ = total;
    flushed_ = false;
    jumps_ += rate_ * length;
    if (loss_rate * (age + length) > 1e-5 * std::min(budget_.tolerance, loosest_dropping)) {
      if (jumps_ - jumps_at_widening_ < 2 * jumps_per_review) widen(leak);
      jumps_at_widening_ = jumps_;
      planned_ = false;
    } else if (pieces > 1) {
      step_jumps_ = std::min(2 * step_jumps_, 4096.0);
    }
    return length;
  }
  throw ComputeError("the Fokker-Planck step at t = {:g} does not conserve mass", age);
}

}  // namespace gaussgap::fokker_planck
