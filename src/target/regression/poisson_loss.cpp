#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "numerics/simd/fold_in_lanes.hpp"
#include "numerics/simd/vector_math.hpp"
#include "target/regression/row_loss.hpp"

namespace gaussgap {
namespace poisson {
namespace {

GAUSSGAP_VECTORISED double evaluate(std::span<double> predictors, const double* responses,
                                    const double* weights, bool wanted) {
  const std::size_t count = predictors.size();
  std::array<double, most_rows_at_once> terms;
  std::copy_n(predictors.begin(), count, terms.begin());
  vector_math::exp(predictors);
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    terms[i] = predictors[i] - responses[i] * terms[i];
    predictors[i] -= responses[i];
  }
  if (weights != nullptr) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      terms[i] *= weights[i];
      predictors[i] *= weights[i];
    }
  }
  return wanted ? fold_in_lanes(terms.data(), count, 0, std::plus()) : 0;
}

/// Past this variance the sums of the rests overflow, and exp(variance) stands for them.
constexpr double widest_summed = 700;

/// exp(centre + s Z) has the coefficients exp(centre + s^2 / 2) s^k / sqrt(k!).
Matrix coefficients(const Vector& means, const Vector& spreads, int order) {
  Matrix columns(means.size(), order);
  columns.col(0) = means;
  for (int k = 1; k < order; ++k) {
    columns.col(k) = columns.col(k - 1).cwiseProduct(spreads) * (1 / std::sqrt(k));
  }
  return columns;
}

Vector exponentials(Vector exponents) {
  vector_math::exp(as_span(exponents));
  return exponents;
}

class Loss final : public RowLoss {
 public:
  const Family& family() const override {
    static constexpr Family facts{
        .separation = "is zero wherever the count is positive and has one sign elsewhere",
        .rising = true,
        .relative_bend = 1,
        .cancelling_spread = 0.3};
    return facts;
  }
  std::pair<Vector, Vector> first_fit(const RegressionRows& rows) const override {
    const Eigen::ArrayXd rates = rows.responses.array() + 0.5;
    return {rates.log(), rates};
  }

  double loss_and_slopes(std::span<double> predictors, const double* responses,
                         const double* weights, bool wanted) const override {
    return evaluate(predictors, responses, weights, wanted);
  }

  void curvatures(std::span<double> predictors) const override { vector_math::exp(predictors); }

  RowExpansions expand(const Vector& centres, const Vector& spreads, int order) const override {
    const Index count = centres.size();
    RowExpansions series{exponentials(centres + 0.5 * spreads.cwiseAbs2()), Matrix(), Vector(count),
                         Vector(count)};
    series.curvature = coefficients(series.slope, spreads, order);
    for (Index i = 0; order > 1 && i < count; ++i) {
      const double variance = spreads[i] * spreads[i];
      if (!(variance <= widest_summed)) {
        series.curvature_rest[i] = series.slope_rest[i] = std::exp(2 * (centres[i] + variance));
        continue;
      }
      double term = 1;  // s^2k / k!
      for (int k = 1; k < order; ++k) term *= variance / k;
      double curvature_left = 0;
      double slope_left = 0;
      for (double k = order; term > 1e-17 * curvature_left; ++k) {
        term *= variance / k;
        curvature_left += term;
        slope_left += term / (k + 1);
      }
      series.curvature_rest[i] = series.slope[i] * curvature_left * series.slope[i];
      series.slope_rest[i] = series.slope[i] * slope_left * series.slope[i];
    }
    return series;
  }

  // Every quantity is a sum of positive terms, so its relative error is that of its logarithm.
  RowErrors errors(const RowExpansions& series, const Vector& centres, const Vector& spreads,
                   double blur) const override {
    constexpr double rounding = 8 * std::numeric_limits<double>::epsilon();
    const Index order = series.curvature.cols();
    const auto variances = spreads.array().square();
    const Eigen::ArrayXd of_mean = 1.01 * blur * (spreads.array() + variances) +
                                   rounding * (centres.array().abs() + variances + 1);
    const Eigen::ArrayXd of_square =
        2 * (of_mean + 1.01 * (blur + rounding) * (variances + double(order + 1)));
    const auto growth = [](double change) {
      return change < 1 ? change * (1 + change) : std::expm1(change) * 2;
    };
    const Eigen::ArrayXd share = of_square.unaryExpr(growth);
    const Eigen::ArrayXd rest_share = share + (variances > widest_summed).cast<double>();
    // A mean that underflows still has coefficients that grow like powers of the spread.
    const Eigen::ArrayXd higher =
        (variances > widest_summed)
            .select(series.curvature_rest.array().sqrt() * rest_share,
                    share * series.curvature.rightCols(order - 1).rowwise().norm().array());
    const Vector slope = of_mean.unaryExpr(growth) * series.slope.array() + row_underflow;
    return {slope, slope, higher + row_underflow,
            rest_share * series.curvature_rest.array() + row_underflow,
            rest_share * series.slope_rest.array() + row_underflow};
  }

  RowMajorants majorants(const ComplexRows& rows, int order) const override {
    const Vector highest = rows.centres + rows.reaches;
    const Vector variances = (1 + rows.wobble) * rows.variances;
    RowMajorants bounds{exponentials(highest + 0.5 * variances).array() + row_underflow};
    bounds.curvature = coefficients(bounds.slope, variances.cwiseSqrt(), order);
    bounds.slope_square = exponentials(2 * (highest + variances)).array() + row_underflow;
    // The series of exp(v) from its term of this order on is at most that term times exp(v).
    bounds.curvature_rest = bounds.slope_square;
    Vector term = Vector::Ones(variances.size());
    for (int k = 1; k <= order; ++k) term.array() *= variances.array() / k;
    bounds.curvature_rest.array() *= term.array().min(1);
    return bounds;
  }
};

}  // namespace
}  // namespace poisson

const RowLoss& poisson_loss() {
  static const poisson::Loss loss;
  return loss;
}

}  // namespace gaussgap
