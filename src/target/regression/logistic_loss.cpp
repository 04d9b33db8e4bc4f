#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "numerics/simd/fold_in_lanes.hpp"
#include "numerics/simd/vector_math.hpp"
#include "numerics/special/normal.hpp"
#include "target/regression/row_rules.hpp"

namespace gaussgap {
namespace logistic {
namespace {

// The logistic function has poles at +-i pi. Gauss-Hermite rules converge like powers of the spread
// over pi, and the trapezoid rule with step h in t like exp(-2 pi^2 / h).
constexpr double narrow_spread = 0.12;  // 8 Gauss-Hermite nodes
constexpr double medium_spread = 0.3;   // 16
constexpr double wide_spread = 1.0;     // the trapezoid rule in Z below it, and in t above
constexpr Index steps_in_t = 92;        // each way at least, to where l'' vanishes
/// Phi(t / probit_scale) is close to l'(t), and has a closed-form mean.
constexpr double probit_scale = 1.7;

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

// A wide row's nodes stay where l'' lives, so their number does not grow with the spread. They are
// taken in stretches, each with a node at its middle and so many on either side.
constexpr int stretches = 7;
constexpr int half_stretch = 13;
constexpr int stretch_nodes = 2 * half_stretch + 1;
constexpr int wide_nodes = stretches * stretch_nodes;
static_assert(wide_nodes > 2 * steps_in_t && wide_nodes % 2 == 1);

/// A number for each of the rows that are expanded together.
constexpr std::size_t wide_lanes = 8;
using Lanes [[gnu::vector_size(wide_lanes * sizeof(double))]] = double;

/// At each node: t, l' less its probit, and l''.
const Matrix& wide_table() {
  static const Matrix table = [] {
    Matrix columns(wide_nodes, 3);
    columns.col(0) = columns.col(1) = trapezoid_nodes(wide_nodes / 2);
    logistic_derivatives({&columns(0, 1), wide_nodes}, &columns(0, 2));
    for (Index i = 0; i < columns.rows(); ++i)
      columns(i, 1) -= normal_mass_below(columns(i, 0) / probit_scale);
    return columns;
  }();
  return table;
}

/// exp(-z^2 / 2) at each node. Its ratios from node to node are a geometric sequence, so three
/// exponentials serve a stretch, and the errors that build up stay below 1e-13.
[[gnu::always_inline]] inline void fill_bell(const Lanes& centres, const Lanes& inverse_spreads,
                                             Lanes* bell) {
  // A stretch that far out is all below 1e-110, and soon subnormal, which is very slow.
  constexpr double farthest = 28;
  const Lanes step = row_step * inverse_spreads;
  Lanes seeds[3 * stretches + 1];  // values, ratios up and down, and the ratios' own ratio
  for (int k = 0; k < stretches; ++k) {
    const Lanes z = (wide_table()(k * stretch_nodes + half_stretch, 0) - centres) * inverse_spreads;
    for (std::size_t i = 0; i < wide_lanes; ++i) {
      const bool near = std::abs(z[i]) < farthest;
      seeds[3 * k][i] = near ? -0.5 * z[i] * z[i] : -1000;
      seeds[3 * k + 1][i] = near ? -step[i] * (step[i] / 2 + z[i]) : 0;
      seeds[3 * k + 2][i] = near ? -step[i] * (step[i] / 2 - z[i]) : 0;
    }
  }
  seeds[3 * stretches] = -step * step;
  vector_math::exp({reinterpret_cast<double*>(seeds), std::size(seeds) * wide_lanes});
  for (int k = 0; k < stretches; ++k) {
    Lanes* const middle = bell + k * stretch_nodes + half_stretch;
    Lanes up = seeds[3 * k + 1];
    Lanes down = seeds[3 * k + 2];
    *middle = seeds[3 * k];
#pragma GCC unroll 13
    for (int j = 1; j <= half_stretch; ++j) {
      middle[j] = middle[j - 1] * up;
      middle[-j] = middle[1 - j] * down;
      up *= seeds[3 * stretches];
      down *= seeds[3 * stretches];
    }
  }
}

/// Sets `sum` to that of the terms that `term(node, value)` writes, in three chains of additions.
template <class Term>
[[gnu::always_inline]] inline void sum_over_nodes(Lanes& sum, Term term) {
  static_assert(wide_nodes % 3 == 0);
  Lanes sums[3] = {};
  for (int node = 0; node < wide_nodes; node += 3) {
#pragma GCC unroll 3
    for (int j = 0; j < 3; ++j) {
      Lanes value;
      term(node + j, value);
      sums[j] += value;
    }
  }
  sum = sums[0] + sums[1] + sums[2];
}

GAUSSGAP_VECTORISED void expand_wide_rows(std::span<const Index> rows, const Vector& centres,
                                          const Vector& spreads, RowExpansions& result) {
  const double* const nodes = wide_table().col(0).data();
  const double* const slopes = wide_table().col(1).data();
  const double* const curvatures = wide_table().col(2).data();
  const Index order = result.curvature.cols();
  for (std::size_t first = 0; first < rows.size(); first += wide_lanes) {
    const std::size_t count = std::min(wide_lanes, rows.size() - first);
    Lanes centre;
    Lanes inverse;
    for (std::size_t i = 0; i < wide_lanes; ++i) {
      const Index row = rows[first + std::min(i, count - 1)];
      centre[i] = centres[row];
      inverse[i] = spreads[row];
    }
    inverse = 1 / inverse;
    const auto integrate = [&](double* column, auto term) __attribute__((always_inline)) {
      Lanes sum;
      sum_over_nodes(sum, term);
      sum *= row_step * normal_density(0) * inverse;
      for (std::size_t i = 0; i < count; ++i) column[rows[first + i]] = sum[i];
    };
    // The density, and then that times l'' h_k, for the even and the odd k.
    Lanes terms[2][wide_nodes];
    fill_bell(centre, inverse, terms[0]);
    integrate(result.slope.data(), [&](int n, Lanes& value) { value = terms[0][n] * slopes[n]; });
    integrate(&result.curvature(0, 0),
              [&](int n, Lanes& value) { value = terms[0][n] *= curvatures[n]; });
    for (std::size_t i = 0; i < count; ++i) {
      const double ratio = probit_scale * inverse[i];
      result.slope[rows[first + i]] +=
          normal_mass_below(centre[i] * inverse[i] / std::sqrt(1 + ratio * ratio));
    }
    if (order == 1) continue;

    integrate(result.curvature_rest.data(),
              [&](int n, Lanes& value) { value = terms[0][n] * curvatures[n]; });
    for (const Index row : rows.subspan(first, count)) {
      result.curvature_rest[row] -= result.curvature(row, 0) * result.curvature(row, 0);
    }
    integrate(&result.curvature(0, 1), [&](int n, Lanes& value) {
      value = terms[1][n] = (nodes[n] - centre) * inverse * terms[0][n];
    });
    for (Index k = 2; k < order; ++k) {
      const Lanes rise = inverse / std::sqrt(double(k));
      const double fall = std::sqrt(double(k - 1) / double(k));
      Lanes* const older = terms[k % 2];
      const Lanes* const last = terms[1 - k % 2];
      integrate(&result.curvature(0, k), [&](int n, Lanes& value) {
        value = older[n] = (nodes[n] - centre) * rise * last[n] - fall * older[n];
      });
    }
  }
}

constexpr RowQuadrature quadrature{
    {narrow_spread, medium_spread, wide_spread}, logistic_derivatives, expand_wide_rows};

void settle_slope_rests(const Vector& spreads, RowExpansions& result) {
  const Index order = result.curvature.cols();
  // l'^2 = l' - l'' gives the variance of l'.
  result.slope_rest =
      (result.slope.array() * (1 - result.slope.array()) - result.curvature.col(0).array()) /
      spreads.array().max(narrow_spread).square();
  for (Index k = 0; k < order; ++k) {
    result.slope_rest -= result.curvature.col(k).cwiseAbs2() * (1 / double(k + 1));
  }
}

GAUSSGAP_VECTORISED double evaluate(std::span<double> predictors, const double* responses,
                                    const double* weights, bool wanted) {
  const std::size_t count = predictors.size();
  std::array<double, most_rows_at_once> powers;
  std::array<double, most_rows_at_once> terms;
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) powers[i] = -std::abs(predictors[i]);
  vector_math::exp({powers.data(), count});
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const double t = predictors[i];
    terms[i] = (t < 0 ? 0 : t) - responses[i] * t;
    predictors[i] = (t < 0 ? powers[i] : 1) / (1 + powers[i]) - responses[i];
  }
  if (weights != nullptr) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) predictors[i] *= weights[i];
  }
  if (!wanted) return 0;
  std::array<double, most_rows_at_once> sums;
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) sums[i] = 1 + powers[i];
  if (weights != nullptr) {
    // A large weight would magnify what those sums lost to rounding, so that is put back.
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) terms[i] += (powers[i] - (sums[i] - 1)) / sums[i];
    vector_math::log({sums.data(), count});
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) terms[i] = weights[i] * (terms[i] + sums[i]);
    return fold_in_lanes(terms.data(), count, 0, std::plus());
  }
  // One logarithm serves all rows: the factors are at most 2, so their product cannot overflow.
  return fold_in_lanes(terms.data(), count, 0, std::plus()) +
         std::log(fold_in_lanes(sums.data(), count, 1, std::multiplies()));
}

