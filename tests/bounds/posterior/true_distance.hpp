#pragma once

#include <cmath>
#include <vector>

#include "gaussian/whitened.hpp"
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
  for (int node = -1500; node <= 1500; ++node) {
    const double z = node * step;
    const double wanted = total * std::erfc(-z / M_SQRT2) / 2;
    while (cell + 1 < masses.size() && before + masses[cell] < wanted) before += masses[cell++];
    const double x = lower + width * (static_cast<double>(cell) + (wanted - before) / masses[cell]);
    square += step * std::exp(-z * z / 2) / std::sqrt(2 * M_PI) * (x - z) * (x - z);
  }
  return std::sqrt(square);
}

/// W2 along each column of the law's factor, in its standard deviations, by brute force in one or
/// two dimensions. In one it is the whitened W2; in two its norm is a lower bound on that.
inline Vector marginal_distances(const Dynamics& dynamics, const FactoredGaussian& law) {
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
  Vector distances(size);
  distances[0] = distance_to_standard_normal(masses.rowwise().sum(), -reach, width);
  if (size == 2) distances[1] = distance_to_standard_normal(masses.colwise().sum(), -reach, width);
  return distances;
}

}  // namespace gaussgap::posterior_test
