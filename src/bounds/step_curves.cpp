#include "bounds/step_curves.hpp"

#include "numerics/algebra/polynomial.hpp"
#include "target/tail_lemma.hpp"

namespace gaussgap {
namespace {

/// What one step of a curve may lose of its square. Under a forcing, the slabs lose more.
constexpr double forced_tolerance = 5e-5;
constexpr double unforced_tolerance = 3e-8;
/// How often in a step the moment bound is tried as a new start, while it is near.
constexpr int looks = 32;
/// Covers the rounding of a Forcing and of the lines made from it.
constexpr double forcing_rounding = 1e-12;

double square_above(double value) {
  return value == 0 ? 0 : std::max(value * value * (1 + 1e-15), 1e-300);
}
double root_above(double square) { return std::sqrt(square) * (1 + 1e-15); }

}  // namespace

StepCurves::StepCurves(const BoundState& start, double begin, double length, GaussianPath path,
                       const Hypotheses& hypotheses)
    : hypotheses_(&hypotheses),
      path_(std::move(path)),
      length_(length),
      gronwall_(start.gronwall),
      second_moment_(std::max(start.second_moment, 1e-300)),
      entropy_(start.entropy),
      profile_(square_above(start.profile)),
      stein_(square_above(start.stein)),
      restarted_(square_above(start.restarted)),
      statistical_(square_above(start.statistical)) {
  for (const Matrix& coefficient : path_.covariance) variance_.push_back(coefficient.trace());
  const double trace =
      hypotheses.moment() ? hypotheses.noise()->greatest(begin, begin + length).trace() : 0;
  second_moment_.extend(
      length, [&](double value) { return hypotheses.second_moment_line(value, trace); },
      unforced_tolerance);
}

double StepCurves::ceiling(double elapsed) const {
  if (variance_.empty() || !hypotheses_->moment()) return INFINITY;
  const double s = 2 * elapsed / length_ - 1;
  return hypotheses_->moment_bound(second_moment_(elapsed), value_at(path_.mean, s),
                                   value_at(variance_, s));
}

void StepCurves::extend_square(UpperCurve& square, double from, double to, const Forcing& forcing,
                               bool stein) const {
  const double plain = forcing.plain();
  // Two flows that are one stay so, whatever is known of the constants.
  if (plain == 0 && square.last() == 0) return square.extend(to, Line{});
  if (!hypotheses_->profile()) return square.extend(to, Line{NAN});
  // The rate has no tangent at 0. This start is soon forgotten.
  const double memory = 1 / std::abs(hypotheses_->alpha().value_or(0));
  square.set(std::max(square.last(), square_above(1e-4 * plain * std::min(to - from, memory))));
  const auto tangent = [&](double z) {
    const double distance = std::sqrt(z);
    const Push push = stein && plain > 0 ? forcing.stein(distance) : Push{plain};
    // 2 sqrt(z) lies below distance + z / distance.
    const double speed = (1 + forcing_rounding) * push.speed;
    const Line pull = hypotheses_->contraction_line(z);
    return Line{speed * distance + 2 * (1 + forcing_rounding) * push.noise + pull.intercept,
                speed / distance + pull.slope};
  };
  square.extend(to, tangent, plain > 0 ? forced_tolerance : unforced_tolerance);
}

void StepCurves::extend_restarted(UpperCurve& square, double to, const Forcing& forcing) const {
  for (double from = now_; from < to;) {
    const double limit = square_above(ceiling(from));
    const bool near = square.last() > 0.5 * std::min(limit, square_above(ceiling(to)));
    const double next = near && from + 1.5 * length_ / looks < to ? from + length_ / looks : to;
    square.set(std::min(square.last(), limit));
    // Above the moment bound only that counts, so a curve that sets out upwards need not be close.
    const double distance = std::sqrt(square.last());
    if (square.last() == limit && std::isfinite(limit) && hypotheses_->profile() &&
        best_push(forcing, *hypotheses_, distance).at(distance) -
                hypotheses_->contraction(distance) >
            std::max((ceiling(next) - distance) / (next - from), 0.0)) {
      square.set(INFINITY);
    }
    extend_square(square, from, next, forcing, hypotheses_->stein());
    from = next;
  }
}

void StepCurves::extend(double to, const Forcing& forcing, bool statistical) {
  // A curve that another would only repeat is left infinite, and at() takes the other.
  if (statistical) {
    statistical_.set(std::min({statistical_.last(), restarted_.last(), best().last()}));
    for (UpperCurve* curve : {&gronwall_, &profile_, &stein_, &restarted_, &entropy_})
      curve->set(INFINITY);
  } else if (statistical_.last() >= std::min(restarted_.last(), best().last())) {
    statistical_.set(INFINITY);
  }
  if (hypotheses_->stein() && !hypotheses_->has_own_profile()) profile_.set(INFINITY);
  const double nearest = square_above(std::min(ceiling(now_), ceiling(to)));
  const double before = best().last();
  const bool repeats =
      hypotheses_->profile() && restarted_.last() >= before && before < 0.5 * nearest;

  gronwall_.extend(
      to, Line{(1 + forcing_rounding) * forcing.plain(), -hypotheses_->alpha().value_or(0)});
  const double speed = (1 + forcing_rounding) * (forcing.plain() + joining_speed_);
  entropy_.extend(to, Line{speed == 0 ? 0 : forcing.beta * speed * speed / 4});
  if (TailLemma::mass_per_entropy * entropy_.last() >= 1) entropy_.set(INFINITY);
  extend_square(profile_, now_, to, forcing, false);
  extend_square(stein_, now_, to, forcing, true);
  restarted_.set(repeats ? INFINITY : std::min(restarted_.last(), before));
  if (statistical || repeats) {
    restarted_.extend(to, Line{});
  } else {
    extend_restarted(restarted_, to, forcing);
  }
  if (statistical || std::isfinite(statistical_.last())) {
    extend_restarted(statistical_, to, forcing);
  } else {
    statistical_.extend(to, Line{});
  }
  now_ = to;
}

void StepCurves::add(double distance, double length) {
  joining_speed_ = distance / length;
  gronwall_.set(gronwall_.last() + distance);
  for (UpperCurve* square : {&profile_, &stein_, &restarted_, &statistical_}) {
    square->set(square_above(root_above(square->last()) + distance));
  }
}

double StepCurves::least_distance(const Forcing& forcing) const {
  // The entropy bound is at least this.
  const double by_entropy = std::sqrt(2 * entropy_.last() * variance_.front());
  const double free = std::min(
      {gronwall_.last(), std::sqrt(profile_.last()), std::sqrt(stein_.last()), by_entropy});
  const double limit = ceiling(now_);
  const double restarted =
      std::min(std::sqrt(std::min(restarted_.last(), statistical_.last())), limit);
  // Under this forcing, even a tenth of it, the restarted bound could not leave the moment bound.
  const bool pinned = restarted == limit && forcing.plain() / 10 > hypotheses_->contraction(limit);
  return pinned ? free : std::min(free, restarted);
}

BoundState StepCurves::at(double elapsed) const {
  // Each is also the one before it with a weaker choice, which matters only beside their errors.
  BoundState state{.gronwall = gronwall_(elapsed),
                   .second_moment = second_moment_(elapsed),
                   .entropy = entropy_(elapsed)};
  state.profile = std::min(root_above(profile_(elapsed)), state.gronwall);
  if (hypotheses_->stein()) state.stein = std::min(root_above(stein_(elapsed)), state.profile);
  state.restarted = std::min({root_above(restarted_(elapsed)), state.profile, state.stein});
  state.statistical = std::min(root_above(statistical_(elapsed)), state.restarted);
  return state;
}

}  // namespace gaussgap
