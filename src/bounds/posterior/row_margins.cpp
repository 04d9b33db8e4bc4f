#include "bounds/posterior/row_margins.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "bounds/posterior/tail_excess.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/algebra/products.hpp"

namespace gaussgap {
namespace {

/// What each row brings to the sums over the rows, besides powers of its cosine with a margin.
struct RowTerms {
  RowTerms(const ExpandedRows& rows, const RowWiseBound& bound, double distance);

  Vector third_means;  ///< scale times spread E l'''
  Vector third_rests;  ///< the same, of the root mean square of l''' - E l'''
  Vector by_cost;      ///< for the rows whose change of psi is bounded by the transport's cost
  Vector by_distance;  ///< for the others, and for the tails of all
};

RowTerms::RowTerms(const ExpandedRows& rows, const RowWiseBound& bound, double distance)
    : third_means(rows.scales.cwiseProduct(rows.series.curvature.col(1))),
      third_rests(rows.count()),
      by_cost(Vector::Zero(rows.count())),
      by_distance(Vector::Zero(rows.count())) {
  // A row whose l'' strays by this many times its gamma would swamp the sum of squares.
  const double most_stray = 10 * (1 + std::sqrt(rows.dimension()));
  const Family& family = rows.loss.family();
  const Vector beyond = rows.rests_beyond(kept_row_order);
  const Vector variations = rows.rests_beyond(0);
  const double radius = bound.reach + 2 * rows.blur * (bound.reach + 1);
  const Vector least = rows.loss.least_curvatures(rows.centres, rows.spreads, radius);
  const Vector greatest = rows.loss.greatest_curvatures(rows.centres, rows.spreads, radius);
  for (Index i = 0; i < rows.count(); ++i) {
    const double mean = rows.series.curvature(i, 0);
    const double mean_error = rows.errors.mean_curvature[i] + 1e-12 * greatest[i];
    const double spread = (1 + rows.blur) * rows.spreads[i];
    // The sum of k o_k^2 beyond the kept orders, by Cauchy and Schwarz with the norm of l''''.
    const double fourth =
        family.relative_bend * std::hypot(mean + rows.errors.mean_curvature[i], variations[i]) +
        family.absolute_bend;
    double kept = 0;
    for (int k = 2; k <= kept_row_order; ++k) kept += k * std::pow(rows.series.curvature(i, k), 2);
    kept = std::sqrt(kept) + std::sqrt(kept_row_order) * rows.errors.higher_curvature[i];
    third_rests[i] =
        rows.scales[i] * std::sqrt(kept * kept + 1.09 * beyond[i] * spread * spread * fourth);

    if (!family.most_curvature) continue;
    const double near = std::max(greatest[i] - mean, mean - least[i]) + mean_error;
    const double anywhere = std::max(*family.most_curvature - mean, mean) + mean_error;
    const double stray = near + bound.epsilon * anywhere;
    by_distance[i] = 2 * bound.alpha * anywhere * rows.scales[i];
    if (stray * rows.weights[i] < most_stray * bound.gammas[i]) {
      by_cost[i] = rows.scales[i] * rows.weights[i] * stray * stray / bound.gammas[i];
    } else {
      by_distance[i] += rows.scales[i] * stray * distance;
    }
  }
}

/// For each margin, over all rows. Every cosine is raised by its own error.
struct MarginSums {
  MarginSums(const ExpandedRows& rows, const RowTerms& terms, const Matrix& units);

  Vector widest;       ///< max |c|
  Matrix third_means;  ///< the mean of the sum of c^2 l''' v, one margin a column
  Vector third_rests;
  Vector by_cost;
  Vector by_distance;
};

MarginSums::MarginSums(const ExpandedRows& rows, const RowTerms& terms, const Matrix& units)
    : widest(Vector::Zero(units.cols())),
      third_means(Matrix::Zero(units.rows(), units.cols())),
      third_rests(widest),
      by_cost(widest),
      by_distance(widest) {
  Matrix cosines;
  for_blocks({0, rows.count()}, cached_rows, [&](Index first, Index count) {
    const PointsIn directions = rows.directions.middleRows(first, count);
    const auto of_block = [&](const Vector& all) { return all.segment(first, count).array(); };
    cosines.resize(count, units.cols());
    multiply_rows(directions, units, cosines);
    Eigen::ArrayXd sizes;
    for (Index m = 0; m < units.cols(); ++m) {
      sizes = cosines.col(m).array().abs() + rows.rounding;
      widest[m] = std::max(widest[m], (sizes * of_block(rows.spreads)).maxCoeff());
      by_distance[m] += (sizes * of_block(terms.by_distance)).sum();
      by_cost[m] += (sizes.square() * of_block(terms.by_cost)).sum();
      third_rests[m] += (sizes.square().square() * of_block(terms.third_rests)).sum();
      cosines.col(m) = cosines.col(m).array().square() * of_block(terms.third_means);
    }
    add_cross_products(directions, cosines, third_means);
  });
  rows.ranks.max_in_place(as_span(widest));
  rows.ranks.sum_in_place(as_span(third_means));
  for (Vector* sum : {&third_rests, &by_cost, &by_distance}) rows.ranks.sum_in_place(as_span(*sum));
}

/// One margin's numbers, as the theorem names them.
struct MarginTerms {
  double e0;
  double e1;
  double e2;
  double residual;  ///< B
  double known_j;   ///< the second way to bound R; it may be infinite