/// Covers, relative to each mean, the rounding of a rule's nodes, weights, values and sums, and the
/// rule's own error in the means of l', l'' and its square, which is below 1e-13.
constexpr double rule_accuracy = 1e-12;

/// One row's errors in E l' and in the coefficients of l''.
struct CoefficientErrors {
  double slope;
  double mean;
  double higher;
  double rest;
};

/// With m nodes the coefficients are those of the polynomial that interpolates l'', which is within
/// sup |l^(m + 2)| s^m / sqrt(m!) of it in the mean square. Cauchy's estimate on circles of radius
/// 2.5 gives |l^(m + 2)| <= 17 m! l'' / 2.5^m.
CoefficientErrors gauss_hermite_errors(double slope, double mean, double variance, double rest,
                                       double spread, double blur) {
  const double square = spread * spread * (1 / 6.25);
  const double eighth = (square * square) * (square * square);
  // 17 sqrt(m!), times 2.5 exp(2 s sqrt(m)) for the most that l'' exceeds its mean.
  const double missed = spread > narrow_spread ? 2.2e9 * eighth * eighth : 1.7e4 * eighth;
  const double shift = rule_accuracy + 5 * blur * spread;
  const double apart = (missed + shift) * mean;
  const double rounding = rule_accuracy * variance;
  return {shift * slope, shift * mean, apart,
          rounding + apart * (2 * std::sqrt(std::max(rest, 0.0) + rounding) + apart)};
}

