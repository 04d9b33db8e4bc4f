#include "hermite/hermite_flow.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "numerics/special/binomial.hpp"

namespace gaussgap::hermite {
namespace {

/// The highest degree of the gradients in a DualDistance. Its matrix is dense, and higher degrees
/// feel the far tails, where an expansion is wrong.
int gradient_degree(Index dimension, int degree) {
  constexpr double most_rows = 4000;
  int highest = std::min(degree / 2, 8);
  while (highest > 3 && binomial(dimension + highest, highest) > most_rows) --highest;
  return highest;
}

}  // namespace

int affordable_degree(const RidgeSum& ridges, Index dimension) {
  constexpr double most_coefficients = 7e5;
  constexpr double most_work = 1.5e9;
  int degree = std::min(ridges.most_degree(), dimension == 1 ? 20 : 16);
  const auto is_affordable = [&](double work) {
    return binomial(dimension + degree, degree) <= most_coefficients &&
           work_of_rate(ridges, dimension, degree) <= work;
  };
  // Past the degree 10 there is little left to gain, so it must also come cheap.
  while (degree >= least_top_degree && !is_affordable(degree > 10 ? 1e7 : most_work)) degree -= 2;
  return degree >= least_top_degree ? degree : 0;
}

double flow_bytes(Index dimension, int degree) {
  const int gradients = gradient_degree(dimension, degree);
  double reals = std::pow(binomial(dimension + gradients, gradients), 2);
  for (; degree > 0; degree -= 2) {
    reals += 14 * binomial(dimension + degree, degree) +
             static_cast<double>(3 * dimension + 4 * RidgeProduct::lanes) *
                 binomial(dimension + degree - 1, degree - 1);
  }
  return sizeof(double) * reals;
}

HermiteFlow::HermiteFlow(const RidgeSum& ridges, double beta, const Gaussian& start, int top_degree,
                         double end_time, const Communicator& ranks)
    : ridges_(ridges), beta_(beta), ranks_(ranks), indices_(start.dimension(), top_degree) {
  for (int degree = 4; degree <= top_degree; degree += 2) {
    flows_.push_back(
        std::make_unique<GalerkinFlow>(ridges, beta, indices_, degree, start, end_time, ranks));
  }
}

Outcome HermiteFlow::outcome_of(const Expansion& expansion) const {
  const int highest = gradient_degree(indices_.dimension(), expansion.degree);
  const DualDistance dual(expansion, indices_, highest);
  Outcome outcome{moments_of(expansion, indices_), {}};
  for (int degree = 1; degree <= highest; ++degree) outcome.distances.push_back(dual(degree));
  return outcome;
}

HermiteFlow::Estimate HermiteFlow::advance_to(double time) {
  const auto refusal = [&](const std::string& cause) {
    return ComputeError(
        "[hermite] has no answer at t = {:g}: {}. It suits flows that stay near their Gaussian, "
        "with tails no heavier; use [fokker_planck], [bracket] or [coupling] for others",
        time, cause);
  };
  std::vector<Outcome> outcomes;
  FactoredGaussian frame;
  for (std::size_t k = 0; k < flows_.size(); ++k) {
    try {
      const Expansion expansion = flows_[k]->advance_to(time);
      frame = expansion.frame;
      outcomes.push_back(outcome_of(expansion));
    } catch (const ComputeError& error) {
      const auto degree = static_cast<int>(2 * k + 4);
      if (degree <= least_top_degree) {
        throw refusal(fmt::format("the expansion of degree {} fails: {}", degree, error.what()));
      }
      flows_.resize(k);
    }
  }
  const double spread = frame.factor.norm();
  Estimate result{frame.moments(), steadiest_moments(outcomes, spread),
                  steadiest_distance(outcomes)};
  if (time == 0) return result;

  ChosenDistance& distance = result.distance;
  double unseen = 0;
  ranks_.agree(
      [&] { unseen = ridges_.unseen_motion(frame, distance.gradient_degree, beta_, time); });
  distance.error += std::hypot(distance.value, unseen) - distance.value;
  constexpr double most_share = 0.5;   // of the distance, that its error may be
  constexpr double negligible = 1e-4;  // beside the spread
  if (!(std::max(distance.error, result.exact.mean_error) <=
        most_share * distance.value + negligible * spread)) {
    throw refusal(unseen > distance.value
                      ? "the target has features much narrower than the Gaussian"
                      : fmt::format("the expansions up to the degree {} do not agree",
                                    2 * flows_.size() + 2));
  }
  // The errors of the steps, and what a feature that every degree misses may do to the moments.
  const double steps = 10 * GalerkinFlow::frame_tolerance * spread +
                       GalerkinFlow::coefficient_tolerance * distance.value;
  const double shift = steps + unseen * unseen / spread;
  distance.error += steps;
  result.exact.mean_error += shift;
  result.exact.covariance_error += 2 * spread * shift;
  return result;
}

void HermiteFlow::persist(State& state) {
  std::size_t count = flows_.size();
  state.keep("degrees", count);
  flows_.resize(std::min(count, flows_.size()));
  for (std::size_t k = 0; k < flows_.size(); ++k) {
    state.keep(fmt::format("degree{}", 2 * k + 4), *flows_[k]);
  }
}

}  // namespace gaussgap::hermite
