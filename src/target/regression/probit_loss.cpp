#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <vector>

#include "gaussian/quadrature/graded_rule.hpp"
#include "numerics/simd/fold_in_lanes.hpp"
#include "numerics/simd/vector_math.hpp"
#include "numerics/special/chebyshev.hpp"
#include "numerics/special/normal.hpp"
#include "target/regression/row_rules.hpp"

// l(t) = -log P(Z > t) is the loss of a response of 0, and l' is the normal law's hazard.
namespace gaussgap {
namespace probit {
namespace {

/// For |Im t| <= strip, |l''| <= curvature_on_strip and |l'| <= slope_on_strip l'(Re t).
constexpr double strip = 1.2;
constexpr double curvature_on_strip = 23;
constexpr double slope_on_strip = 3.6;

/// The mean excess E[Z - x | Z > x] = l'(x) - x for x >= 0, times x + excess_scale, is a series of
/// this degree in (x - excess_scale) / (x + excess_scale).
constexpr int excess_degree = 30;
constexpr double excess_scale = 4;

long double mean_excess(long double x) {
  if (x < 2) {
    return std::exp(-x * x / 2) * std::sqrt(2 / std::numbers::pi_v<long double>) /
               std::erfc(x / std::numbers::sqrt2_v<long double>) -
           x;
  }
  long double fraction = 0;  // Laplace's
  for (int k = 400; k > 0; --k) fraction = k / (x + fraction);
  return fraction;
}

const Vector& excess_series() {
  static const Vector series =
      chebyshev_transform(excess_degree) *
      chebyshev_nodes(excess_degree)
          .unaryExpr([](double y) {
            if (y == 1) return 1.0;
            const long double x = excess_scale * (1.0L + y) / (1.0L - y);
            return static_cast<double>(mean_excess(x) * (x + excess_scale));
          })
          .eval();
  return series;
}

/// Replaces each t by l'(t), and fills `curvatures` with l''(t).
GAUSSGAP_VECTORISED void hazard_derivatives(std::span<double> predictors, double* curvatures) {
  const std::size_t count = predictors.size();
  std::array<double, excess_degree + 1> series;
  std::copy_n(excess_series().data(), series.size(), series.begin());
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) curvatures[i] = -0.5 * predictors[i] * predictors[i];
  vector_math::exp({curvatures, count});
  const double peak = normal_density(0);
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const double t = predictors[i];
    const double x = std::abs(t);
    const double inverse = 1 / (x + excess_scale);
    const double y = (x - excess_scale) * inverse;
    double next = 0;
    double current = 0;
#pragma GCC unroll 30
    for (int n = excess_degree; n > 0; --n) {
      const double before = (series[n] - next) + 2 * y * current;
      next = current;
      current = before;
    }
    const double excess = (series[0] + y * current - next) * inverse;
    const double hazard = x + excess;
    const double density = peak * curvatures[i];
    const double slope = t < 0 ? density * hazard / (hazard - density) : hazard;
    predictors[i] = slope;
    curvatures[i] = slope * (t < 0 ? slope + x : excess);
  }
}

/// P(Z > t) is the density over l'(t).
double sum_of_losses(const double* predictors, const double* slopes, const double* weights,
                     std::size_t count) {
  // Below this the loss is the mass below t, to rounding, and the quotient would keep few digits.
  constexpr double far_left = -3;
  std::array<double, most_rows_at_once> terms;
  for (std::size_t i = 0; i < count; ++i) terms[i] = slopes[i] / normal_density(0);
  vector_math::log({terms.data(), count});
  for (std::size_t i = 0; i < count; ++i) {
    const double t = predictors[i];
    terms[i] = t < far_left ? -std::log1p(-normal_mass_below(t)) : terms[i] + t * t / 2;
    if (weights != nullptr) terms[i] *= weights[i];
  }
  return fold_in_lanes(terms.data(), count, 0, std::plus());
}

/// It leaves the variance of l' in slope_rest.
void expand_on_panels(Index row, double centre, double spread, RowExpansions& result) {
  constexpr double lowest = -12;  // below which l' and l'' are under 1e-30
  // Far to the right the panels are laid out in Z, since t would round Z's digits away.
  const bool far = centre >= 16 * spread;
  GradedRule rule =
      far ? graded_rule(0, 1, -INFINITY, [](double) { return 2.0; })
          : graded_rule(centre, spread, lowest, [](double t) { return std::max(strip, t / 2); });
  if (far) rule.points = centre + spread * rule.normals.array();
  Vector curvatures(rule.points.size());
  hazard_derivatives(as_span(rule.points), curvatures.data());
  result.slope[row] = rule.weights.dot(rule.points);
  result.slope_rest[row] =
      rule.weights.dot(rule.points.cwiseAbs2()) - std::pow(result.slope[row], 2);
  Vector current = rule.weights.cwiseProduct(curvatures);  // times h_k
  const double mean = result.curvature(row, 0) = current.sum();
  result.curvature_rest[row] = current.dot(curvatures) - mean * mean;
  Vector other = Vector::Zero(current.size());
  for (Index k = 1; k < result.curvature.cols(); ++k) {
    other = (rule.normals.cwiseProduct(current) - std::sqrt(double(k - 1)) * other) *
            (1 / std::sqrt(double(k)));
    current.swap(other);
    result.curvature(row, k) = current.sum();
  }
}

void expand_wide_rows(std::span<const Index> rows, const Vector& centres, const Vector& spreads,
                      RowExpansions& result) {
  for (const Index row : rows) expand_on_panels(row, centres[row], spreads[row], result);
}

constexpr RowQuadrature quadrature{{0.05, 0.14, 0.55}, hazard_derivatives, expand_wide_rows};

/// One row's errors, as docs/theory/regression-expectations.md derives them.
struct Errors {
  double slope;
  double mean;
  double higher;
  double rest;
  double slope_rest = INFINITY;
};

Errors errors_of_row(double centre, double spread, double blur, double rest, double of_orders) {
  // In so many standard deviations and units, the row is predicted right.
  if (const double margin = -centre / (1 + spread) * (1 - 3 * blur); margin >= 13) {
    const double size = 4 * std::exp(-margin * margin / 4);
    return {size * (1 + spread), size, 5 * size, 25 * size * size,
            spread > quadrature.widest[2] ? 100 * size * size : INFINITY};
  }
  const double shift = 2 * blur * spread +
                       100 * std::numeric_limits<double>::epsilon() * (std::abs(centre) + spread);
  const double moved = 0.3 * shift + 4e-12;
  const double steepest = 1 + std::abs(centre) + 15 * spread;  // at least l' at every node
  Errors errors{shift + 1e-12 * steepest, moved};
  double of_rest = 1e-12;
  double apart = moved;  // in the mean square, between l'' and the function that was expanded
  if (spread > quadrature.widest[1]) {
    errors.higher = moved + of_orders;
    of_rest = 1e-10 + 3 * (of_orders + 4e-12);
  } else {
    // curvature_on_strip sqrt(m!) (s / strip)^m, for m nodes.
    const double eighth = std::pow(spread / strip, 8);
    errors.higher = apart +=
        spread > quadrature.widest[0] ? 1.1e8 * eighth * eighth : 4700 * eighth;
  }
  errors.rest = of_rest + apart * (2 * std::sqrt(std::max(rest, 0.0) + of_rest) + apart);
  if (spread > quadrature.widest[2]) {
    const double change = shift / spread;  // in the standard deviation of l', which is at most s
    const double all = errors.mean + errors.higher;
    errors.slope_rest =
        2e-11 * std::pow(steepest / spread, 2) + change * (3 + change) + all * (2 + all);
  }
  return errors;
}

class Loss final : public RowLoss {
 public:
  const Family& family() const override {
    static const Family facts{.separation = logistic_loss().family().separation,
                              .most_curvature = 1,
                              .rising = true,
                              .absolute_bend = 0.3,
                              .cancelling_spread = 1};
    return facts;
  }
  /// The loss of a success is l(-t), so a row with both outcomes becomes two.
  void prepare(RegressionRows& rows) const override {
    rows.reflect_likely_ones();
    const Index first = rows.responses.size();
    const Index size = first + (rows.responses.array() > 0).count();
    rows.design.conservativeResize(size, Eigen::NoChange);
    rows.offsets.conservativeResize(size);
    rows.weights.conservativeResize(size);
    for (Index i = 0, added = first; i < first; ++i) {
      if (rows.responses[i] == 0) continue;
      rows.design.row(added) = -rows.design.row(i);
      rows.offsets[added] = -rows.offsets[i];
      rows.weights[added++] = rows.weights[i] * rows.responses[i];
      rows.weights[i] *= 1 - rows.responses[i];
    }
    rows.responses.setZero(size);
  }
  /// Newton's step from t = 0.
  std::pair<Vector, Vector> first_fit(const RegressionRows& rows) const override {
    const Index count = rows.responses.size();
    return {Vector::Constant(count, -std::sqrt(std::numbers::pi / 2)),
            Vector::Constant(count, 2 / std::numbers::pi)};
  }

