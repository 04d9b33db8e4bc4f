#include "bounds/posterior/local_curvature.hpp"

#include <algorithm>
#include <cmath>

#include "gaussian/matrix_bounds.hpp"
#include "numerics/special/exponentials.hpp"

namespace gaussgap {
namespace {

constexpr double underflow = 1e-300;

/// `outside` is d Q, and `tails` is t_q + t_p.
double root_of_curvature_inequality(const Misfit& misfit, double curvature, double outside,
                                    double tails) {
  const double k = std::min(curvature, 1.0);
  const double noise = misfit.hessian_square / std::pow(1 + std::sqrt(k), 2) + outside;
  const double half = misfit.gradient / (2 * k);
  return (1 + rounding_of(16)) * (half + std::sqrt(half * half + noise / k + 4 * tails));
}

/// Entry j + 1 covers E[|z|^2; |z| > radius j] under exp(-U), and entry 0 covers E |z|^2. Along
/// every ray U rises faster than a piecewise linear G, so t^(d-1) exp(-G) has the heavier tail.
std::vector<double> target_tails(Index dimension, const std::vector<double>& curvatures,
                                 double pull) {
  constexpr int cells = 32;
  const auto& radii = curvature_radii();
  const auto d = static_cast<double>(dimension);
  std::vector<double> log_moments(radii.size() + 1, -INFINITY);  // upper sums, shell by shell
  double log_mass = -INFINITY;                                   // a lower sum
  double height = 0;
  double slope = -pull;
  for (std::size_t j = 0; j < radii.size(); ++j) {
    const double inner = j == 0 ? 0 : radii[j - 1];
    const double width = (radii[j] - inner) / cells;
    for (int cell = 0; cell < cells; ++cell) {
      const double left = inner + cell * width;
      const double next = height + slope * width;
      const double log_left_power = dimension == 1 ? 0 : (d - 1) * std::log(left);
      log_mass = log_of_sum(log_mass, std::log(width) + log_left_power - std::max(height, next));
      log_moments[j] = log_of_sum(log_moments[j], std::log(width) - std::min(height, next) +
                                                      (d + 1) * std::log(left + width));
      height = next;
      slope += std::clamp(curvatures[j], 0.0, 1.0) * width;
    }
  }
  // Every logarithm is a running sum over the cells, of terms that this much covers.
  const double magnitude = (radii.back() + pull) * radii.back() + 10 * (d + 1);
  const double rounding = rounding_of(4 * cells * std::ssize(radii)) * magnitude;
  const double decay = slope - (d + 1 + rounding) / radii.back();
  log_moments.back() =
      decay > 0 ? (d + 1) * std::log(radii.back()) - height - std::log(decay) : INFINITY;

  std::vector<double> tails(log_moments.size());
  double log_beyond = -INFINITY;
  for (Index j = std::ssize(tails) - 1; j >= 0; --j) {
    log_beyond = log_of_sum(log_beyond, log_moments[j]);
    tails[j] = std::exp(log_beyond - log_mass + 2 * rounding) + underflow;
  }
  return tails;
}

}  // namespace

const std::vector<double>& curvature_radii() {
  static const std::vector<double> radii = [] {
    std::vector<double> values;
    for (int j = 0; j <= 70; ++j) values.push_back(0.25 * std::pow(1.1, j));
    return values;
  }();
  return radii;
}

double chi_square_tail(Index degrees, double threshold) {
  const double x = threshold / 2;
  double tail = degrees % 2 == 1 ? std::erfc(std::sqrt(x)) : 0;
  for (Index fewer = degrees % 2; fewer < degrees; fewer += 2) {
    const double power = static_cast<double>(fewer) / 2;
    tail += std::exp(power * std::log(x) - x - std::lgamma(power + 1));
  }
  // A term's relative error is the error of its exponent.
  return tail * (1 + rounding_of(16) *
                         (1 + x + static_cast<double>(degrees) * (10 + std::abs(std::log(x))))) +
         underflow;
}

double bound_from_global_curvature(const Misfit& misfit, double curvature) {
  return root_of_curvature_inequality(misfit, curvature, 0, 0);
}

double bound_from_local_curvature(const Misfit& misfit, Index dimension,
                                  const std::vector<double>& curvatures, double pull) {
  const auto d = static_cast<double>(dimension);
  if (!std::isfinite(pull)) return INFINITY;
  const std::vector<double> tails = target_tails(dimension, curvatures, pull);
  double best = (1 + rounding_of(4)) * std::sqrt(d + tails[0]);  // by the independent coupling
  for (std::size_t j = 0; j < curvatures.size() && curvatures[j] > 0; ++j) {
    const double square = (1 - rounding_of(2)) * std::pow(curvature_radii()[j], 2);
    best = std::min(best, root_of_curvature_inequality(
                              misfit, curvatures[j], d * chi_square_tail(dimension, square),
                              d * chi_square_tail(dimension + 2, square) + tails[j + 1]));
  }
  return best;
}

}  // namespace gaussgap
