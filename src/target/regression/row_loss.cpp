#include "target/regression/row_loss.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "gaussian/products.hpp"
#include "gaussian/quadrature_rules.hpp"
#include "parallel/vector_math.hpp"

namespace gaussgap {
namespace row_loss {
namespace {

// The logistic function has poles at +-i pi. Gauss-Hermite rules converge like powers of the spread
// over pi, and the trapezoid rule with step h in t like exp(-2 pi^2 / h).
constexpr double narrow_spread = 0.12;  // 8 Gauss-Hermite nodes
constexpr double medium_spread = 0.3;   // 16
constexpr double wide_spread = 1.0;     // the trapezoid rule in Z below it, and in t above
constexpr double trapezoid_step = 0.4;
constexpr Index steps_in_z = 26;  // each way, to where h_20 times the density vanishes
constexpr Index steps_in_t = 92;  // to where l'' does
/// Phi(t / probit_scale) is close to l'(t), and has a closed-form mean.
constexpr double probit_scale = 1.7;
/// A variance less the squares of coefficients has this relative rounding error at most.
constexpr double cancellation = 1e-13;

double normal_density(double z) { return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi); }
double normal_share(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// Row i has h_k(points[i]) for k < order.
Matrix hermite_table(const Vector& points, int order) {
  Matrix table = Matrix::Ones(points.size(), order);
  if (order > 1) table.col(1) = points;
  for (int k = 2; k < order; ++k) {
    table.col(k) = (points.cwiseProduct(table.col(k - 1)) - std::sqrt(k - 1) * table.col(k - 2)) *
                   (1 / std::sqrt(k));
  }
  return table;
}

Vector trapezoid_nodes(Index steps) {
  Vector nodes(2 * steps + 1);
  for (Index i = 0; i < nodes.size(); ++i) nodes[i] = trapezoid_step * double(i - steps);
  return nodes;
}

struct FixedRule {
  Vector nodes;
  Vector weights;
  Matrix weighted_hermite;  ///< zero at the orders that the nodes cannot resolve
};

FixedRule fixed_rule(const Vector& nodes, const Vector& weights) {
  FixedRule rule{nodes, weights, hermite_table(nodes, highest_row_order)};
  scale_rows(rule.weighted_hermite, weights, rule.weighted_hermite);
  rule.weighted_hermite.rightCols(std::max<Index>(0, highest_row_order - nodes.size())).setZero();
  return rule;
}

const std::array<FixedRule, 3>& fixed_rules() {
  static const std::array<FixedRule, 3> rules = [] {
    const Vector nodes = trapezoid_nodes(steps_in_z);
    return std::array{fixed_rule(gauss_hermite(8).nodes, gauss_hermite(8).weights),
                      fixed_rule(gauss_hermite(16).nodes, gauss_hermite(16).weights),
                      fixed_rule(nodes, trapezoid_step * nodes.unaryExpr(&normal_density))};
  }();
  return rules;
}

/// Replaces t by l'(t), and fills `curvatures` with l''(t).
GAUSSGAP_VECTORISED void logistic_derivatives(std::span<double> predictors, double* curvatures) {
  const std::size_t count = predictors.size();
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) curvatures[i] = -std::abs(predictors[i]);
  vector_math::exp({curvatures, count});
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const double larger = 1 / (1 + curvatures[i]);
    const double smaller = curvatures[i] * larger;
    predictors[i] = predictors[i] < 0 ? smaller : larger;
    curvatures[i] = smaller * larger;
  }
}

/// Until the rests are settled, curvature_rest holds the variance of l''.
void expand_by_rule(const FixedRule& rule, const std::vector<Index>& rows, const Vector& centres,
                    const Vector& spreads, RowExpansions& result) {
  const Index count = std::ssize(rows);
  const Index order = result.curvature.cols();
  Matrix slopes(count, rule.nodes.size());
  for (Index k = 0; k < slopes.cols(); ++k) {
    for (Index i = 0; i < count; ++i) {
      slopes(i, k) = centres[rows[i]] + spreads[rows[i]] * rule.nodes[k];
    }
  }
  Matrix curvatures(count, slopes.cols());
  logistic_derivatives(as_span(slopes), curvatures.data());
  Matrix means(count, 3);  // of l', of l'', and of the square of its deviation
  multiply_rows(slopes, rule.weights, means.col(0));
  multiply_rows(curvatures, rule.weights, means.col(1));
  curvatures.colwise() -= means.col(1);
  Matrix coefficients(count, order);
  multiply_rows(curvatures, rule.weighted_hermite.leftCols(order), coefficients);
  coefficients.col(0) = means.col(1);
  curvatures = curvatures.cwiseAbs2();
  multiply_rows(curvatures, rule.weights, means.col(2));
  for (Index i = 0; i < count; ++i) {
    result.slope[rows[i]] = means(i, 0);
    result.curvature.row(rows[i]) = coefficients.row(i);
    result.curvature_rest[rows[i]] = means(i, 2);
  }
}

/// A wide row's nodes stay where l'' lives, so their number does not grow with the spread.
void expand_wide_row(Index row, double centre, double spread, RowExpansions& result) {
  static const Vector nodes = trapezoid_nodes(steps_in_t);
  static const Matrix integrands = [] {
    Matrix table(nodes.size(), 3);  // l' less its probit, l'', and the square of that
    table.col(0) = nodes;
    logistic_derivatives(as_span(table).first(nodes.size()), table.col(1).data());
    for (Index i = 0; i < nodes.size(); ++i) table(i, 0) -= normal_share(nodes[i] / probit_scale);
    table.col(2) = table.col(1).cwiseAbs2();
    return table;
  }();
  const Vector z = (nodes.array() - centre) * (1 / spread);
  Vector density = -0.5 * z.cwiseAbs2();
  vector_math::exp(as_span(density));
  density *= trapezoid_step * normal_density(0) / spread;

  Vector means = Vector::Zero(3);
  add_cross_products(integrands, density, means);
  result.slope[row] = normal_share(centre / std::hypot(spread, probit_scale)) + means[0];
  result.curvature_rest[row] = means[2] - means[1] * means[1];
  result.curvature(row, 0) = means[1];
  const int order = static_cast<int>(result.curvature.cols());
  if (order == 1) return;
  // The density is zero long before the polynomials overflow.
  const Matrix hermite = hermite_table(z.cwiseMax(-40).cwiseMin(40), order);
  density.array() *= integrands.col(1).array();
  Vector coefficients = Vector::Zero(order);
  add_cross_products(hermite, density, coefficients);
  result.curvature.row(row) = coefficients;
}

void settle_logistic_rests(const Vector& spreads, RowExpansions& result) {
  const Index order = result.curvature.cols();
  for (Index i = 0; i < spreads.size(); ++i) {
    const double mean = result.slope[i];
    double curvature_left = (1 + cancellation) * result.curvature_rest[i];
    // l'^2 = l' - l'' gives the variance of l'.
    double slope_left = mean * (1 - mean) - result.curvature(i, 0) + cancellation;
    for (Index k = 0; k < order; ++k) {
      const double square = result.curvature(i, k) * result.curvature(i, k);
      if (k > 0) curvature_left -= square;
      slope_left -= spreads[i] * spreads[i] * square / double(k + 1);
    }
    result.curvature_rest[i] = std::sqrt(std::max(curvature_left, 0.0));
    result.slope_rest[i] = result.curvature_rest[i] / std::sqrt(double(order + 1));
    if (spreads[i] > medium_spread) {
      result.slope_rest[i] =
          std::min(result.slope_rest[i], std::sqrt(std::max(slope_left, 0.0)) / spreads[i]);
    }
  }
}

void expand_logistic(const Vector& centres, const Vector& spreads, RowExpansions& result) {
  std::array<std::vector<Index>, 3> rows_of_rule;
  for (Index i = 0; i < centres.size(); ++i) {
    if (spreads[i] > wide_spread) {
      expand_wide_row(i, centres[i], spreads[i], result);
    } else {
      rows_of_rule[(spreads[i] > narrow_spread) + (spreads[i] > medium_spread)].push_back(i);
    }
  }
  for (std::size_t k = 0; k < rows_of_rule.size(); ++k) {
    if (rows_of_rule[k].empty()) continue;
    expand_by_rule(fixed_rules()[k], rows_of_rule[k], centres, spreads, result);
  }
  settle_logistic_rests(spreads, result);
}

/// exp(centre + s Z) has the coefficients exp(centre + s^2 / 2) s^k / sqrt(k!).
void expand_poisson(const Vector& centres, const Vector& spreads, RowExpansions& result) {
  const Index order = result.curvature.cols();
  result.slope = centres + 0.5 * spreads.cwiseAbs2();
  vector_math::exp(as_span(result.slope));
  for (Index i = 0; i < centres.size(); ++i) {
    const double variance = spreads[i] * spreads[i];
    double term = 1;  // s^2k / k!
    for (Index k = 0; k < order; ++k) {
      result.curvature(i, k) = result.slope[i] * std::sqrt(term);
      term *= variance / double(k + 1);
    }
    double curvature_left = term;
    double slope_left = term / double(order + 1);
    for (double k = double(order) + 1; term > 1e-17 * curvature_left; ++k) {
      term *= variance / k;
      curvature_left += term;
      slope_left += term / (k + 1);
    }
    // Past overflow, exp(s^2) covers both sums.
    const bool finite = std::isfinite(curvature_left);
    const double whole = finite ? 0 : std::exp(centres[i] + variance);
    result.curvature_rest[i] = finite ? result.slope[i] * std::sqrt(curvature_left) : whole;
    result.slope_rest[i] = finite ? result.slope[i] * std::sqrt(slope_left) : whole;
  }
}

constexpr std::size_t most_rows_at_once = 1000;
constexpr std::size_t sum_lanes = 8;

/// Folds the values in an order that does not depend on the processor.
template <class Fold>
[[gnu::always_inline]] inline double fold_in_lanes(const double* values, std::size_t count,
                                                   double identity, Fold fold) {
  std::array<double, sum_lanes> lanes;
  lanes.fill(identity);
  std::size_t i = 0;
  for (; i + sum_lanes <= count; i += sum_lanes) {
    for (std::size_t k = 0; k < sum_lanes; ++k) lanes[k] = fold(lanes[k], values[i + k]);
  }
  for (; i < count; ++i) identity = fold(identity, values[i]);
  for (const double lane : lanes) identity = fold(identity, lane);
  return identity;
}

}  // namespace
}  // namespace row_loss

