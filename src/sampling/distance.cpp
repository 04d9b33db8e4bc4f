#include "sampling/distance.hpp"

#include <algorithm>
#include <cmath>

#include "variational/whitened_target.hpp"

namespace gaussgap::sampling {
namespace {

constexpr double standard_errors = 3;

/// Draws from some law s, at each of which the fit q and the target p are known.
struct Pool {
  Eigen::ArrayXd log_target_over_fit;
  Eigen::ArrayXd log_fit_over_source;
  double normaliser_error = 0;  ///< of the logarithm of p's, beyond what the sums' own errors hold
};

/// Unlike Eigen's, it is exactly 0 far below.
Eigen::ArrayXd exponentials(const Eigen::ArrayXd& values) {
  return values.unaryExpr([](double value) { return std::exp(value); });
}

Pool pool_of_weighted_draws(const Check& check, const Frame& fit) {
  const Eigen::ArrayXd of_fit = fit.log_density(check.draws.points);
  const Eigen::ArrayXd weights = -check.draws.energies - check.log_proposal;
  const double highest = weights.maxCoeff();
  const double normaliser = highest + std::log(exponentials(weights - highest).mean());
  return {-check.draws.energies.array() - of_fit - normaliser, of_fit - check.log_proposal.array()};
}

/// The chains' draws and the fit's together come from a mixture of p and q. Bridge sampling finds
/// p's normaliser, as that at which p's expected share of them is its true one.
Pool pool_of_chains(const Check& check, const Frame& fit) {
  const auto of_target = static_cast<double>(check.draws.count());
  const auto of_fit = static_cast<double>(check.of_fit.count());
  Eigen::ArrayXd ratios(check.draws.count() + check.of_fit.count());
  ratios << check.draws.log_ratios(fit).array(), check.of_fit.log_ratios(fit).array();
  ratios -= ratios.head(check.draws.count()).mean();
  const double odds = std::log(of_target / of_fit);
  double overlap = 0;
  for (int iteration = 0;; ++iteration) {
    const Eigen::ArrayXd shares = 1 / (1 + (-ratios - odds).exp());
    overlap = (shares * (1 - shares)).sum();
    const double step = (shares.sum() - of_target) / overlap;
    if (iteration == 100 || !std::isfinite(step)) return {ratios, ratios, INFINITY};
    ratios -= std::clamp(step, -2.0, 2.0);
    if (std::abs(step) < 1e-10) break;
  }
  const Eigen::ArrayXd sum = ratios + odds;
  const Eigen::ArrayXd softplus = sum.max(0) + (-sum.abs()).exp().log1p();
  return {ratios, std::log1p(of_target / of_fit) - softplus,
          std::sqrt(std::max(0.0, 1 / overlap - 1 / of_target - 1 / of_fit))};
}

struct Divergence {
  double value;
  double error;
};

/// From terms that are never negative, so that a small divergence has a small error.
Divergence mean_of(const Eigen::ArrayXd& terms, double normaliser_error) {
  const double value = terms.mean();
  return {value, std::hypot(error_of_sum(terms / static_cast<double>(terms.size())),
                            normaliser_error * std::min(1.0, value + normaliser_error))};
}

/// W2^2 is at least the sum over any orthogonal axes of the squared errors of mean and sd.
double marginal_bound(const Marginals& law, const Summary& target) {
  return range_of_errors({law}, target).least.cwiseProduct(law.sd).norm();
}

DistanceBracket from_marginals(const Frame& law, const Check& check) {
  const Index size = law.law().mean.size();
  DistanceBracket bracket;
  const Marginals own = marginals_of(law.law().moments());
  bracket.lower = marginal_bound(own, check.summary);
  bracket.lower_whitened =
      std::max(marginal_bound({Vector::Zero(size), Vector::Ones(size)},
                              summarise(law.whiten(check.draws.points), check.weights)),
               range_of_errors({own}, check.summary).least.maxCoeff());
  return bracket;
}

/// The least and the largest standard deviation in any direction.
std::pair<double, double> extreme_sds(const FactoredGaussian& law) {
  const Vector variances = symmetric_eigenvalues(law.moments().covariance);
  return {std::sqrt(std::max(0.0, variances.minCoeff())), std::sqrt(variances.maxCoeff())};
}

}  // namespace

DistanceBracket bracket_distance(const Dynamics& dynamics, const Check& check,
                                 const Communicator& ranks) {
  const Frame& fit = check.fit;
  DistanceBracket bracket = from_marginals(fit, check);
  const Pool pool =
      check.by_chains() ? pool_of_chains(check, fit) : pool_of_weighted_draws(check, fit);
  if (std::isinf(pool.normaliser_error)) return bracket;
  const Eigen::ArrayXd& ratios = pool.log_target_over_fit;
  const Eigen::ArrayXd of_fit = exponentials(pool.log_fit_over_source);
  const Eigen::ArrayXd of_target = exponentials(ratios + pool.log_fit_over_source);
  const auto [least_sd, largest_sd] = extreme_sds(fit.law());

  // Talagrand's inequality for the standard normal: W^2 <= 2 KL(p | q).
  const Divergence forward = mean_of(
      (of_target > 0).select(of_target * ratios, 0) - of_target + of_fit, pool.normaliser_error);
  bracket.upper_whitened =
      std::max(bracket.lower_whitened,
               std::sqrt(2 * std::max(0.0, forward.value + standard_errors * forward.error) +
                         check.unseen.transport_cost));
  bracket.upper = std::max(bracket.lower, largest_sd * bracket.upper_whitened);
  if (!dynamics.constants().is_convex()) return bracket;

  // Otto and Villani's, for a convex V: KL(q | p) <= W times the root of Fisher's divergence.
  const Divergence backward = mean_of(of_target - of_fit - of_fit * ratios, pool.normaliser_error);
  constexpr Index gradient_draws = 1024;
  const Matrix nodes = fit.whiten(check.of_fit.points.topRows(gradient_draws));
  const Divergence fisher = mean_of(
      (whitened_gradients(dynamics, fit.law(), nodes, ranks) - nodes).rowwise().squaredNorm(), 0);
  const double lower = (backward.value - standard_errors * backward.error) /
                       std::sqrt(fisher.value + standard_errors * fisher.error);
  // For a Gaussian target it is one rounding error over another.
  constexpr double least_divergence = 1e-10;
  if (backward.value > least_divergence && lower <= bracket.upper_whitened) {
    bracket.lower_whitened = std::max(bracket.lower_whitened, lower);
    bracket.lower = std::max(bracket.lower, least_sd * lower);
  }
  return bracket;
}

Separation::Separation(const Frame& law, const Frame& fit)
    : euclidean(bures_distance(law.law().moments(), fit.law().moments())) {
  const Index size = law.law().mean.size();
  const FactoredGaussian seen = law.whiten(fit.law());
  whitened = bures_distance({Vector::Zero(size), Matrix::Identity(size, size)}, seen.moments());
  stretch = extreme_sds(seen).second;
}

DistanceBracket bracket_beside(const Frame& law, const DistanceBracket& of_fit,
                               const Check& check) {
  const Separation apart(law, check.fit);
  const double beyond = apart.stretch * of_fit.upper_whitened;
  DistanceBracket bracket = from_marginals(law, check);
  bracket.lower = std::max(bracket.lower, apart.euclidean - of_fit.upper);
  bracket.lower_whitened = std::max(bracket.lower_whitened, apart.whitened - beyond);
  bracket.upper = apart.euclidean + of_fit.upper;
  bracket.upper_whitened = apart.whitened + beyond;
  return bracket;
}

}  // namespace gaussgap::sampling
