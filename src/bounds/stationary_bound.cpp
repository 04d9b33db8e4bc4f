#include "bounds/stationary_bound.hpp"

#include <cmath>

#include "bounds/forcing.hpp"
#include "variational/lambert_flow.hpp"

namespace gaussgap {
namespace {

/// A quantity that stands still cannot have a negative bound on its rate. For a convex profile,
/// rate(u) / u falls, so the rate changes sign once.
double last_rest_point(const std::function<double(double)>& rate) {
  double low = 1e-150;
  double high = INFINITY;
  for (double trial = low; trial < 1e150 && std::isinf(high); trial *= 1e3) {
    (rate(trial) < 0 ? high : low) = trial;
  }
  for (int halving = 0; halving < 40 && std::isfinite(high); ++halving) {
    const double middle = std::sqrt(low * high);
    (rate(middle) < 0 ? high : low) = middle;
  }
  return high * (1 + 1e-9);  // for the rounding of the rate
}

}  // namespace

double stationary_bound(const Gaussian& law, const Expectations& field, const Dynamics& dynamics) {
  const Hypotheses hypotheses(dynamics, law.mean());
  double bound = INFINITY;
  if (hypotheses.moment()) {
    const double trace = hypotheses.noise()->at(0).trace();
    const double second_moment =
        last_rest_point([&](double value) { return hypotheses.second_moment_rate(value, trace); });
    bound = hypotheses.moment_bound(second_moment, law.mean(), law.covariance().trace());
  }
  if (!hypotheses.profile() || field.statistical) return bound;

  // The Gaussian stands still, so all the speed that the flow would give it is misfit.
  Forcing forcing = forcing_of(law, field, hypotheses);
  forcing.beta = hypotheses.beta(0, 0);
  const Matrix change = hypotheses.noise()->at(0) - field.slope * law.covariance();
  forcing.misfit += bures_speed(law, {field.mean, 2 * symmetric_part(change)});
  return std::min(bound, last_rest_point([&](double u) {
                    return best_push(forcing, hypotheses, u).at(u) - hypotheses.contraction(u);
                  }));
}

}  // namespace gaussgap
