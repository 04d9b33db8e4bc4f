#include "numerics/special/chebyshev.hpp"

#include <cmath>
#include <numbers>
#include <utility>

namespace gaussgap {

Vector chebyshev_nodes(int degree) {
  Vector nodes(degree + 1);
  for (int j = 0; j <= degree; ++j) nodes[j] = -std::cos(std::numbers::pi * j / degree);
  return nodes;
}

Matrix chebyshev_transform(int degree) {
  const auto end_factor = [&](int i) { return i == 0 || i == degree ? 0.5 : 1.0; };
  Matrix transform(degree + 1, degree + 1);
  for (int n = 0; n <= degree; ++n) {
    for (int j = 0; j <= degree; ++j) {
      transform(n, j) = 2 * end_factor(n) * end_factor(j) / degree *
                        std::cos(std::numbers::pi * n * (degree - j) / degree);
    }
  }
  return transform;
}

double chebyshev_sum(std::span<const double> coefficients, double x) {
  double next = 0;
  double current = 0;
  for (std::size_t n = coefficients.size() - 1; n > 0; --n) {
    next = std::exchange(current, coefficients[n] - next + 2 * x * current);
  }
  return coefficients[0] + x * current - next;
}

}  // namespace gaussgap
