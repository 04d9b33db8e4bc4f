#include "comparison/continuum/dependence.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "comparison/continuum/entropic.hpp"

namespace gaussgap::continuum {
namespace {

/// The part of an estimate that lies in [0, ceiling], which holds the truth for certain.
Estimate confine(Estimate estimate, double ceiling) {
  const double value = std::clamp(estimate.value, 0.0, ceiling);
  return {value, std::min(estimate.error, std::max(value, ceiling - value))};
}

/// The number of leading axes that are worth solving for. A trailing one is left to its bracket if
/// that is narrow, or fairly narrow and the axis far lighter than the one before.
Index leading_axes(const Vector& weights, const Vector& ceilings, double widest_ratio) {
  const double total = weights.dot(ceilings);
  Index axes = weights.size();
  for (double left_out = 0; axes > 2; --axes) {
    left_out += weights[axes - 1] * ceilings[axes - 1];
    const bool light = weights[axes - 1] * widest_ratio < weights[axes - 2];
    if (left_out > (light ? 0.2 : 0.01) * total) break;
  }
  return axes;
}

/// The entropic problem on the leading axes, with no weight above `cap` times the lightest.
class BlurredProblem {
 public:
  BlurredProblem(const Whitened& whitened, Index axes, double cap, double blur)
      : whitened_(whitened), variances_(axes), spacings_(0.8 * whitened.feature_sizes()) {
    const double lightest = whitened.weights()[axes - 1];
    temperature_ = lightest * blur * blur;
    for (Index k = 0; k < axes; ++k) {
      variances_[k] = temperature_ / std::min(whitened.weights()[k], cap * lightest);
      spacings_[k] =
          std::min(1.1 * std::sqrt(variances_[k]), 2 * blur * whitened.feature_sizes()[k]);
    }
  }

  double work() const {
    double normal_cells = 1;
    for (const double variance : variances_) normal_cells *= 9 / std::sqrt(variance) + 1;
    return (whitened_.cells(spacings_) + normal_cells) * 4 / std::sqrt(variances_.front());
  }

  struct Solution {
    double dependence = 0;
    /// Covers the dependence that is too fine to show at this blur or the one before.
    double hidden = 0;
  };

  std::optional<Solution> solve(double tolerance) const {
    const Density density = whitened_.sample(spacings_).marginal({0, std::ssize(variances_)});
    const auto dependence = entropic_dependence(density, variances_, tolerance / temperature_);
    if (!dependence) return std::nullopt;
    // A ripple that costs c and has Fisher information c (2 x)^2 shows as c x / sinh x. Its
    // information bounds what the extrapolation and its error miss, most tightly near x = 4.
    const Matrix information = density.fisher_information();
    double ripples = 0;
    for (Index k = 0; k < std::ssize(variances_); ++k) {
      const double alone = density.marginal({k, k + 1}).fisher_information()(0, 0);
      ripples += variances_[k] * std::max(0.0, information(k, k) - alone);
    }
    return Solution{temperature_ * *dependence, temperature_ * ripples / 80};
  }

 private:
  const Whitened& whitened_;
  std::vector<double> variances_;
  Vector spacings_;
  double temperature_ = 0;
};

struct Ladder {
  Estimate estimate;
  double second_blur = 0;
  double second_value = 0;  ///< the dependence at second_blur
};

/// Halves the temperature at each rung; the bias is proportional to its square.
std::optional<Ladder> descend(const Whitened& whitened, Index axes, double cap, double tolerance,
                              double work) {
  const double first_blur = axes == 2 ? 0.7 : 0.85;
  Ladder ladder{{}, first_blur / std::numbers::sqrt2};
  // Two rungs are the least that say anything, and may take several times the usual work.
  if (BlurredProblem(whitened, axes, cap, ladder.second_blur).work() > 30 * work) {
    return std::nullopt;
  }
  double previous = 0;
  double previous_change = 0;
  int rung = 0;
  for (double blur = first_blur;; blur /= std::numbers::sqrt2, ++rung) {
    const BlurredProblem problem(whitened, axes, cap, blur);
    if (rung >= 2 && (ladder.estimate.error <= tolerance || problem.work() > work)) break;
    const auto solution = problem.solve(tolerance / 10);
    if (!solution) break;
    const double change = rung == 0 ? 0 : solution->dependence - previous;
    const double unsettled = std::max(std::abs(change), std::abs(previous_change) / 4);
    ladder.estimate = {solution->dependence + change / 3,
                       unsettled + solution->hidden + tolerance / 4};
    if (rung == 1) ladder.second_value = solution->dependence;
    previous = solution->dependence;
    previous_change = change;
  }
  if (rung < 2) return std::nullopt;
  return ladder;
}

/// What lifting the cap to the true `ratio` of the weights adds. For a single ripple the
/// reciprocal of the dependence is linear in the reciprocal of the cap.
std::optional<Estimate> uncapped_gain(const Whitened& whitened, Index axes, double cap,
                                      double ratio, const Ladder& ladder, double tolerance) {
  const auto halved = BlurredProblem(whitened, axes, cap / 2, ladder.second_blur).solve(tolerance);
  if (!halved || halved->dependence <= 0) return std::nullopt;
  const double slope = std::max(0.0, ladder.second_value / halved->dependence - 1);
  const double remainder = 1 - slope * (1 - cap / ratio);
  if (remainder < 0.25) return std::nullopt;
  const double gain = std::max(0.0, ladder.estimate.value) * (1 / remainder - 1);
  return Estimate{gain, 0.7 * gain + ladder.estimate.error * (1 / remainder - 1)};
}

}  // namespace

Estimate estimate_dependence(const Whitened& whitened, const Vector& ceilings, double tolerance,
                             double work) {
  const Vector& weights = whitened.weights();
  const double ceiling = weights.dot(ceilings);
  const Estimate bracket{ceiling / 2, ceiling / 2};
  if (bracket.error <= tolerance) return bracket;

  const Index axes = leading_axes(weights, ceilings, 8);
  const double cap = axes == 2 ? 8 : 4;
  const auto ladder = descend(whitened, axes, cap, tolerance, work);
  if (!ladder) return bracket;

  Estimate estimate = ladder->estimate;
  const double ratio = weights[0] / weights[axes - 1];
  if (ratio > cap) {
    const double room = std::max(0.0, ceiling - estimate.value) / 2;
    const Estimate gain = uncapped_gain(whitened, axes, cap, ratio, *ladder, tolerance / 10)
                              .value_or(Estimate{room, room});
    estimate = {estimate.value + gain.value, estimate.error + gain.error};
  }
  // The axes left out, and the capped part of the others, are known only by their brackets.
  for (Index k = 1; k < weights.size(); ++k) {
    const double solved = k < axes ? std::min(weights[k], cap * weights[axes - 1]) : 0;
    const double half = (weights[k] - solved) * ceilings[k] / 2;
    estimate = {estimate.value + half, estimate.error + half};
  }
  return confine(estimate, ceiling);
}

}  // namespace gaussgap::continuum