  double loss_and_slopes(std::span<double> predictors, const double* /*responses*/,
                         const double* weights, bool wanted) const override {
    std::array<double, most_rows_at_once> places;
    std::array<double, most_rows_at_once> unused;
    std::ranges::copy(predictors, places.begin());
    hazard_derivatives(predictors, unused.data());
    const double sum =
        wanted ? sum_of_losses(places.data(), predictors.data(), weights, predictors.size()) : 0;
    for (std::size_t i = 0; weights != nullptr && i < predictors.size(); ++i) {
      predictors[i] *= weights[i];
    }
    return sum;
  }

  void curvatures(std::span<double> predictors) const override {
    std::vector<double> slopes(predictors.begin(), predictors.end());
    hazard_derivatives(slopes, predictors.data());
  }

  RowExpansions expand(const Vector& centres, const Vector& spreads, int order) const override {
    RowExpansions series = quadrature.expand(centres, spreads, order);
    const Vector kept =
        series.curvature.cwiseAbs2() * Vector::LinSpaced(order, 1, order).cwiseInverse();
    series.slope_rest =
        (spreads.array() > quadrature.widest[2])
            .select(series.slope_rest.array() / spreads.array().square() - kept.array(), 0);
    return series;
  }

  RowErrors errors(const RowExpansions& series, const Vector& centres, const Vector& spreads,
                   double blur) const override {
    const Index rows = centres.size();
    const auto highest = static_cast<double>(series.curvature.cols() - 1);
    const double of_orders = 4e-12 * std::sqrt(highest) * std::exp(2.2 * std::sqrt(highest));
    RowErrors result{Vector(rows), Vector(rows), Vector(rows), Vector(rows), Vector(rows)};
    for (Index i = 0; i < rows; ++i) {
      const Errors of =
          errors_of_row(centres[i], spreads[i], blur, series.curvature_rest[i], of_orders);
      result.slope[i] = of.slope + row_underflow;
      result.mean_curvature[i] = of.mean + row_underflow;
      result.higher_curvature[i] = of.higher + row_underflow;
      result.curvature_rest[i] = of.rest + row_underflow;
      result.slope_rest[i] = of.slope_rest + row_underflow;
    }
    return result;
  }

