#pragma once

#include <array>
#include <cmath>
#include <string_view>
#include <vector>

#include "grid/grid.hpp"

/// Pairs of densities on [-10, 10]^d, sampled at n points an axis with both ends included.
namespace gaussgap::standard_pairs {

using Triple = std::array<double, 3>;

struct Pair {
  Grid grid;
  std::vector<double> source;
  std::vector<double> target;
};

/// A Gaussian density up to (2 pi)^(d/2), with covariances c01 and c12 beside the variances.
inline double gaussian(int dimension, const Triple& x, const Triple& mean, const Triple& variance,
                       double c01 = 0, double c12 = 0) {
  const Triple coupling{0, c01, c12};
  double density = 1;
  double residual = 0;
  double conditional = 1;
  for (int axis = 0; axis < dimension; ++axis) {
    const double slope = coupling[axis] / conditional;
    residual = x[axis] - mean[axis] - slope * residual;
    conditional = variance[axis] - slope * coupling[axis];
    density *= std::exp(-residual * residual / (2 * conditional)) / std::sqrt(conditional);
  }
  return density;
}

inline std::array<double, 2> densities(std::string_view name, int d, const Triple& x) {
  if (name == "far") {
    return {gaussian(d, x, {3, 3, 0}, {1, 2, 3}), gaussian(d, x, {-3, 3, 1}, {2, 2, 2})};
  }
  if (name == "near") {
    const double density = gaussian(d, x, {}, {3, 1, 2}, 1, 0.3);
    return {density, density * (1 + 0.1 * std::tanh(x[0]))};
  }
  if (name == "banana") {
    return {gaussian(d, x, {3, 3}, {2, 1}, -0.8),
            gaussian(d, {x[0], x[1] + 3 - 0.25 * x[0] * x[0]}, {}, {4, 0.5})};
  }
  return {gaussian(d, x, {}, {9, 4, 4}), 0.4 * gaussian(d, x, {-4, -1, 0}, {1, 1, 1}) +
                                             0.6 * gaussian(d, x, {3, 2, 1}, {1, 1.5, 1}, 0.5)};
}

/// "far", "near", "banana" (in two dimensions only) or "bimodal".
inline Pair make(std::string_view name, int dimension, Index n) {
  const double spacing = 20.0 / static_cast<double>(n - 1);
  Pair pair{{std::vector<Axis>(dimension, {-10 - spacing / 2, 10 + spacing / 2, n})}, {}, {}};
  for (Index cell = 0; cell < pair.grid.size(); ++cell) {
    Triple x{};
    for (Index axis = dimension - 1, rest = cell; axis >= 0; --axis, rest /= n) {
      x[axis] = -10 + spacing * static_cast<double>(rest % n);
    }
    const auto [source, target] = densities(name, dimension, x);
    pair.source.push_back(source);
    pair.target.push_back(target);
  }
  return pair;
}

}  // namespace gaussgap::standard_pairs
