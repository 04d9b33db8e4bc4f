#include "sampling/verdict.hpp"

#include <cmath>

namespace gaussgap::sampling {

Verdict ErrorRange::verdict() const {
  if ((least.array() > tolerated_error).any()) return Verdict::poor;
  return (most.array() < tolerated_error).all() ? Verdict::good : Verdict::unknown;
}

Vector errors_of(const Marginals& fit, const Marginals& target) {
  return ((target.mean - fit.mean).cwiseQuotient(fit.sd).cwiseAbs2() +
          (target.sd - fit.sd).cwiseQuotient(fit.sd).cwiseAbs2())
      .cwiseSqrt();
}

double chance_margin(Index size) {
  // The tail of a normal pair's radius, widened for errors that are themselves estimates.
  return 1.1 * std::sqrt(2 * std::log(1000 * static_cast<double>(size)));
}

ErrorRange range_of_errors(const Claim& fit, const Summary& target) {
  // For "good", every coefficient must pass, so their number does not widen the margin.
  constexpr double margin_above = 3;
  const Eigen::ArrayXd errors = errors_of(fit, target);
  const Eigen::ArrayXd doubts = target.mean_error.cwiseMax(target.sd_error).cwiseQuotient(fit.sd);
  const Eigen::ArrayXd least =
      errors - chance_margin(errors.size()) * (doubts.square() + fit.noise * fit.noise).sqrt();
  return {(least > 0).select(least, 0), errors + margin_above * doubts};
}

ErrorRange range_from_departure(const Claim& fit, const Matrix& draws) {
  // In sds. Clipping cannot widen a law, and gives its sd a sound error under any tails.
  constexpr double clip = 10;
  const Vector weights = Vector::Constant(draws.rows(), 1 / static_cast<double>(draws.rows()));
  // Chains may overshoot on their way, so only half of their departure counts.
  const Vector departure = range_of_errors(fit, summarise(draws, weights)).least / 2;
  Matrix clipped =
      (draws.rowwise() - fit.mean.transpose()).array().rowwise() / fit.sd.transpose().array();
  clipped = clipped.cwiseMin(clip).cwiseMax(-clip);
  const Summary spread = summarise(clipped, weights);
  const Vector widening =
      spread.sd.array() - 1 - chance_margin(draws.cols()) * (spread.sd_error.array() + fit.noise);
  return {departure.cwiseMax(widening), Vector::Constant(draws.cols(), INFINITY)};
}

}  // namespace gaussgap::sampling
