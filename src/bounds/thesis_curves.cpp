#include "bounds/thesis_curves.hpp"

#include <algorithm>
#include <cmath>

#include "expectations/estimated/expectations.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"

namespace gaussgap::thesis {
namespace {

/// The thesis adds this to its denominators.
constexpr double guard = 1e-15;
/// Of the second-order step; the third-order one is taken.
constexpr double step_tolerance = 3e-4;
/// Stands for an infinite rate, as the Fisher information of a density with a jump gives.
constexpr double huge_rate = 1e100;

}  // namespace

double Ingredients::c1() const {
  return std::sqrt(fisher_to_target * fisher_to_gaussian) / (std::max(0.0, kl_to_gaussian) + guard);
}

double Ingredients::c2() const { return std::sqrt(fisher_to_target) / (gelbrich + guard); }

double printed_velocity_gap(const Dynamics& dynamics, const Gaussian& law) {
  const Index dimension = law.dimension();
  const Expectations field = cubature_expectations(dynamics, law);
  const Matrix factor = smooth_factor(law);
  const Matrix points = place_nodes(cubature_rule(dimension).nodes, law.mean(), factor);
  Matrix gradients(points.rows(), dimension);
  dynamics.potential()->gradient(points, gradients);
  gradients.rowwise() -= field.mean.transpose();
  const Matrix shifted = symmetric_part(field.slope) - 3 * law.precision();
  return std::sqrt((shifted * factor).squaredNorm() +
                   gradients.squaredNorm() / static_cast<double>(points.rows()));
}

Curves::Sample Curves::sample_of(double time, const Ingredients& ingredients) {
  return {time,
          {ingredients.velocity, ingredients.velocity, ingredients.velocity_gap},
          {std::fmin(ingredients.c1(), huge_rate), std::fmin(ingredients.c2(), huge_rate),
           2 * ingredients.alpha}};
}

Curves::Curves(double distance, const Ingredients& ingredients, double scale, double first_step)
    : scale_(scale), step_(first_step) {
  values_.fill(distance);
  history_.fill(sample_of(0, ingredients));
}

double Curves::stepped(std::size_t curve, const Sample& next, bool bent) const {
  const Sample& earlier = history_[0];
  const Sample& last = history_[1];
  const double length = next.time - last.time;
  const auto between = [&](std::array<double, 3> Sample::*member, double elapsed) {
    const double from = (last.*member)[curve];
    const double to = (next.*member)[curve];
    const double slope = (to - from) / length;
    const double line = from + slope * elapsed;
    if (!bent) return line;
    const double earlier_slope = (from - (earlier.*member)[curve]) / (last.time - earlier.time);
    const double bend =
        (slope - earlier_slope) / (next.time - earlier.time) * elapsed * (elapsed - length);
    // A spike in the earlier sample must not change the sign.
    return line + std::clamp(bend, -std::abs(line) / 4, std::abs(line) / 4);
  };

  // Each part is exact for constant coefficients, however stiff.
  constexpr int parts = 64;
  const double part = length / parts;
  double value = values_[curve];
  for (int k = 0; k < parts; ++k) {
    const double middle = (k + 0.5) * part;
    const double decay = between(&Sample::rates, middle) * part;
    const double gain = decay == 0 ? 1 : -std::expm1(-decay) / decay;
    value = (value > 0 ? value * std::exp(-decay) : 0) +
            between(&Sample::sources, middle) * part * gain;
  }
  return value;
}

void Curves::advance(double time, const Ingredients& ingredients) {
  const Sample next = sample_of(time, ingredients);
  const double length = time - history_[1].time;
  // The rates at time 0 may be 0/0 or infinite, so the first step takes those at its end.
  if (history_[1].time == 0) history_[1].rates = next.rates;
  const bool bent = history_[0].time > 0;
  double error = 0;
  for (std::size_t curve = 0; curve < values_.size(); ++curve) {
    const double straight = stepped(curve, next, false);
    values_[curve] = bent ? stepped(curve, next, true) : straight;
    error = std::fmax(error, std::abs(values_[curve] - straight) / (values_[curve] + scale_));
  }
  // A step that another method cut very short says nothing of the curvature.
  if (length < step_ / 8 && length < (history_[1].time - history_[0].time) / 8) {
    history_[1] = next;
    return;
  }
  history_ = {history_[1], next};
  const double wanted = 0.8 * length * std::cbrt(step_tolerance / (error + 1e-300));
  step_ = std::max(std::min({wanted, 2 * step_, time / 2}), time / 200);
}

void Curves::persist(State& state) {
  for (std::size_t curve = 0; curve < values_.size(); ++curve) {
    State own = state.within(fmt::format("u{}", curve + 1));
    own.keep("value", values_[curve]);
    for (std::size_t k = 0; k < history_.size(); ++k) {
      own.keep(fmt::format("source{}", k), history_[k].sources[curve]);
      own.keep(fmt::format("rate{}", k), history_[k].rates[curve]);
    }
  }
  state.keep("time0", history_[0].time);
  state.keep("time1", history_[1].time);
  state.keep("scale", scale_);
  state.keep("step", step_);
}

}  // namespace gaussgap::thesis