/// At least E exp(rate (t - edge)) for some rate from 0 to `most`, with t of the mean -|centre|.
double chernoff(double centre, double spread, double edge, double most) {
  const double gap = std::abs(centre) + edge;
  const double rate = std::clamp(gap / (spread * spread), 0.0, most);
  return std::exp(rate * (rate * spread * spread / 2 - gap));
}

/// The trapezoid rule errs by what the strip |Im t| < 2.5 allows, and by the nodes that it leaves
/// out. A blurred centre or spread changes the normal density, and not the integrand.
CoefficientErrors trapezoid_errors(double slope, double mean, double variance, Index order,
                                   double centre, double spread, double blur) {
  const bool wide = spread > wide_spread;
  constexpr double last_node = row_step * steps_in_t;
  // For the nodes in t that are left out, where l'' < exp(-|t|) < 1.1e-16.
  const double outside = wide ? 4e-16 * std::sqrt(chernoff(centre, spread, -last_node, 2)) : 0;
  const double size = 1.2 * (std::sqrt(std::abs(variance) + mean * mean) + outside);
  const auto count = static_cast<double>(order);
  CoefficientErrors errors{rule_accuracy * slope + 2 * blur * spread * size,
                           (rule_accuracy + 2 * blur) * size + outside};
  errors.higher =
      std::sqrt(count) * (((wide ? 1e-9 : 3e-8) + (3 * count + 4) * blur) * size + outside);
  const double all = errors.mean + errors.higher;
  errors.rest =
      (rule_accuracy + 1800 * blur) * size * size + outside * outside + all * (2 * size + all);
  if (wide) {
    // The probit's mean cancels against the sum, unless the row is so well predicted that both
    // vanish.
    const double from_limit = std::abs(slope - (centre > 0 ? 1 : 0));
    errors.slope = std::min(errors.slope + 1e-14, from_limit + 2 * chernoff(centre, spread, 0, 1));
  }
  return errors;
}

