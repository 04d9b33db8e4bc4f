#include "bounds/posterior/estimate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/products.hpp"
#include "target/wells.hpp"
#include "variational/optimal_gaussian.hpp"

namespace gaussgap {
namespace {

/// Gauss-Hermite nodes an axis, by dimension. Four integrate a quartic's terms exactly.
constexpr std::array estimate_orders{200, 80, 30, 14, 8, 6, 4, 4};

/// Along an axis whose whitened residual has the mean square R, the target's variance is the
/// Gaussian's times 1 + R + ..., which diverges in a funnel as R nears 1. x^4 has R = 2/3.
constexpr double most_residual_square = 0.75;
/// The orders 3 and 4 hold a third of a kink's residual. Far less means a feature between nodes.
constexpr double least_share_seen = 0.05;
/// A whitened distance below this may be quadrature's own error.
constexpr double noise = 1e-6;
/// In standard deviations: expectations under the Gaussian say little of what lies beyond.
constexpr double reach = 4;
/// In standard deviations: a narrower well can lie between the nodes.
constexpr double narrowest_well = 0.1;

Estimate no_estimate(std::string reason) { return {{NAN, NAN}, std::move(reason)}; }

Estimate too_fine() {
  return no_estimate("the target has features far narrower than the Gaussian");
}

/// The cost of carrying each distant well's share of the mass to it.
Estimate cost_of_other_wells(const Dynamics& dynamics, const Gaussian& law) {
  const std::vector<Well> wells = find_wells(dynamics, {law.mean()}).found;
  const Matrix precision = law.precision();
  double mass = 0;
  Distances squares{0, 0};
  for (const Well& well : wells) {
    const double share = std::exp(well.log_mass - wells.front().log_mass);
    const Vector offset = well.place - law.mean();
    const double whitened = offset.dot(precision * offset);
    mass += share;
    const double width = precision.cwiseProduct(well.covariance).sum();
    if (whitened < reach * reach) {
      if (width < narrowest_well * narrowest_well) return too_fine();
      continue;
    }
    squares.euclidean += share * (offset.squaredNorm() + well.covariance.trace());
    squares.whitened += share * (whitened + width);
  }
  if (std::isnan(mass + squares.whitened))
    return no_estimate("the masses of its wells are unknown");
  mass = std::max(mass, 1.0);  // for a target with no well
  return {{std::sqrt(squares.euclidean / mass), std::sqrt(squares.whitened / mass)}, ""};
}

/// The cost of carrying mass out along the principal axes, to where the target is far heavier than
/// the Gaussian.
Distances cost_of_tails(const Dynamics& dynamics, const Gaussian& law) {
  constexpr double ratio = 1.15;
  constexpr Index count = 100;  // out to some million standard deviations
  Vector radii = Vector::Zero(2 * count + 1);
  for (Index k = 0; k < count; ++k) {
    radii[1 + k] = reach * std::pow(ratio, k + 1);
    radii[1 + count + k] = -radii[1 + k];
  }
  const Matrix factor = law.factor();
  Vector values(radii.size());
  Vector squares(law.dimension());
  for (Index axis = 0; axis < law.dimension(); ++axis) {
    dynamics.potential()->value(place_nodes(radii, law.mean(), factor.col(axis)), values);
    double square = 0;
    double mass = std::sqrt(2 * std::numbers::pi);
    for (Index k = 1; k < radii.size(); ++k) {
      const double radius = std::abs(radii[k]);
      const double rise = dynamics.beta() * (values[k] - values[0]);
      if (!(rise < radius * radius / 4)) continue;
      const double weight = std::exp(std::min(-rise, 300.0)) * radius * std::log(ratio);
      square += weight * std::pow(radius - reach, 2);
      mass += weight;
    }
    squares[axis] = square / mass;
  }
  return {std::sqrt(squares.dot(law.principal().values)), std::sqrt(squares.sum())};
}

/// Only a V that is not convex can have other wells, or tails heavier than an exponential's.
Estimate allow_for_the_distant(Estimate local, const Dynamics& dynamics, const Gaussian& law,
                               const Communicator& ranks) {
  if (!local.why_missing.empty() || dynamics.constants().alpha.value_or(-1) >= 0) return local;
  Estimate wells;
  Distances tails;
  ranks.agree([&] {
    wells = cost_of_other_wells(dynamics, law);
    tails = cost_of_tails(dynamics, law);
  });
  if (!wells.why_missing.empty()) return wells;
  // A ray only samples the tails, so it may correct an estimate but cannot make one.
  if (tails.whitened > 2 * std::hypot(local.whitened, wells.whitened) + noise) {
    return no_estimate("the target has heavy tails, or much mass far from the Gaussian");
  }
  const Distances distant = tails.whitened > 2 * wells.whitened ? tails : wells;
  return {{std::hypot(local.euclidean, distant.euclidean),
           std::hypot(local.whitened, distant.whitened)},
          ""};
}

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
    : precisions_(variances.cwiseInverse()),
      residual_squares_(Vector::Zero(variances.size())),
      leaks_(residual_squares_) {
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
  if (order < 3) return;
  for (const Index i : indices) {
    residual_squares_[i] += square;
    leaks_[i] += square * std::max(0.0, 1 - order * precisions_[i] / precision);
  }
}

// To first order, transport along a narrow axis pays for an entry that it shares with a wide one.
// To second order the wide axis's variance grows by its residual's mean square, which can cost
// more.
Estimate FirstOrderEstimate::result(const Vector& residual_squares) const {
  if (!(residual_squares.array() <= most_residual_square).all()) {
    return no_estimate("the target is too far from Gaussian for an expansion about one");
  }
  const double second_order = leaks_.cwiseAbs2().cwiseQuotient(precisions_).sum() / 4;
  return {{std::sqrt(std::max(euclidean_, second_order)), std::sqrt(whitened_)}, ""};
}

Estimate estimate_by_quadrature(const Dynamics& dynamics, const Gaussian& law,
                                const Expectations& field, const Communicator& ranks) {
  const Index size = law.dimension();
  const Vector& variances = law.principal().values;
  const WhitenedFit fit = whiten(field, law.factor(), dynamics.beta());
  FirstOrderEstimate estimate(variances, fit);
  const Vector squares =
      std::pow(dynamics.beta(), 2) * variances.cwiseProduct(field.residual_squares);
  if (size > std::ssize(estimate_orders)) {
    // Too many nodes: all of each axis's residual counts as of order 3 along that axis.
    for (Index i = 0; i < size; ++i) estimate.add(std::array{i, i, i}, 2 * squares[i]);
    return allow_for_the_distant(estimate.result(squares), dynamics, law, ranks);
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
  if (least_share_seen * squares.sum() > estimate.residual_squares().sum() + noise * noise) {
    return too_fine();
  }
  return allow_for_the_distant(estimate.result(squares), dynamics, law, ranks);
}

}  // namespace gaussgap
