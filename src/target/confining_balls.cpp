#include "target/confining_balls.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "formula/proof/geometry.hpp"
#include "target/additive_noise.hpp"

namespace gaussgap {
namespace {

/// The boxes along an axis of the cube around a ball, by dimension: some milliseconds' worth.
constexpr std::array boxes_across_ball{0, 512, 128, 32};
constexpr int shells_a_doubling = 16;
constexpr std::size_t most_ball_shells = 400;
/// Covers norms and logarithms in double precision.
constexpr double ball_rounding = 1 + 1e-12;

}  // namespace

bool ConfiningBalls::apply_to(const Dynamics& dynamics) {
  return dynamics.dimension() < std::ssize(boxes_across_ball) &&
         dynamics.drift_formula() != nullptr && AdditiveNoise::of(dynamics);
}

ConfiningBalls::ConfiningBalls(const Dynamics& dynamics, const StartSpread& start, Vector center,
                               double horizon)
    : dynamics_(&dynamics),
      center_(std::move(center)),
      horizon_(horizon),
      offset_(ball_rounding * ((start.mean - center_).norm() + start.radius)),
      variance_(start.variance) {
  const Matrix diffusion = AdditiveNoise::of(dynamics).value().greatest(0, horizon);
  noise_ = proof::spectrum(diffusion).hi;
  sideways_ = ball_rounding * diffusion.trace() - noise_;
}

void ConfiningBalls::add_shells() {
  // No smaller ball than the first holds the start, or holds the noise for a moment.
  const double inner = shells_.empty() ? 0 : shells_.back().distances.hi;
  const double outer = shells_.empty() ? offset_ + 1e-3 * std::sqrt(noise_ * horizon_) : 2 * inner;
  const auto first = std::ssize(shells_);
  const auto sphere = [&](int k) { return std::lerp(inner, outer, double(k) / shells_a_doubling); };
  for (int k = 0; k < shells_a_doubling; ++k)
    shells_.push_back({{sphere(k), sphere(k + 1)}, INFINITY});

  const formula::Expressions& drift = dynamics_->drift_formula()->expressions();
  proof::Enclosure enclosure(drift.graph, drift.roots);
  const Index size = center_.size();
  const int across = boxes_across_ball[size];
  std::vector<Interval> box(size + 1, {0, horizon_});
  std::vector<Interval> offsets(size);
  for (int number = 0; number < std::pow(across, size); ++number) {
    Interval square = Interval::point(0);
    for (int axis = 0, rest = number; axis < size; ++axis, rest /= across) {
      const int place = rest % across - across / 2;
      offsets[axis] = 2 * outer / across * Interval{double(place), place + 1.0};
      box[axis] = Interval::point(center_(axis)) + offsets[axis];
      square = square + offsets[axis] * offsets[axis];
    }
    const Interval distances = proof::power_of_nonnegative(square, 0.5);
    if (distances.lo > outer || distances.hi < inner) continue;
    enclosure.evaluate(box);
    Interval pull = Interval::point(0);
    for (Index axis = 0; axis < size; ++axis) pull = pull - enclosure[axis] * offsets[axis];
    for (auto shell = shells_.begin() + first; shell != shells_.end(); ++shell) {
      if (distances.lo > shell->distances.hi || distances.hi < shell->distances.lo) continue;
      shell->pull = std::min(shell->pull, pull.or_anything().lo);
    }
  }
}

double ConfiningBalls::chance_of_exit(double time, double reach) {
  // From the inverse of the reach upwards, each 1.3 times the one before.
  constexpr int thetas = 50;
  while (shells_.size() < most_ball_shells &&
         (shells_.empty() || shells_.back().distances.hi < reach)) {
    add_shells();
  }
  double best = 0;  // All are logarithms.
  for (int k = 0; k < thetas; ++k) {
    const double theta = std::pow(1.3, k) / reach;
    // The greater of the start's mean of cosh and what the time can add to it.
    double mean = log_cosh_above(theta * offset_) + theta * theta * variance_ / 2;
    for (const Shell& shell : shells_) {
      const double height = theta * shell.distances.hi;
      const double growth = growth_on(shell, theta, noise_, sideways_);
      if (shell.distances.hi > reach || !std::isfinite(growth)) break;
      if (growth > 0) {
        mean = std::max(mean, std::log(time * growth) + height);
      } else {
        best =
            std::min(best, ball_rounding * (mean + 2 * std::numbers::ln2) - height / ball_rounding);
      }
    }
  }
  // Far below the rounding of any bound, but a probability of 0 has no cost to look up.
  return std::max(std::exp(best), 1e-60);
}

}  // namespace gaussgap
