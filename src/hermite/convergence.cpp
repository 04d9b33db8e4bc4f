#include "hermite/convergence.hpp"

#include <algorithm>
#include <cmath>

namespace gaussgap::hermite {
namespace {

/// Twice the largest change to a neighbouring degree. That to the second below counts half, in case
/// two agree by chance, and that to the crude lowest degree a little less. NaN if any change is.
template <class Change>
double error_by_neighbours(const std::vector<Outcome>& outcomes, std::size_t level, Change change) {
  const double below = change(outcomes[level - 1]);
  const double further = level > 1 ? change(outcomes[level - 2]) : 0;
  const double above = level + 1 < outcomes.size() ? change(outcomes[level + 1]) : 0;
  return std::isnan(below + further + above)
             ? NAN
             : std::max({(level > 1 ? 2 : 1.5) * below, further, 2 * above});
}

/// What gradients of higher degrees would add. Those up to the degree 2 see little, since the
/// Gaussian flow nearly matches the second moments, so the first rise overstates the next.
double truncation_error(const Outcome& outcome, int degree) {
  const double rise =
      outcome.distances[degree - 1].distance - outcome.distances[degree - 3].distance;
  return (degree < 5 ? 0.25 : 1.2) * std::abs(rise);
}

/// Of the dual problem itself, as a share of the distance.
double linearisation_error(double nonlinearity) {
  return 0.015 + 0.05 * std::min(nonlinearity * nonlinearity, 1.0);
}

}  // namespace

ChosenMoments steadiest_moments(const std::vector<Outcome>& outcomes, double spread) {
  const auto badness = [&](const ChosenMoments& choice) {
    return spread * choice.mean_error + choice.covariance_error;
  };
  ChosenMoments best;
  for (std::size_t level = 1; level < outcomes.size(); ++level) {
    const Moments& own = outcomes[level].moments;
    const auto mean_change = [&](const Outcome& other) {
      return (other.moments.mean - own.mean).norm();
    };
    const auto covariance_change = [&](const Outcome& other) {
      return (other.moments.covariance - own.covariance).cwiseAbs().maxCoeff();
    };
    const ChosenMoments choice{own, error_by_neighbours(outcomes, level, mean_change),
                               error_by_neighbours(outcomes, level, covariance_change)};
    if (badness(choice) < badness(best)) best = choice;
  }
  return best;
}

ChosenDistance steadiest_distance(const std::vector<Outcome>& outcomes) {
  ChosenDistance best;
  for (std::size_t level = 1; level < outcomes.size(); ++level) {
    const Outcome& own = outcomes[level];
    for (int degree = 3; degree <= std::ssize(own.distances); ++degree) {
      const auto change = [&](const Outcome& other) {
        const std::size_t shared = std::min<std::size_t>(degree, other.distances.size()) - 1;
        return std::abs(other.distances[shared].distance - own.distances[shared].distance);
      };
      const auto [value, nonlinearity] = own.distances[degree - 1];
      const double error = truncation_error(own, degree) +
                           error_by_neighbours(outcomes, level, change) +
                           value * linearisation_error(nonlinearity);
      if (error < best.error) best = {value, error, degree};
    }
  }
  return best;
}

}  // namespace gaussgap::hermite
