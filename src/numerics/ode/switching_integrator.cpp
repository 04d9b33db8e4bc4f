#include "numerics/ode/switching_integrator.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

using StageWeights = std::array<double, 7>;

constexpr StageWeights stage_times{0, 1. / 5, 3. / 10, 4. / 5, 8. / 9, 1, 1};
constexpr std::array<StageWeights, 7> stage_weights{
    {{},
     {1. / 5},
     {3. / 40, 9. / 40},
     {44. / 45, -56. / 15, 32. / 9},
     {19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
     {9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
     {35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84}}};
constexpr StageWeights error_weights{71. / 57600,      0,         -71. / 16695, 71. / 1920,
                                     -17253. / 339200, 22. / 525, -1. / 40};
/// Of Shampine's correction to the cubic through the two ends of a step.
constexpr StageWeights bulge_weights{-12715105075. / 11282082432,  0,
                                     87487479700. / 32700410799,   -10690763975. / 1880347072,
                                     701980252875. / 199316789632, -1453857185. / 822651844,
                                     69997945. / 29380423};

/// sum = start + size * the weighted rates. `start` may be null.
void combine_rates(const double* start, double size, const StageWeights& weights,
                   const std::array<Vector, 7>& rates, Vector& sum) {
  const Index count = sum.size();
  for (Index i = 0; i < count; ++i) sum[i] = start != nullptr ? start[i] : 0;
  for (std::size_t j = 0; j < weights.size(); ++j) {
    if (weights[j] != 0) sum += size * weights[j] * rates[j];
  }
}

}  // namespace

void SwitchingIntegrator::begin(double time, const Vector& state, double end_time,
                                double longest_step) {
  step_begin_ = step_end_ = time;
  end_time_ = end_time;
  next_size_ = longest_step_ = longest_step;
  steps_ = stiff_steps_ = 0;
  knows_rate_ = false;
  begin_state_ = end_state_ = work_ = state;
  for (Vector& rate : rates_) rate.setZero(state.size());
  implicit_.reset();
}

const Vector& SwitchingIntegrator::advance_to(double time) {
  while (!implicit_ && step_end_ < std::min(time, end_time_)) step();
  if (implicit_) return work_ = implicit_->advance_to(time);
  if (time >= step_end_ || step_begin_ == step_end_) return end_state_;
  interpolate((time - step_begin_) / (step_end_ - step_begin_), work_);
  return work_;
}

void SwitchingIntegrator::interpolate(double share, Vector& state) const {
  const double rest = 1 - share;
  StageWeights weights{};
  for (int j = 0; j < stages; ++j) {
    weights[j] = share * share *
                 ((3 - 2 * share) * stage_weights.back()[j] + rest * rest * bulge_weights[j]);
  }
  weights.front() += share * rest * rest;
  weights.back() -= share * share * rest;
  combine_rates(begin_state_.data(), step_end_ - step_begin_, weights, rates_, state);
}

double SwitchingIntegrator::attempt(double size) {
  try {
    for (int i = 1; i < stages; ++i) {
      combine_rates(begin_state_.data(), size, stage_weights[i], rates_, end_state_);
      system_.rate(step_begin_ + stage_times[i] * size, end_state_, rates_[i]);
    }
  } catch (const ComputeError&) {
    return INFINITY;
  }
  combine_rates(nullptr, size, error_weights, rates_, work_);
  system_.in_tolerances(begin_state_, work_);
  return work_.allFinite() ? work_.cwiseAbs().maxCoeff() : INFINITY;
}

// Whatever explicit steps cannot do is left to the implicit ones, which also name the cause.
void SwitchingIntegrator::step() {
  constexpr int enough_stiff_steps = 12;
  constexpr Index most_explicit_steps = 200'000;
  if (stiff_steps_ >= enough_stiff_steps || ++steps_ > most_explicit_steps) return go_implicit();
  const double stop =
      system_.next_stop(step_end_, std::min(end_time_, step_end_ + 2 * longest_step_));
  step_begin_ = step_end_;
  begin_state_ = end_state_;
  system_.begin_step(begin_state_);
  rates_.front().swap(rates_.back());
  if (!knows_rate_) system_.rate(step_begin_, begin_state_, rates_.front());

  const double shortest = 1e-12 * std::max(std::abs(step_begin_), 1e-6 * (stop - step_begin_));
  for (double most_growth = 5;; most_growth = 1) {
    const double wanted = std::min(next_size_, longest_step_);
    step_end_ = 1.1 * wanted >= stop - step_begin_ ? stop : step_begin_ + wanted;
    const double size = step_end_ - step_begin_;
    const double error = attempt(size);
    const double share =
        error > 1 ? 1 : system_.trusted_share(step_begin_, size, [this](double at) {
          Vector state(begin_state_.size());
          interpolate(at, state);
          return state;
        });
    if (error <= 1 && step_end_ == end_time_ && share == 1) return;
    next_size_ = size * std::clamp(0.9 * std::pow(error, -0.2), 0.1, most_growth);
    if (error <= 1 && share == 1) {
      knows_rate_ = step_end_ < stop;  // the rate may jump at a stop
      return watch_stiffness(size);
    }
    if (share < 1) next_size_ = size * std::min(share, 0.9);
    if (next_size_ > shortest) continue;
    step_end_ = step_begin_;
    end_state_ = begin_state_;
    return go_implicit();
  }
}

// The last two stages share a time, so their difference shows the fastest rate of decay.
void SwitchingIntegrator::watch_stiffness(double size) {
  constexpr double near_stability_limit = 2.5;
  constexpr double cost_of_implicit = 400;  // of a whole solution, in explicit steps
  if (end_time_ - step_end_ < cost_of_implicit * size) return;
  combine_rates(begin_state_.data(), size, stage_weights[stages - 2], rates_, work_);
  const bool stiff = size * (rates_[stages - 1] - rates_[stages - 2]).norm() >=
                     near_stability_limit * (end_state_ - work_).norm();
  stiff_steps_ = std::max(stiff_steps_ + (stiff ? 2 : -1), 0);
}

void SwitchingIntegrator::go_implicit() {
  implicit_.emplace(system_, step_end_, end_state_, end_time_, longest_step_);
}

void SwitchingIntegrator::persist(State& state) {
  if (state.restoring() && !state.has("rate0")) go_implicit();
  if (implicit_) return implicit_->persist(state);
  state.keep("step_begin", step_begin_);
  state.keep("step_end", step_end_);
  state.keep("begin_state", begin_state_);
  state.keep("end_state", end_state_);
  for (int j = 0; j < stages; ++j) state.keep(fmt::format("rate{}", j), rates_[j]);
  state.hint("next_size", next_size_);
  state.hint("steps", steps_);
  state.hint("stiff_steps", stiff_steps_);
  state.hint("knows_rate", knows_rate_);
}

}  // namespace gaussgap
