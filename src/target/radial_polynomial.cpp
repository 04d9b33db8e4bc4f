#include "target/radial_polynomial.hpp"

#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "formula/proof/geometry.hpp"
#include "formula/proof/shape.hpp"
#include "numerics/algebra/polynomial.hpp"

namespace gaussgap {
namespace {

/// E p, E p z and E p z z', for a standard normal z and a polynomial p in a quadratic of z.
struct WeightedMoments {
  double zeroth;
  Vector first;
  Matrix second;
};

/// The quadratic u = sum of pull_i z_i + bend_i (z_i^2 - 1) / 2. Under the weight exp(s u), z_i is
/// normal with the variance 1 / (1 - s bend_i) and the mean s pull_i times that. Matching powers of
/// s gives the moments under any polynomial weight.
struct CentredQuadratic {
  Vector pull;
  Vector bend;

  WeightedMoments under(const std::vector<double>& weight) const {
    const Index size = std::ssize(weight);
    Matrix powers = Matrix::Ones(bend.size(), size + 1);
    for (Index k = 1; k <= size; ++k) powers.col(k) = powers.col(k - 1).cwiseProduct(bend);

    Vector cumulants = Vector::Zero(size);  // and moments, each over k!
    Vector moments = Vector::Unit(size, 0);
    for (Index k = 2; k < size; ++k) {
      cumulants(k) =
          (powers.col(k).sum() / double(k) + powers.col(k - 2).dot(pull.cwiseAbs2())) / 2;
      for (Index j = 2; j <= k; ++j)
        moments(k) += double(j) * cumulants(j) * moments(k - j) / double(k);
    }
    Vector derivatives = Vector::Zero(2 * size + 3);  // E of each of the weight's
    for (Index k = 0; k < size; ++k) {
      derivatives.head(k + 1) +=
          weight[k] * std::tgamma(double(k + 1)) * moments.head(k + 1).reverse();
    }
    Matrix hankel(size + 1, size + 1);
    for (Index k = 0; k <= size; ++k) hankel.col(k) = derivatives.segment(k + 2, size + 1);
    const Matrix pulls = pull.asDiagonal() * powers;
    WeightedMoments result{derivatives(0), pulls * derivatives.segment(1, size + 1),
                           pulls * hankel * pulls.transpose()};
    result.second.diagonal() += powers * derivatives.head(size + 1);
    return result;
  }
};

}  // namespace

std::optional<RadialPolynomial> RadialPolynomial::find(const Formula& potential) {
  formula::Graph graph = potential.expressions().graph;
  std::vector<formula::Operand> low;
  std::vector<formula::Operand> high;
  for (const formula::Operand& term : graph.summands(potential.expressions().roots.front())) {
    (graph[term.node].degree_at_most(2) ? low : high).push_back(term);
  }
  formula::Graph line;
  const std::optional<proof::Shape> shape = proof::shape_of(graph, graph.sum(high), line);
  if (!shape || !shape->radial) return std::nullopt;
  const auto profile = proof::Polynomial::expand(line, shape->profile);
  const auto rest = proof::Polynomial::expand(graph, graph.sum(low));
  if (!profile || !rest || profile->degree() < 2) return std::nullopt;

  const Index dimension = potential.variables();
  const proof::Quadratic quadratic(*rest, proof::first_indices(dimension));
  RadialPolynomial found;
  found.hessian_ = quadratic.hessian;
  found.linear_ = quadratic.linear;
  found.origin_.setZero(dimension);
  Matrix rows = Matrix::Zero(shape->rows.rows(), dimension);
  rows(Eigen::indexing::all, shape->support) = shape->rows;
  found.origin_(shape->support) = shape->origin;
  found.metric_ = rows.transpose() * rows;
  for (int power = 2; power <= profile->degree(); power += 2) {
    found.slope_.push_back(0.5 * power * (*profile)[proof::Polynomial::Monomial(power, 0)].value);
  }
  return found;
}

// With x = m + factor z, the gradient of q is push + spread z, and the field is p(q) times that.
Expectations RadialPolynomial::expectations(const Gaussian& law, bool residual) const {
  const Matrix root = law.factor();
  const SymmetricEigen modes = symmetric_eigen(2 * root.transpose() * metric_ * root);
  const Matrix factor = root * modes.vectors;
  const Vector offset = law.mean() - origin_;
  const Vector push = 2 * metric_ * offset;
  const Matrix spread = 2 * metric_ * factor;
  const CentredQuadratic quadratic{factor.transpose() * push, modes.values};

  // The value of p at the mean of q adds only an affine field.
  std::vector<double> weight = shifted(slope_, (offset.dot(push) + modes.values.sum()) / 2);
  const double level = std::exchange(weight[0], 0);
  const WeightedMoments once = quadratic.under(weight);
  const Vector mean = once.zeroth * push + spread * once.first;
  const Matrix slope = push * once.first.transpose() + spread * once.second;

  const Matrix& axes = law.principal().vectors;
  const Matrix unwhiten = modes.vectors.transpose() *
                          law.principal().values.cwiseSqrt().cwiseInverse().asDiagonal() *
                          axes.transpose();
  Expectations exact;
  exact.mean = hessian_ * law.mean() + linear_ + level * push + mean;
  exact.slope = hessian_ + 2 * level * metric_ + symmetric_part(slope * unwhiten);
  if (!exact.slope.allFinite()) throw ComputeError("the gradient of the potential overflows");
  if (!residual) return exact;

  const WeightedMoments twice = quadratic.under(product_of(weight, weight));
  const Eigen::ArrayXd along = axes.transpose() * push;
  const Matrix across = axes.transpose() * spread;
  const Eigen::ArrayXd whole = twice.zeroth * along.square() +
                               2 * along * (across * twice.first).array() +
                               (across * twice.second).cwiseProduct(across).rowwise().sum().array();
  const Eigen::ArrayXd fitted = (axes.transpose() * mean).array().square() +
                                (axes.transpose() * slope).rowwise().squaredNorm().array();
  // The residuals may be upper bounds, so they take up the rounding of this difference.
  const double rounding = 16 * proof::epsilon * std::sqrt(double(law.dimension()));
  exact.residual_squares = (whole - fitted).max(0) + rounding * whole.abs();
  return exact;
}

}  // namespace gaussgap
