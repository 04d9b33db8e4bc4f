#include "bounds/posterior/estimate.hpp"

#include <array>

#include "gaussian/products.hpp"
#include "gaussian/quadrature_rules.hpp"
#include "variational/optimal_gaussian.hpp"

namespace gaussgap {
namespace {

/// Gauss-Hermite nodes an axis, by dimension. Four integrate a quartic's terms exactly.
constexpr std::array estimate_orders{200, 80, 30, 14, 8, 6, 4, 4};

/// For j <= k in turn, the columns E[r z_j z_k] and E[r z_j z_k z_l] for each l. The residual r of
/// the whitened gradient is orthogonal to 1 and z, so these are the derivatives of orders 3 and 4.
Matrix residual_moments(const Dynamics& dynamics, const Gaussian& law, const WhitenedFit& fit,
                        const Communicator& ranks) {
  const Index size = law.dimension();
  const QuadratureRule& rule = trimmed_gauss_hermite(estimate_orders[size - 1], size);
  const Matrix factor = law.factor();
  const Matrix to_whitened = dynamics.beta() * factor;
  Matrix moments = Matrix::Zero(size, size * (size + 1) / 2 * (size + 1));
  ranks.agree([&] {
    for_blocks(ranks.share(rule.weights.size()), cached_rows, [&](Index first, Index count) {
      const Matrix z = rule.nodes.middleRows(first, count);
      Matrix gradients(count, size);
      dynamics.potential()->gradient(place_nodes(z, law.mean(), factor), gradients);
      Matrix residuals = gradients * to_whitened;
      residuals -= place_nodes(z, fit.gradient, fit.hessian);
      Matrix monomials(count, size + 1);
      Index column = 0;
      for (Index k = 0; k < size; ++k) {
        for (Index j = 0; j <= k; ++j, column += size + 1) {
          monomials.col(size) =
              rule.weights.segment(first, count).cwiseProduct(z.col(j)).cwiseProduct(z.col(k));
          scale_rows(z, monomials.col(size), monomials.leftCols(size));
          add_cross_products(residuals, monomials, moments.middleCols(column, size + 1));
        }
      }
    });
  });
  ranks.sum_in_place(as_span(moments));
  return moments;
}

}  // namespace

FirstOrderEstimate::FirstOrderEstimate(const Vector& variances, const WhitenedFit& fit)
    : precisions_(variances.cwiseInverse()) {
  for (Index i = 0; i < variances.size(); ++i) {
    add(std::array{i}, std::pow(fit.gradient[i], 2));
    for (Index j = 0; j < variances.size(); ++j) {
      add(std::array{i, j}, std::pow(fit.hessian(i, j) - (i == j ? 1 : 0), 2));
    }
  }
}

void FirstOrderEstimate::add(std::span<const Index> indices, double square) {
  double order = 0;
  double precision = 0;
  for (const Index i : indices) {
    square /= ++order;
    precision += precisions_[i];
  }
  euclidean_ += square / precision;
  whitened_ += square / order;
}

Distances estimate_by_quadrature(const Dynamics& dynamics, const Gaussian& law,
                                 const Expectations& field, const Communicator& ranks) {
  const Index size = law.dimension();
  const Vector& variances = law.principal().values;
  const WhitenedFit fit = whiten(field, law.factor(), dynamics.beta());
  FirstOrderEstimate estimate(variances, fit);
  if (size > std::ssize(estimate_orders)) {
    // Too many nodes: all of each axis's residual counts as of order 3 along that axis.
    for (Index i = 0; i < size; ++i) {
      estimate.add(std::array{i, i, i},
                   2 * std::pow(dynamics.beta(), 2) * variances[i] * field.residual_squares[i]);
    }
    return estimate.distances();
  }
  const Matrix moments = residual_moments(dynamics, law, fit, ranks);
  Index column = 0;
  for (Index k = 0; k < size; ++k) {
    for (Index j = 0; j <= k; ++j, column += size + 1) {
      const Matrix squares = (j == k ? 1 : 2) * moments.middleCols(column, size + 1).cwiseAbs2();
      for (Index i = 0; i < size; ++i) {
        estimate.add(std::array{i, j, k}, squares(i, size));
        for (Index l = 0; l < size; ++l) estimate.add(std::array{i, j, k, l}, squares(i, l));
      }
    }
  }
  return estimate.distances();
}

}  // namespace gaussgap