GAUSSGAP_VECTORISED double loss_and_slopes(Family family, std::span<double> predictors,
                                           const double* responses, bool wanted) {
  const std::size_t count = predictors.size();
  const bool logistic = family == Family::logistic;
  const double mirror = logistic ? -1 : 1;  // the logistic loss needs exp(-|t|)
  std::array<double, row_loss::most_rows_at_once> powers;
  std::array<double, row_loss::most_rows_at_once> terms;
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    powers[i] = std::min(predictors[i], mirror * predictors[i]);
  }
  vector_math::exp({powers.data(), count});
  if (logistic) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      const double t = predictors[i];
      terms[i] = (t < 0 ? 0 : t) - responses[i] * t;
      predictors[i] = (t < 0 ? powers[i] : 1) / (1 + powers[i]) - responses[i];
      powers[i] += 1;
    }
  } else {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      terms[i] = powers[i] - responses[i] * predictors[i];
      predictors[i] = powers[i] - responses[i];
    }
  }
  if (!wanted) return 0;
  const double sum = row_loss::fold_in_lanes(terms.data(), count, 0, std::plus());
  if (!logistic) return sum;
  // One logarithm serves all rows: the factors are at most 2, so their product cannot overflow.
  return sum + std::log(row_loss::fold_in_lanes(powers.data(), count, 1, std::multiplies()));
}

void loss_curvatures(Family family, std::span<double> predictors) {
  if (family == Family::poisson) return vector_math::exp(predictors);
  std::vector<double> slopes(predictors.begin(), predictors.end());
  row_loss::logistic_derivatives(slopes, predictors.data());
}

Vector least_curvatures(Family family, const Vector& centres, const Vector& spreads,
                        double radius) {
  // The logistic l'' is even, and both rise on the negative axis.
  Vector least = family == Family::logistic ? Vector(-centres.cwiseAbs()) : centres;
  least -= radius * spreads;
  loss_curvatures(family, as_span(least));
  return least;
}

RowExpansions expand_rows(Family family, const Vector& centres, const Vector& spreads, int order) {
  const Index rows = centres.size();
  RowExpansions result{Vector(rows), Matrix(rows, order), Vector(rows), Vector(rows)};
  if (family == Family::logistic) {
    row_loss::expand_logistic(centres, spreads, result);
  } else {
    row_loss::expand_poisson(centres, spreads, result);
  }
  return result;
}

int sufficient_row_order(double spread) {
  if (spread <= row_loss::narrow_spread) return 7;
  return spread <= row_loss::medium_spread ? 12 : highest_row_order;
}

}  // namespace gaussgap