/// For |Im t| <= strip and any rate from 0 to 1, |l'| <= on_strip exp(rate Re t), and |l''| is at
/// most on_strip times that. Since l'(t) - 1 = -l'(-t), every centre may be taken as negative.
constexpr double strip = 2.6;
constexpr double on_strip = 3.75;  // 1 / cos(strip / 2)

/// The logarithm of a bound on |E f(t + radius)|, for |f| <= exp(rate Re t) on the strip at any
/// rate up to `most`. The contour follows the mean's imaginary part as far as the strip allows.
Eigen::ArrayXd log_mean_bound(const ComplexRows& rows, const Eigen::ArrayXd& radius, double most) {
  const double wobble = rows.wobble;
  const auto variances = rows.variances.array() + row_underflow;
  const Eigen::ArrayXd gap = rows.centres.array().abs() - rows.reaches.array() - radius;
  const Eigen::ArrayXd rate = ((1 - wobble) / (1 + wobble) * gap / variances).max(0).min(most);
  const auto beyond = (rows.reaches.array() + radius + wobble * rate * variances - strip).max(0);
  return rate * ((1 + wobble) / 2 * rate * variances - gap) +
         beyond.square() / (2 * (1 - wobble) * variances) - std::log1p(-wobble * wobble) / 4;
}

Eigen::ArrayXd bound_from_logarithm(Eigen::ArrayXd logarithms) {
  vector_math::exp(as_span(logarithms));
  return logarithms + row_underflow;
}

/// The rest is that of the Taylor series of E l''(X) l''(Y) in the covariance of X and Y, so it
/// shrinks like the variance to the power of the order.
Eigen::ArrayXd narrow_rest_bound(const ComplexRows& rows, int order) {
  const Eigen::ArrayXd variances = (1 + rows.wobble) * rows.variances.array();
  const Eigen::ArrayXd radius = (strip - rows.reaches.array() - 2 * variances).max(0);
  Eigen::ArrayXd bound =
      bound_from_logarithm(2 * (strip - rows.centres.array().abs() + variances).min(0)) *
      (std::pow(on_strip * (order + 1), 2) / std::sqrt(1 - rows.wobble * rows.wobble)) /
      radius.square();
  for (int k = 1; k <= order; ++k) bound *= k * (variances + row_underflow) / radius.square();
  return bound;
}

class Loss final : public RowLoss {
 public:
  const Family& family() const override {
    static constexpr Family facts{
        .separation =
            "is never negative where there is a success and never positive where there is "
            "a failure",
        .most_curvature = 0.25,
        .relative_bend = 1,
        .cancelling_spread = medium_spread};
    return facts;
  }
  /// l(t) - t = l(-t), which loses no digits where a row is well predicted.
  void prepare(RegressionRows& rows) const override { rows.reflect_likely_ones(); }
  /// With half a success and half a failure more.
  std::pair<Vector, Vector> first_fit(const RegressionRows& rows) const override {
    const auto trials = rows.weights.array();
    const Eigen::ArrayXd shares = (trials * rows.responses.array() + 0.5) / (trials + 1);
    return {(shares / (1 - shares)).log(), shares * (1 - shares)};
  }

  double loss_and_slopes(std::span<double> predictors, const double* responses,
                         const double* weights, bool wanted) const override {
    return evaluate(predictors, responses, weights, wanted);
  }

