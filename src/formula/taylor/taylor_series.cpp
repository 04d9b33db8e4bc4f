#include "formula/taylor/taylor_series.hpp"

#include <cmath>
#include <numbers>

namespace gaussgap {
namespace {

using formula::Op;

/// One term more than a TaylorSeries, for the functions that are derivatives of others.
using Terms = std::array<double, highest_model_order + 2>;

constexpr Terms factorials{1, 1, 2, 6, 24, 120, 720, 5040, 40320};

double least_magnitude(Interval range) { return std::max({range.lo, -range.hi, 0.0}); }

Terms sigmoid_terms(double centre, int order) {
  // s' = s (1 - s), with 1 - s found apart since it cancels far out.
  const double low = formula::scalar_value(Op::sigmoid, 0, -centre, 0);
  Terms terms{formula::scalar_value(Op::sigmoid, 0, centre, 0)};
  for (int n = 0; n < order; ++n) {
    double slope = terms[n] * low;
    for (int j = 0; j < n; ++j) slope -= terms[j] * terms[n - j];
    terms[n + 1] = slope / (n + 1);
  }
  return terms;
}

/// At least the sigmoid's n-th derivative over n!, for n >= 1, at `distance` or more from 0.
double sigmoid_rest(double distance, int n) {
  // The sum over its poles at odd multiples of pi i; each is at least as far as the first.
  constexpr double pi_square = std::numbers::pi * std::numbers::pi;
  const double by_poles =
      (2.5 + distance / 2) * std::pow(distance * distance + pi_square, -0.5 * (n + 1));
  if (distance < 3) return by_poles;
  // Cauchy's estimate on a disc where 1 - s is at most 1.6 exp(-x).
  const double radius = std::min<double>(distance - 1, n);
  return std::min(by_poles, 1.6 * std::exp(radius - distance) / std::pow(radius, n) + 1e-300);
}

/// Of quadratic(x)^exponent, by J. C. P. Miller's recurrence.
Terms power_terms(const std::array<double, 3>& quadratic, double exponent, int order) {
  Terms terms{std::pow(quadratic[0], exponent)};
  for (int n = 1; n <= order; ++n) {
    for (int j = 1; j <= std::min(n, 2); ++j) {
      terms[n] += (exponent * j - (n - j)) * quadratic[j] * terms[n - j] / (n * quadratic[0]);
    }
  }
  return terms;
}

class SeriesMaker {
 public:
  SeriesMaker(double centre, Interval range, int order)
      : centre_(centre), range_(range), order_(order), next_(order + 1) {}

  std::optional<TaylorSeries> power(double exponent) const {
    const bool polynomial = exponent > 0 && exponent == std::floor(exponent);
    if (!polynomial && range_.holds(0)) return std::nullopt;
    TaylorSeries series;
    double binomial = 1;
    for (int n = 0; n <= order_ && binomial != 0; ++n) {
      series.coefficients[n] = binomial * std::pow(centre_, exponent - n);
      binomial *= (exponent - n) / (n + 1);
    }
    if (binomial == 0) return series;
    const double worst = exponent >= next_ ? range_.magnitude() : least_magnitude(range_);
    series.rest = std::abs(binomial) * std::pow(worst, exponent - next_);
    return series;
  }

  /// Of a function whose derivatives repeat with this period, and are at most `largest`.
  TaylorSeries cyclic(std::initializer_list<double> derivatives, double largest) const {
    TaylorSeries series{{}, largest / factorials[next_]};
    for (int n = 0; n <= order_; ++n) {
      series.coefficients[n] = derivatives.begin()[n % derivatives.size()] / factorials[n];
    }
    return series;
  }

  /// Of a function with the slope sum of slope[n] x^n, whose own rest at order - 1 is `rest`.
  TaylorSeries integral(const Terms& slope, double rest) const {
    TaylorSeries series{{}, rest / next_, std::abs(slope[0])};
    for (int n = 1; n <= order_; ++n) series.coefficients[n] = slope[n - 1] / n;
    return series;
  }

  std::optional<TaylorSeries> logarithm(double shift) const {
    if (!(range_.lo + shift > 0)) return std::nullopt;
    TaylorSeries series = integral(power_terms({centre_ + shift, 1, 0}, -1, order_),
                                   std::pow(range_.lo + shift, -next_));
    series.scale = 0;  // Nothing cancels.
    return series;
  }

