#include "expectations/enclosed/path.hpp"

#include <limits>

#include "numerics/special/chebyshev.hpp"

namespace gaussgap {

std::vector<Matrix> interpolate_path(const std::function<Matrix(double)>& function) {
  static const Vector nodes = chebyshev_nodes(path_degree);
  std::vector<Matrix> values;
  for (const double node : nodes) values.push_back(function(node));
  // Bjorck and Pereyra's divided differences, which keep a constant exact.
  for (int k = 1; k <= path_degree; ++k) {
    for (int j = path_degree; j >= k; --j) {
      values[j] = (values[j] - values[j - 1]) / (nodes[j] - nodes[j - k]);
    }
  }
  for (int k = path_degree - 1; k >= 0; --k) {
    for (int j = k; j < path_degree; ++j) values[j] -= nodes[k] * values[j + 1];
  }
  return values;
}

Matrix restriction(Index coefficients, double from, double to) {
  Matrix powers = Matrix::Zero(coefficients, coefficients);
  powers(0, 0) = 1;
  for (Index k = 1; k < coefficients; ++k) {
    for (Index j = 0; j < k; ++j) {
      powers(k, j) += (from + to) / 2 * powers(k - 1, j);
      powers(k, j + 1) = (to - from) / 2 * powers(k - 1, j);
    }
  }
  return powers;
}

double largest_norm(const Matrix& polynomials) {
  // In Chebyshev's basis, where the coefficients of a small polynomial do not cancel.
  const Index count = polynomials.cols();
  Matrix change = Matrix::Zero(count, count + 1);
  change(0, 0) = 1;
  for (Index k = 1; k < count; ++k) {
    for (Index j = 0; j < k; ++j) {
      change(k, j + 1) += change(k - 1, j) / 2;
      change(k, std::abs(j - 1)) += change(k - 1, j) / 2;
    }
  }
  return (polynomials * change).colwise().norm().sum() +
         sum_rounding(count) * polynomials.colwise().norm().sum();
}

Matrix as_rows(const std::vector<Matrix>& polynomial) {
  Matrix rows(polynomial[0].size(), std::ssize(polynomial));
  for (Index k = 0; k < rows.cols(); ++k) rows.col(k) = polynomial[k].reshaped();
  return rows;
}

Vector widest_deviations(const GaussianPath& path) {
  Vector variances = Vector::Zero(path.mean[0].size());
  for (const Matrix& coefficient : path.covariance) {
    variances += coefficient.diagonal().cwiseAbs();
  }
  return variances.cwiseSqrt();
}

Matrix whitener_of(const Gaussian& law) {
  const SymmetricEigen& principal = law.principal();
  return principal.values.cwiseSqrt().cwiseInverse().asDiagonal() * principal.vectors.transpose();
}

double sum_rounding(Index terms) {
  return 2 * std::numeric_limits<double>::epsilon() * static_cast<double>(terms + 16);
}

GaussianPath restricted(const GaussianPath& path, double from, double to) {
  return {restricted(path.mean, from, to), restricted(path.covariance, from, to),
          path.middle_time + path.half_length * (from + to) / 2,
          path.half_length * (to - from) / 2};
}

}  // namespace gaussgap