  void curvatures(std::span<double> predictors) const override {
    std::vector<double> slopes(predictors.begin(), predictors.end());
    logistic_derivatives(slopes, predictors.data());
  }

  RowExpansions expand(const Vector& centres, const Vector& spreads, int order) const override {
    RowExpansions result = quadrature.expand(centres, spreads, order);
    if (order > 1) settle_slope_rests(spreads, result);
    return result;
  }

  RowErrors errors(const RowExpansions& series, const Vector& centres, const Vector& spreads,
                   double blur) const override {
    const Index rows = centres.size();
    const Index order = series.curvature.cols();
    Vector variances = series.curvature_rest;
    for (Index k = 1; k < order; ++k) variances += series.curvature.col(k).cwiseAbs2();
    RowErrors result{Vector(rows), Vector(rows), Vector(rows), Vector(rows), Vector(rows)};
    for (Index i = 0; i < rows; ++i) {
      const double slope = series.slope[i];
      const double mean = series.curvature(i, 0);
      const double spread = spreads[i];
      const CoefficientErrors of =
          spread > medium_spread ? trapezoid_errors(std::abs(slope), mean, variances[i], order,
                                                    centres[i], spread, blur)
                                 : gauss_hermite_errors(slope, mean, variances[i],
                                                        series.curvature_rest[i], spread, blur);
      result.slope[i] = of.slope + row_underflow;
      result.mean_curvature[i] = of.mean + row_underflow;
      result.higher_curvature[i] = of.higher + row_underflow;
      result.curvature_rest[i] = of.rest + row_underflow;
      const double of_variance =
          1.1 * (of.slope + of.mean) +
          (rule_accuracy + 3 * blur) * (std::abs(slope * (1 - slope)) + mean);
      const double deviation = std::sqrt(std::abs(variances[i]) + of.rest) + of.higher;
      result.slope_rest[i] = spread > narrow_spread ? of_variance / (spread * spread) +
                                                          of.mean * (2 * mean + of.mean) +
                                                          2 * of.higher * deviation + row_underflow
                                                    : INFINITY;
    }
    return result;
  }

  RowMajorants majorants(const ComplexRows& rows, int order) const override {
    const Index count = rows.centres.size();
    const Eigen::ArrayXd no_radius = Eigen::ArrayXd::Zero(count);
    RowMajorants bounds{
        on_strip * bound_from_logarithm(log_mean_bound(rows, no_radius, 1)), Matrix(count, order),
        on_strip * on_strip * bound_from_logarithm(log_mean_bound(rows, no_radius, 2))};
    // Cauchy's estimate of derivative k + 1 of E l' in the centre, on about the best circle.
    const Eigen::ArrayXd room = strip - rows.reaches.array();
    const Eigen::ArrayXd spreads = ((1 + rows.wobble) * rows.variances.array()).sqrt();
    double factorials = on_strip;  // times (k + 1)! / sqrt(k!)
    for (int k = 0; k < order; ++k) {
      const Eigen::ArrayXd radius =
          ((room +
            (room.square() + 4 * (k + 1) * (1 - rows.wobble) * rows.variances.array()).sqrt()) /
           2)
              .max(1e-3);
      const Eigen::ArrayXd ratio = spreads / radius;
      Eigen::ArrayXd bound = bound_from_logarithm(log_mean_bound(rows, radius, 1)) / radius;
      for (int power = 0; power < k; ++power) bound *= ratio;
      if (k > 0) factorials *= (k + 1) / std::sqrt(k);
      bounds.curvature.col(k) = factorials * bound;
    }
    bounds.curvature_rest = narrow_rest_bound(rows, order)
                                .min(on_strip * on_strip * bounds.slope_square.array() +
                                     bounds.curvature.rowwise().squaredNorm().array());
    return bounds;
  }
};

}  // namespace
}  // namespace logistic

const RowLoss& logistic_loss() {
  static const logistic::Loss loss;
  return loss;
}

}  // namespace gaussgap