  /// Of height s^(k)(rate x) / k!, where s is the sigmoid and k is -1, 0 or 1.
  TaylorSeries logistic(int k, double height, double rate) const {
    const Terms terms = sigmoid_terms(rate * centre_, order_ + 1);
    const auto factor = [&](int n) { return k < 0 ? 1.0 / n : k > 0 ? n + 1.0 : 1.0; };
    TaylorSeries series;
    for (int n = 1; n <= order_; ++n) {
      height *= rate;
      series.coefficients[n] = height * factor(n) * terms[n + k];
    }
    series.scale = next_ * height * terms[1];
    series.rest =
        height * rate * factor(next_) * sigmoid_rest(rate * least_magnitude(range_), next_ + k);
    return series;
  }

  /// Of the functions with the slope (1 + x^2)^exponent, whose singularities are at +-i.
  TaylorSeries arc(double exponent) const {
    const double nearest = least_magnitude(range_);
    return integral(power_terms({1 + centre_ * centre_, 2 * centre_, 1}, exponent, order_),
                    std::pow(1 + nearest * nearest, -0.5 * next_));
  }

  std::optional<TaylorSeries> arcsine() const {
    const double gap = 1 - range_.magnitude();
    if (!(gap > 0)) return std::nullopt;
    return integral(power_terms({(1 - centre_) * (1 + centre_), -2 * centre_, -1}, -0.5, order_),
                    std::pow(gap, -next_));
  }

  TaylorSeries error_function(double sign) const {
    Terms slope{sign * 2 * std::numbers::inv_sqrtpi * std::exp(-centre_ * centre_)};
    for (int n = 1; n < order_; ++n) {
      slope[n] = -2 * (centre_ * slope[n - 1] + (n > 1 ? slope[n - 2] : 0)) / n;
    }
    // Cramer's inequality for Hermite polynomials.
    const double nearest = least_magnitude(range_);
    TaylorSeries series = integral(slope, 1.23 * std::exp(-nearest * nearest / 2) *
                                              std::sqrt(std::exp2(order_) / factorials[order_]));
    series.scale *= std::pow(2 + std::abs(centre_), order_);
    return series;
  }

  std::optional<TaylorSeries> of(Op op, double number) const {
    const double x = centre_;
    switch (op) {
      case Op::power:
      case Op::vanishing_power:
        return power(number);
      case Op::log_slope:
        return power(-1);
      case Op::exp:
      case Op::expm1:
        return cyclic({std::exp(x)}, std::exp(range_.hi));
      case Op::sinh:
        return cyclic({std::sinh(x), std::cosh(x)}, std::cosh(range_.magnitude()));
      case Op::cosh:
        return cyclic({std::cosh(x), std::sinh(x)}, std::cosh(range_.magnitude()));
      case Op::sin:
        return cyclic({std::sin(x), std::cos(x), -std::sin(x), -std::cos(x)}, 1);
      case Op::cos:
        return cyclic({std::cos(x), -std::sin(x), -std::cos(x), std::sin(x)}, 1);
      case Op::log:
        return logarithm(0);
      case Op::log1p:
        return logarithm(1);
      case Op::log_add_exp:
        return logistic(-1, 1, 1);
      case Op::sigmoid:
        return logistic(0, 1, 1);
      case Op::bell:
        return logistic(1, 1, 1);
      case Op::tanh:
        return logistic(0, 2, 2);
      case Op::log_cosh: {
        TaylorSeries series = logistic(-1, 1, 2);
        series.coefficients[1] = std::tanh(x);
        return series;
      }
      case Op::atan:
        return arc(-1);
      case Op::asinh:
        return arc(-0.5);
      case Op::asin:
        return arcsine();
      case Op::erf:
        return error_function(1);
      case Op::erfc:
        return error_function(-1);
      case Op::abs:
      case Op::sign:
        if (range_.holds(0)) return std::nullopt;
        return TaylorSeries{{0, op == Op::abs ? std::copysign(1.0, x) : 0}};
      default:
        return std::nullopt;
    }
  }

 private:
  double centre_;
  Interval range_;
  int order_;
  int next_;
};

}  // namespace

std::optional<TaylorSeries> taylor_series(Op op, double number, double centre, Interval range,
                                          int order) {
  std::optional<TaylorSeries> series = SeriesMaker(centre, range, order).of(op, number);
  if (series) series->coefficients[0] = formula::scalar_value(op, number, centre, 0);
  return series;
}

}  // namespace gaussgap
