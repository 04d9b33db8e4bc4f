#include "bounds/curvature_free.hpp"

#include <cmath>

#include "bounds/start_entropy.hpp"

namespace gaussgap {

CurvatureFreeBounds::CurvatureFreeBounds(const LambertFlow& flow, const Hypotheses& hypotheses,
                                         const ExactStart& exact)
    : dynamics_(flow.dynamics()),
      hypotheses_(hypotheses),
      clock_offset_(flow.options().clock_offset),
      duration_(flow.duration()) {
  // Under a convex potential the Stein bound is the better.
  if (!hypotheses.noise() || (hypotheses.stein() && *hypotheses.alpha() >= 0)) return;
  const Gaussian start = flow.at(0);
  const std::optional<Gaussian> law = exact.distance == 0 ? start : exact.law;
  spread_ = law ? StartSpread::of(*law) : exact.spread;
  if (!law) return;
  energy_ = FreeEnergyBound::of(dynamics_, *law);
  if (hypotheses.moment() || lemma()) {
    first_entropy_ = exact.distance == 0 ? 0 : gaussian_entropy(start, *law);
  }
}

const std::optional<TailLemma>& CurvatureFreeBounds::lemma() const {
  if (!lemma_) lemma_ = TailLemma::of(dynamics_, *spread_, duration_, clock_offset_);
  return *lemma_;
}

double CurvatureFreeBounds::improve_by_tails(double known, double time, const Gaussian& law,
                                             double entropy) const {
  const double mass = std::min(TailLemma::mass_per_entropy * entropy, 1.0);
  if (mass == 1 && hypotheses_.has_tame_moment()) return known;
  const double variance = law.covariance().trace();
  const double widest = law.principal().values.maxCoeff();
  // The bound if the exact flow had the Gaussian's own tails.
  const double hoped = 2 * mass * (variance - widest * std::log(mass + 1e-300));
  if (!(hoped < known * known) || !lemma()) return known;
  constexpr double rounding = 1 + 1e-12;
  return std::min(
      known, lemma()->distance(time, entropy, rounding * widest, law.mean(), rounding * variance));
}

double CurvatureFreeBounds::improve(double known, double time, const Gaussian& law,
                                    double entropy) const {
  if (known == 0) return 0;
  if (spread_) known = improve_by_tails(known, time, law, entropy);
  return energy_ ? energy_->improve(known, time, law) : known;
}

}  // namespace gaussgap