  /// At least |sigma - 1|.
  double sd_error() const {
    // Where u . Y is clipped, and the root mean square that this takes off.
    static const auto clips = [] {
      std::array<std::pair<double, double>, 49> table;
      for (std::size_t k = 0; k < table.size(); ++k) {
        const double clip = static_cast<double>(k) / 8;
        table[k] = {clip, (1 + 1e-9) * std::numbers::sqrt2 * normal_excess(clip)};
      }
      return table;
    }();
    double excess = INFINITY;  // of the variance over 1
    for (const auto& [clip, nu] : clips) {
      const double fixed = clip * e1 + nu * residual;
      const double half = (e0 + nu) / 2;
      const double j = std::fmin(half + std::sqrt(half * half + fixed + e2), known_j);
      excess = std::fmin(excess, std::min(fixed + 2 * half * j, j * j + e2));
    }
    const double root = std::sqrt(1 + e2);
    return larger_bound(excess / (1 + std::sqrt(1 + excess)), e2 / (root * (1 + root)));
  }
};

}  // namespace

Margins bound_margins_by_rows(const ExpandedRows& rows, const HessianParts& parts,
                              const RowWiseBound& bound, double distance, double curvature,
                              const Matrix& units) {
  const Family& family = rows.loss.family();
  const Metric& metric = bound.metric;
  const auto measure = [&](const Matrix& columns) -> Vector {
    return bound.cost * cross_product(metric.inverse_root, columns).colwise().norm();
  };
  const Vector direct = measure(units).cwiseMin(distance);
  // A second pass over many pairs pays only if G is far from a multiple of I.
  constexpr double cheap_pass = 2e10;
  const bool closely =
      std::pow(static_cast<double>(rows.count()), 2) * static_cast<double>(rows.dimension()) <
          cheap_pass ||
      direct.mean() < 0.7 * bound.upper;
  const Vector variations = bound.cost * parts.variation_roots(units, metric, closely);
  const Vector residuals = parts.residual_roots(units);

  const RowTerms terms(rows, bound, distance);
  const MarginSums sums(rows, terms, units);
  const Vector third_means = measure(sums.third_means);
  const double third_coupling = greatest_in_metric(rows, rows.form(terms.third_rests), metric);

  const double a = rows.gradient;
  const double zeta =
      a + std::sqrt(parts.sum_above([](int j) { return j == 0 ? 1 : 0; })) * (1 + distance);
  double bend = family.relative_bend * (bound.noise + a * distance);  // Psi
  if (family.absolute_bend > 0) {
    bend +=
        family.absolute_bend * distance * distance * curvature / family.most_curvature.value() / 2;
  }

  Margins margins = Margins::unknown(units.cols());
  const double up =
      1 + 4 * rows.rounding + rounding_of(Index(rows.ranks.sum(double(rows.count()))));
  for (Index m = 0; m < units.cols(); ++m) {
    const double third =
        std::hypot(third_means[m] + bound.cost * metric.stretch * rows.higher_error,
                   bound.cost * std::sqrt(third_coupling * sums.third_rests[m]));
    const double known_j =
        residuals[m] + zeta + bound.cost * std::sqrt(sums.by_cost[m]) + sums.by_distance[m];
    const MarginTerms margin{up * direct[m], up * (variations[m] + bend * sums.widest[m] + zeta),
                             up * (third + bend * std::pow(sums.widest[m], 2) + zeta),
                             up * residuals[m], family.most_curvature ? up * known_j : INFINITY};
    margins.mean_upper[m] = std::fmin(margin.e0, margin.e1);
    margins.upper[m] = std::fmin(margin.e0, up * std::hypot(margin.e1, margin.sd_error()));
  }
  return margins;
}

}  // namespace gaussgap
