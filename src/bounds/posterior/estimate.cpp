#include "bounds/posterior/estimate.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/products.hpp"
#include "variational/sampled_optimum.hpp"
#include "variational/whitened_target.hpp"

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
constexpr double reach = Rays::nearest;
/// In standard deviations: a narrower well can lie between the nodes.
constexpr double narrowest_well = 0.1;

Estimate no_estimate(std::string reason) { return {{NAN, NAN}, std::move(reason)}; }

Estimate too_fine() {
  return no_estimate("the target has features far narrower than the Gaussian");
}

/// The cost of carrying each distant well's share of the mass to it.
Estimate cost_of_other_wells(const std::vector<Well>& wells, const Gaussian& law) {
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
Distances cost_of_tails(const Rays& rays, const Gaussian& law) {
  Vector squares(law.dimension());
  for (Index axis = 0; axis < law.dimension(); ++axis) {
    double square = 0;
    double mass = 1;
    for (const Index ray : {2 * axis, 2 * axis + 1}) {
      for (Index step = 0; step < rays.radii.size(); ++step) {
        const double radius = rays.radii[step];
        if (!(rays.rises(ray, step) < radius * radius / 4)) continue;
        square += rays.mass(ray, step) * std::pow(radius - reach, 2);
        mass += rays.mass(ray, step);
      }
    }
    squares[axis] = square / mass;
  }
  return {std::sqrt(squares.dot(law.principal().values)), std::sqrt(squares.sum())};
}

/// Only a V that is not convex can have other wells, or tails heavier than an exponential's.
Estimate allow_for_the_distant(const Estimate& local, const std::vector<Well>& found,
                               const Dynamics& dynamics, const Gaussian& law,
                               const Communicator& ranks) {
  Estimate wells = cost_of_other_wells(found, law);
  if (!wells.why_missing.empty()) return wells;
  const Distances tails = cost_of_tails(Rays(dynamics, {law.mean(), law.factor()}, ranks), law);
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
Matrix residual_moments(const QuadratureRule& rule, const Matrix& residuals) {
  const Index size = rule.nodes.cols();
  Matrix moments = Matrix::Zero(size, size * (size + 1) / 2 * (size + 1));
  for_blocks({0, rule.weights.size()}, cached_rows, [&](Index first, Index count) {
    const Matrix z = rule.nodes.middleRows(first, count);
    Matrix monomials(count, size + 1);
    Index column = 0;
    for (Index k = 0; k < size; ++k) {
      for (Index j = 0; j <= k; ++j, column += size + 1) {
        monomials.col(size) =
            rule.weights.segment(first, count).cwiseProduct(z.col(j)).cwiseProduct(z.col(k));
        scale_rows(z, monomials.col(size), monomials.leftCols(size));
        add_cross_products(residuals.middleRows(first, count), monomials,
                           moments.middleCols(column, size + 1));
      }
    }
  });
  return moments;
}

/// From the residuals at a rule's nodes, whose mean squares along the axes are `squares`.
Estimate local_estimate(const Gaussian& law, const WhitenedFit& fit, const Vector& squares,
                        const QuadratureRule& rule, const Matrix& residuals) {
  const Index size = law.dimension();
  FirstOrderEstimate estimate(law.principal().values, fit);
  if (size > std::ssize(estimate_orders)) {
    // Too many nodes: all of each axis's residual counts as of order 3 along that axis.
    for (Index i = 0; i < size; ++i) estimate.add(std::array{i, i, i}, 2 * squares[i]);
    return estimate.result(squares);
  }
  const Matrix moments = residual_moments(rule, residuals);
  Index column = 0;
  for (Index k = 0; k < size; ++k) {
    for (Index j = 0; j <= k; ++j, column += size + 1) {
      const Matrix terms = (j == k ? 1 : 2) * moments.middleCols(column, size + 1).cwiseAbs2();
      for (Index i = 0; i < size; ++i) {
        estimate.add(std::array{i, j, k}, terms(i, size));
        for (Index l = 0; l < size; ++l) estimate.add(std::array{i, j, k, l}, terms(i, l));
      }
    }
  }
  if (least_share_seen * squares.sum() > estimate.residual_squares().sum() + noise * noise) {
    return too_fine();
  }
  return estimate.result(squares);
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
// Beyond that, the mean square R of such entries divides the wide axis's variance by 1 - R, which
// can cost more.
Estimate FirstOrderEstimate::result(const Vector& residual_squares) const {
  if (!(residual_squares.array() <= most_residual_square).all()) {
    return no_estimate("the target is too far from Gaussian for an expansion about one");
  }
  const Vector growths = (1 - leaks_.array().min(most_residual_square)).rsqrt() - 1;
  const double second_order = growths.cwiseAbs2().cwiseQuotient(precisions_).sum();
  return {{std::sqrt(std::max(euclidean_, second_order)), std::sqrt(whitened_)}, ""};
}

Estimate estimate_by_quadrature(const Dynamics& dynamics, const Gaussian& law,
                                const Expectations& field, const Communicator& ranks) {
  const Index size = law.dimension();
  const WhitenedFit fit = whiten(field, law.factor(), dynamics.beta());
  const Vector squares =
      std::pow(dynamics.beta(), 2) * law.principal().values.cwiseProduct(field.residual_squares);
  QuadratureRule rule;
  Matrix residuals;
  if (size <= std::ssize(estimate_orders)) {
    rule = trimmed_gauss_hermite(estimate_orders[size - 1], size);
    residuals = whitened_gradients(dynamics, {law.mean(), law.factor()}, rule.nodes, ranks) -
                place_nodes(rule.nodes, fit.gradient, fit.hessian);
  }
  Estimate local = local_estimate(law, fit, squares, rule, residuals);
  if (!local.why_missing.empty() || dynamics.constants().is_convex()) return local;
  std::vector<Well> wells;
  ranks.agree([&] { wells = find_wells(dynamics, {law.mean()}).found; });
  return allow_for_the_distant(local, wells, dynamics, law, ranks);
}

Estimate estimate_by_sampling(const Dynamics& dynamics, const Gaussian& law,
                              const std::vector<Well>& wells, const Communicator& ranks) {
  QuadratureRule rule{sampling_nodes(law.dimension()), {}};
  rule.weights.setConstant(rule.nodes.rows(), 1 / static_cast<double>(rule.nodes.rows()));
  Matrix residuals = whitened_gradients(dynamics, {law.mean(), law.factor()}, rule.nodes, ranks);
  if (!residuals.allFinite()) return no_estimate("the model rejects points near the Gaussian");
  const WhitenedFit fit = fit_to_gradients(rule.nodes, residuals);
  residuals -= place_nodes(rule.nodes, fit.gradient, fit.hessian);
  // What the fit misses of an optimum is mostly the noise of other nodes.
  const WhitenedFit at_rest{Vector::Zero(law.dimension()),
                            Matrix::Identity(law.dimension(), law.dimension())};
  Estimate local =
      local_estimate(law, at_rest, residuals.cwiseAbs2().colwise().mean(), rule, residuals);
  if (!local.why_missing.empty()) return local;
  return allow_for_the_distant(local, wells, dynamics, law, ranks);
}

// To first order the target's offset from the optimum is orthogonal to every other Gaussian's.
Estimate estimate_beside(const Estimate& of_optimum, const Distances& apart, double stretch) {
  return {{std::hypot(apart.euclidean, of_optimum.euclidean),
           std::hypot(apart.whitened, stretch * of_optimum.whitened)},
          of_optimum.why_missing};
}

}  // namespace gaussgap
