#include "sampling/pareto.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace gaussgap::sampling {
namespace {

struct ParetoLaw {
  double shape;
  double scale;

  double quantile(double level) const {
    return scale * std::expm1(-shape * std::log1p(-level)) / shape;
  }
};

/// Zhang and Stephens's estimate from rising excesses: the posterior mean of shape / scale, over a
/// grid that their prior spaces.
ParetoLaw fit_pareto(const Vector& excesses) {
  const auto count = static_cast<double>(excesses.size());
  const auto shape_for = [&](double ratio) { return (ratio * excesses.array()).log1p().mean(); };
  const Index points = 30 + static_cast<Index>(std::sqrt(count));
  const double quartile = excesses[(excesses.size() + 2) / 4 - 1];
  Vector ratios(points);
  Vector likelihoods(points);
  for (Index j = 0; j < points; ++j) {
    ratios[j] = (std::sqrt(points / (static_cast<double>(j) + 0.5)) - 1) / (3 * quartile) -
                1 / excesses[excesses.size() - 1];
    const double shape = shape_for(ratios[j]);
    likelihoods[j] = count * (std::log(ratios[j] / shape) - shape - 1);
  }
  const Vector shares = (likelihoods.array() - likelihoods.maxCoeff()).exp();
  const double ratio = ratios.dot(shares) / shares.sum();
  const double shape = shape_for(ratio);
  // The paper's weak prior, worth ten draws, steadies a short tail.
  return {(count * shape + 10 * 0.5) / (count + 10), shape / ratio};
}

}  // namespace

SmoothedWeights pareto_smooth(const Vector& log_ratios) {
  const Index count = log_ratios.size();
  const double highest = log_ratios.maxCoeff();
  if (!std::isfinite(highest)) return {Vector::Constant(count, 1.0 / count), INFINITY};
  Vector weights = log_ratios.unaryExpr([&](double value) { return std::exp(value - highest); });

  const Index tail = std::min(count / 5, static_cast<Index>(3 * std::sqrt(count)));
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::partial_sort(order.begin(), order.begin() + tail + 1, order.end(),
                    [&](Index first, Index second) { return weights[first] > weights[second]; });
  const double cutoff = weights[order[tail]];
  // The Pareto fit ignores the weights' common level, and finds a heavy tail among ones that differ
  // by a hundredth. Hill's estimate does not.
  constexpr double flat_within = 2;
  if (flat_within * cutoff > 1) {
    double sum = 0;
    for (Index k = 0; k < tail; ++k) sum += std::log(weights[order[k]] / cutoff);
    return {weights / weights.sum(), sum / static_cast<double>(tail)};
  }
  Vector excesses(tail);
  for (Index k = 0; k < tail; ++k) excesses[k] = weights[order[tail - 1 - k]] - cutoff;
  const ParetoLaw law = fit_pareto(excesses);
  const double khat = std::isfinite(law.shape + law.scale) ? law.shape : INFINITY;
  for (Index k = 0; k < tail && std::isfinite(khat); ++k) {
    const double level = (static_cast<double>(k) + 0.5) / static_cast<double>(tail);
    weights[order[tail - 1 - k]] = std::min(1.0, cutoff + law.quantile(level));
  }
  return {weights / weights.sum(), khat};
}

}  // namespace gaussgap::sampling
