#pragma once

#include <cmath>
#include <utility>

#include "gaussian/whitened.hpp"
#include "numerics/special/normal.hpp"
#include "target/dynamics.hpp"

namespace gaussgap::posterior_test {

/// W2 from a standard normal to the masses of equal cells of this width from `lower`, each spread
/// evenly, by quantiles.
inline double distance_to_standard_normal(const Vector& masses, double lower, double width) {
  double square = 0;
  double before = 0;
  Index cell = 0;
  const double total = masses.sum();
  constexpr double step = 0.004;
  static const Eigen::ArrayXd nodes = Eigen::ArrayXd::LinSpaced(3001, -6, 6);
  static const Eigen::ArrayXd shares = nodes.unaryExpr(&normal_mass_below);
  static const Eigen::ArrayXd weights = step * nodes.unaryExpr(&normal_density);
  for (Index node = 0; node < nodes.size(); ++node) {
    const double z = nodes[node];
    const double wanted = total * shares[node];
    while (cell + 1 < masses.size() && before + masses[cell] < wanted) before += masses[cell++];
    const double x = lower + width * (static_cast<double>(cell) + (wanted - before) / masses[cell]);
    square += weights[node] * (x - z) * (x - z);
  }
  return std::sqrt(square);
}

/// The target's masses on a fine grid, in the coordinates that whiten a law, in one or two
/// dimensions.
struct WhitenedTarget {
  Matrix masses;
  Vector centres;

  double distance_of(const Vector& line) const {
    const double width = centres[1] - centres[0];
    return distance_to_standard_normal(line, centres[0] - width / 2, width);
  }
  /// W2 along each axis. In one dimension it is the whitened W2; in two its norm is a lower bound.
  Vector marginal_distances() const {
    const double first = distance_of(masses.rowwise().sum());
    return masses.cols() == 1 ? Vector{{first}}
                              : Vector{{first, distance_of(masses.colwise().sum())}};
  }
  /// An upper bound: the cost of Knothe's map.
  double knothe_distance() const {
    if (masses.cols() == 1) return distance_of(masses);
    double square = std::pow(distance_of(masses.colwise().sum()), 2);
    for (Index j = 0; j < masses.cols(); ++j) {
      const double mass = masses.col(j).sum();
      if (mass > 1e-12) square += mass * std::pow(distance_of(masses.col(j)), 2);
    }
    return std::sqrt(square);
  }
  /// The mean and the standard deviation of lever . z.
  std::pair<double, double> moments_along(const Vector& lever) const {
    Eigen::ArrayXXd values = lever[0] * centres.replicate(1, masses.cols());
    if (lever.size() == 2) values.rowwise() += lever[1] * centres.transpose().array();
    const double mean = (masses.array() * values).sum();
    return {mean, std::sqrt((masses.array() * (values - mean).square()).sum())};
  }
};

inline WhitenedTarget whitened_target(const Dynamics& dynamics, const FactoredGaussian& law) {
  const Index size = dynamics.dimension();
  const Index cells = size == 1 ? 12'000 : 400;
  const double reach = size == 1 ? 30 : 14;
  const double width = 2 * reach / static_cast<double>(cells);
  const Vector centres = Vector::LinSpaced(cells, width / 2 - reach, reach - width / 2);
  Matrix masses(cells, size == 1 ? 1 : cells);
  Matrix points(cells, size);
  for (Index j = 0; j < masses.cols(); ++j) {
    for (Index k = 0; k < size; ++k) {
      points.col(k) = law.factor(k, 0) * centres.array() + law.mean[k] +
                      (size == 1 ? 0 : law.factor(k, 1) * centres[j]);
    }
    dynamics.potential()->value(points, masses.col(j));
  }
  masses = (dynamics.beta() * (masses.minCoeff() - masses.array())).exp();
  return {masses / masses.sum(), centres};
}

inline Vector marginal_distances(const Dynamics& dynamics, const FactoredGaussian& law) {
  return whitened_target(dynamics, law).marginal_distances();
}

}  // namespace gaussgap::posterior_test
