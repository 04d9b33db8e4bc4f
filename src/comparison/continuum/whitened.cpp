#include "comparison/continuum/whitened.hpp"

#include <algorithm>
#include <cmath>

#include "comparison/continuum/interpolation.hpp"

namespace gaussgap::continuum {
namespace {

/// Rotates the columns of `basis` until they are orthogonal under `metric`. Jacobi's method keeps
/// the digits of small eigenvalues, and leaves alone the axes of a product density, along which
/// the bracket on the distance closes.
void orthogonalise(Matrix& basis, const Matrix& metric) {
  constexpr int sweeps = 12;
  const auto product = [&](Index i, Index j) { return basis.col(i).dot(metric * basis.col(j)); };
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (Index i = 0; i < basis.cols(); ++i) {
      for (Index j = 0; j < i; ++j) {
        const double first = product(i, i);
        const double second = product(j, j);
        const double cross = product(i, j);
        if (std::abs(cross) <= 1e-5 * std::sqrt(first) * std::sqrt(second)) continue;
        const double angle = std::atan(2 * cross / (first - second)) / 2;
        const Vector old = basis.col(i);
        basis.col(i) = std::cos(angle) * old + std::sin(angle) * basis.col(j);
        basis.col(j) = std::cos(angle) * basis.col(j) - std::sin(angle) * old;
      }
    }
  }
}

}  // namespace

Matrix whitening_basis(const Moments& moments, const Gaussian& gaussian) {
  const Index dimension = moments.mean.size();
  Matrix factor = cholesky(moments.covariance).value();
  orthogonalise(factor, gaussian.covariance());
  std::vector<std::pair<double, Index>> order;
  for (Index k = 0; k < dimension; ++k) {
    const double square = factor.col(k).dot(gaussian.covariance() * factor.col(k));
    order.emplace_back(std::sqrt(std::max(square, 0.0)), k);
  }
  // Ties that rounding alone decides keep the order of the grid's axes.
  for (Index k = 1; k < dimension; ++k) {
    for (Index l = k; l > 0 && order[l].first > (1 + 1e-6) * order[l - 1].first; --l) {
      std::swap(order[l], order[l - 1]);
    }
  }
  Matrix basis(dimension, dimension);
  for (Index k = 0; k < dimension; ++k) basis.col(k) = factor.col(order[k].second);
  return basis;
}

Whitened::Whitened(const Density& density, const Gaussian& gaussian)
    : density_(density),
      origin_(density.moments().mean),
      basis_(whitening_basis(density.moments(), gaussian)) {
  const Index dimension = origin_.size();
  const Matrix information = density.fisher_information();
  weights_.resize(dimension);
  feature_sizes_.resize(dimension);
  for (Index k = 0; k < dimension; ++k) {
    weights_[k] =
        std::sqrt(std::max(basis_.col(k).dot(gaussian.covariance() * basis_.col(k)), 0.0));
    feature_sizes_[k] =
        1 / std::sqrt(std::max(basis_.col(k).dot(information * basis_.col(k)), 1.0));
  }
  find_support(solve(basis_, Matrix::Identity(dimension, dimension)));
}

void Whitened::find_support(const Matrix& inverse_basis) {
  const std::vector<double>& masses = density_.masses();
  const double peak = std::exp(density_.peak_log());
  const double threshold = peak * (dimension() == 1 ? 1e-13 : 1e-7);
  const auto centres = centres_of(density_.grid());
  lower_ = upper_ = Vector::Zero(dimension());
  Vector point(dimension());
  for_each_cell(density_.grid(), [&](Index cell, const Cell& at) {
    if (masses[cell] < 1e-6 * threshold) return;
    double radius_squared = 0;
    for (Index k = 0; k < dimension(); ++k) {
      point[k] = 0;
      for (Index l = 0; l < dimension(); ++l) {
        point[k] += inverse_basis(k, l) * (centres[l][at[l]] - origin_[l]);
      }
      radius_squared += point[k] * point[k];
    }
    if (masses[cell] * (1 + radius_squared) < threshold) return;
    for (Index k = 0; k < dimension(); ++k) {
      lower_[k] = std::min(lower_[k], point[k]);
      upper_[k] = std::max(upper_[k], point[k]);
    }
  });
}

double Whitened::cells(const Vector& spacings) const {
  double count = 1;
  for (Index k = 0; k < dimension(); ++k) count *= (upper_[k] - lower_[k]) / spacings[k] + 2;
  return count;
}

Density Whitened::sample(const Vector& spacings) const {
  Grid grid;
  for (Index k = 0; k < dimension(); ++k) {
    const double below = std::ceil(-lower_[k] / spacings[k] + 0.25);
    const double above = std::ceil(upper_[k] / spacings[k] + 0.25);
    grid.axes.push_back(
        {-below * spacings[k], above * spacings[k], static_cast<Index>(below + above)});
  }
  return pull_back(density_, origin_, basis_, grid);
}

}  // namespace gaussgap::continuum
