#include "variational/ridge.hpp"

#include <cmath>
#include <map>
#include <numbers>
#include <random>

#include "gaussian/gaussian_integral.hpp"
#include "gaussian/quadrature_rules.hpp"

namespace gaussgap {
namespace {

struct RidgeProbes {
  Matrix nodes;       ///< with the mean 0
  Matrix regression;  ///< maps centred values to the transposed least-squares slope
};

RidgeProbes make_ridge_probes(Index dimension) {
  const Index pairs = dimension == 2 ? 48 : 128 + 2 * dimension;
  std::mt19937_64 random(dimension);
  const auto uniform = [&] { return std::ldexp(static_cast<double>(random() >> 12) + 0.5, -52); };
  Matrix nodes(2 * pairs, dimension);
  for (Index p = 0; p < pairs; ++p) {
    const double scale = std::ldexp(0.5, static_cast<int>(p % 4));
    for (Index axis = 0; axis < dimension; ++axis) {
      const double radius = std::sqrt(-2 * std::log(uniform()));
      nodes(p, axis) = scale * radius * std::cos(2 * std::numbers::pi * uniform());
      nodes(pairs + p, axis) = -nodes(p, axis);
    }
  }
  return {nodes, solve(nodes.transpose() * nodes, nodes.transpose())};
}

const RidgeProbes& ridge_probes(Index dimension) {
  thread_local std::map<Index, RidgeProbes> cache;
  RidgeProbes& probes = cache[dimension];
  if (probes.nodes.size() == 0) probes = make_ridge_probes(dimension);
  return probes;
}

/// Removes from the rows of `bends` their part along the longest, and returns its direction.
Vector take_longest_direction(Matrix& bends, const Matrix& taken) {
  Index longest = 0;
  bends.rowwise().squaredNorm().maxCoeff(&longest);
  Vector direction = bends.row(longest).transpose();
  direction -= taken * (taken.transpose() * direction);
  direction.normalize();
  const Vector parts = bends * direction;
  bends.noalias() -= parts * direction.transpose();
  return direction;
}

}  // namespace

std::optional<Ridge> Ridge::find(const VectorField& field, const Vector& mean, const Matrix& factor,
                                 double rounding) {
  const Index dimension = mean.size();
  const RidgeProbes& probes = ridge_probes(dimension);
  Matrix values(probes.nodes.rows(), dimension);
  field.evaluate(place_nodes(probes.nodes, mean, factor), values);
  // Some probes lie where the law has no mass to speak of, so this is no failure.
  if (!std::isfinite(values.sum())) return std::nullopt;

  // The gradient in z, less an affine function, lies in the span of the directions sought.
  Matrix bends = values * factor;
  Vector sizes = bends.rowwise().norm();
  bends.rowwise() -= Vector(bends.colwise().mean()).transpose();
  const Matrix slope = probes.regression * bends;
  bends.noalias() -= probes.nodes * slope;
  // A field that is far larger in the tails would drown its bends near the mean in rounding.
  const double largest = sizes.maxCoeff();
  std::nth_element(sizes.begin(), sizes.begin() + sizes.size() / 4, sizes.end());
  if (largest > 1e4 * sizes[sizes.size() / 4]) return std::nullopt;
  const double noise = 1e-13 * largest + 100 * rounding * slope.norm();

  Matrix directions(dimension, 0);
  while (bends.cwiseAbs().maxCoeff() > noise) {
    if (directions.cols() == std::min(dimension - 1, most_integral_dimensions)) return std::nullopt;
    const Vector direction = take_longest_direction(bends, directions);
    directions.conservativeResize(dimension, directions.cols() + 1);
    directions.rightCols(1) = direction;
  }
  if (directions.cols() == 0) {
    // In few dimensions quadrature looks more closely than the probes have.
    if (dimension <= most_integral_dimensions) return std::nullopt;
    directions = Matrix::Identity(dimension, 1);
  }
  return Ridge(std::move(directions), slope.transpose());
}

FieldFit Ridge::widen(FieldFit along, const Matrix& factor) const {
  const Index dimension = factor.rows();
  const Matrix across =
      Matrix::Identity(dimension, dimension) - directions_ * directions_.transpose();
  // The whitened Hessian is symmetric, so its columns along the ridge give its rows there.
  const Matrix known = factor.transpose() * along.slope * directions_.transpose();
  const Matrix hessian = known + (known.transpose() + across * curvature_) * across;
  along.slope = unwhitened(hessian.transpose(), factor).transpose();
  along.fit_error *= std::numbers::sqrt2;
  return along;
}

}  // namespace gaussgap