  RowMajorants majorants(const ComplexRows& rows, int order) const override {
    const double wobble = rows.wobble;
    const Eigen::ArrayXd variances = rows.variances.array() + row_underflow;
    const Eigen::ArrayXd room = strip - rows.reaches.array();
    // At least the integral of the complex normal density's modulus, on the nearest line of the
    // strip, if the centre may move by `radius` more.
    const auto mass = [&](const Eigen::ArrayXd& radius) -> Eigen::ArrayXd {
      Eigen::ArrayXd logarithms = (radius - room).max(0).square() / (2 * (1 - wobble) * variances) -
                                  std::log1p(-wobble * wobble) / 4;
      vector_math::exp(as_span(logarithms));
      return logarithms;
    };
    const Eigen::ArrayXd plain = mass(Eigen::ArrayXd::Zero(room.size()));
    const Eigen::ArrayXd spreads = ((1 + wobble) * variances).sqrt();
    // l'(t) <= 1 + |t|, and that modulus is a normal density, shifted and widened.
    const Eigen::ArrayXd farthest = rows.centres.array().abs() +
                                    rows.reaches.array() / (1 - wobble) +
                                    spreads * std::sqrt((1 + wobble) / (1 - wobble));
    RowMajorants bounds{slope_on_strip * plain * (1 + farthest), Matrix(room.size(), order),
                        plain * (slope_on_strip * (1 + farthest)).square()};
    // Cauchy's estimate of derivative k of E l'' in the centre, on about the best circle.
    bounds.curvature.col(0) = curvature_on_strip * plain;
    double root_factorial = 1;
    for (int k = 1; k < order; ++k) {
      const Eigen::ArrayXd radius =
          ((room + (room.square() + 4 * k * (1 - wobble) * variances).sqrt()) / 2).max(1e-3);
      const Eigen::ArrayXd ratio = spreads / radius;
      Eigen::ArrayXd bound = curvature_on_strip * (root_factorial *= std::sqrt(k)) * mass(radius);
      for (int power = 0; power < k; ++power) bound *= ratio;
      bounds.curvature.col(k) = bound;
    }
    // The rest is that of the Taylor series of E l''(X) l''(Y) in the covariance of X and Y.
    constexpr double square = curvature_on_strip * curvature_on_strip;
    Eigen::ArrayXd narrow =
        Eigen::ArrayXd::Constant(room.size(), square / std::sqrt(1 - wobble * wobble));
    for (int k = 1; k <= order; ++k) narrow *= k * (spreads / room.max(0)).square();
    bounds.curvature_rest =
        narrow.min(square * plain + bounds.curvature.rowwise().squaredNorm().array());
    return bounds;
  }
};

}  // namespace
}  // namespace probit

const RowLoss& probit_loss() {
  static const probit::Loss loss;
  return loss;
}

}  // namespace gaussgap
