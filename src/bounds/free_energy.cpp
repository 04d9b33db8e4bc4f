#include "bounds/free_energy.hpp"

#include <cmath>

#include "bounds/start_entropy.hpp"
#include "formula/proof/weighted_pull.hpp"

namespace gaussgap {
namespace {

/// Covers the distance between two Gaussians and the trace of a precision, in double precision.
constexpr double energy_rounding = 1 + 1e-9;
/// The share of the free energy by which the mean of V may be overestimated.
constexpr double energy_loss = 0.02;

}  // namespace

FreeEnergyBound::FreeEnergyBound(const Dynamics& dynamics, const Gaussian& start)
    : dynamics_(&dynamics),
      start_(start),
      narrowness_(energy_rounding * std::sqrt(start.principal().values.cwiseInverse().sum())) {}

std::optional<FreeEnergyBound> FreeEnergyBound::of(const Dynamics& dynamics,
                                                   const Gaussian& start) {
  const Potential* potential = dynamics.potential();
  if (potential == nullptr || potential->formula() == nullptr) return std::nullopt;
  return FreeEnergyBound(dynamics, start);
}

double FreeEnergyBound::travel(double time, double drop) const {
  constexpr int iterations = 30;
  const auto dimension = static_cast<double>(start_.dimension());
  const double beta = dynamics_->beta();
  // With x for log(1 + x) the inequality is a quadratic. Each iterate is then a bound too.
  double distance = time * narrowness_ / beta + std::sqrt(time * drop);
  for (int k = 0; k < iterations; ++k) {
    const double entropy = dimension * std::log1p(narrowness_ * distance / dimension);
    distance = std::sqrt(time * (drop + entropy / beta));
  }
  return distance;
}

double FreeEnergyBound::shorten(double known, double time) const {
  const Formula& potential = *dynamics_->potential()->formula();
  const double beta = dynamics_->beta();
  if (!entropy_) entropy_ = entropy_to_target(start_, potential, beta);
  known = std::fmin(known, std::sqrt(time * *entropy_ / beta));
  if (!(travel(time, 0) < known)) return known;
  if (!least_value_) {
    least_value_ = proof::prove_least_value(potential);
    rough_drop_ = std::max(rough_mean(potential, start_) - *least_value_, 0.0);
  }
  if (!(travel(time, rough_drop_) < known)) return known;
  if (!drop_) {
    const Interval mean = enclosed_mean(potential, start_, energy_loss * (rough_drop_ + 1 / beta));
    drop_ = (mean - Interval::point(*least_value_)).hi;
  }
  return std::fmin(known, travel(time, *drop_));
}

double FreeEnergyBound::improve(double known, double time, const Gaussian& law) const {
  const double apart = bures_distance(law.moments(), start_.moments());
  // The exact flow has free energy enough to travel about as far as the Gaussian has.
  if (!(2 * apart < known)) return known;
  return std::fmin(known, energy_rounding * (apart + shorten(known - apart, time)));
}

}  // namespace gaussgap
