#include "target/regression/row_loss.hpp"

#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <random>
#include <utility>
#include <vector>

namespace gaussgap::row_loss_test {
namespace {

using Real = long double;
using Complex = std::complex<Real>;

/// The hazard of the normal law, from the power series of Mills' ratio or from Laplace's
/// continued fraction.
Complex hazard(Complex t) {
  const Real root = std::sqrt(std::acos(Real(-1)) / 2);
  if (std::abs(t.real()) < 2.5) {
    Complex sum = 0;
    Complex term = t;
    for (int k = 1; k < 80; ++k, term *= t * t / Real(2 * k - 1)) sum += term;
    return Real(1) / (root * std::exp(t * t / Real(2)) - sum);
  }
  const Complex x = t.real() > 0 ? t : -t;
  Complex fraction = x;
  for (int k = 20 + int(900 / std::norm(x.real())); k > 0; --k) fraction = x + Real(k) / fraction;
  if (t.real() > 0) return fraction;
  const Complex bell = std::exp(-t * t / Real(2));
  return bell / (2 * root - bell / fraction);
}

/// l' and l''.
std::pair<Complex, Complex> derivatives(const RowLoss* family, Complex t) {
  if (family == &probit_loss()) {
    const Complex slope = hazard(t);
    return {slope, slope * (slope - t)};
  }
  const Complex power = std::exp(t);
  const Complex divisor = family == &logistic_loss() ? Real(1) + power : 1;
  return {power / divisor, power / divisor / divisor};
}

/// A row's expansion by a fine trapezoid rule in extended precision, along Im t = height.
struct Reference {
  Reference(const RowLoss* family, Complex centre, Complex spread, int order, Real height = 0)
      : curvature(order) {
    const bool bounded = family != &poisson_loss();
    const Real width = std::norm(spread) / std::sqrt((spread * spread).real());
    const Real step = std::min<Real>(width / 5, height == 0 ? 0.2 : 0.05);
    const Real reach = width * (13 + std::min<Real>(2 * width, bounded ? 25 : 100));
    const auto integrate = [&](auto visit) {
      std::vector<Complex> hermite(order + 1, 1);
      for (int node = -int(reach / step); node * step < reach; ++node) {
        const Complex t(centre.real() + node * step, height);
        const Complex z = Complex(node * step, height - centre.imag()) / spread;
        hermite[1] = z;
        for (int k = 1; k < order; ++k) {
          hermite[k + 1] =
              (z * hermite[k] - std::sqrt(Real(k)) * hermite[k - 1]) / std::sqrt(Real(k + 1));
        }
        const auto [first, second] = derivatives(family, t);
        visit(step * std::exp(-z * z / Real(2)) / spread / std::sqrt(2 * std::acos(Real(-1))),
              first, second, hermite);
      }
    };
    integrate([&](Complex weight, Complex first, Complex second, const auto& hermite) {
      slope += weight * first;
      slope_square += weight * first * first;
      for (int k = 0; k < order; ++k) curvature[k] += weight * second * hermite[k];
    });
    integrate([&](Complex weight, Complex first, Complex second, const auto& hermite) {
      first = (first - slope) / spread;
      for (int k = 0; k < order; ++k) {
        first -= curvature[k] * hermite[k + 1] / std::sqrt(Real(k + 1));
        second -= curvature[k] * hermite[k];
      }
      slope_rest += weight * first * first;
      curvature_rest += weight * second * second;
    });
  }

  Complex slope;
  Complex slope_square;
  std::vector<Complex> curvature;
  Complex curvature_rest;
  Complex slope_rest;
};

void expect_errors_hold(const RowLoss* family, double centre, double spread, int order,
                        double blur) {
  SCOPED_TRACE(testing::Message() << centre << " +- " << spread << ", order " << order << ", blur "
                                  << blur);
  const Vector centres{{centre}};
  const Vector spreads{{spread}};
  const RowExpansions series = family->expand(centres, spreads, order);
  const RowErrors errors = family->errors(series, centres, spreads, blur);
  const Reference truth(family, centre - Real(blur) * spread, (1 - Real(blur)) * spread, order);
  const auto off = [](double value, Complex exact) {
    return double(std::abs(Real(value) - exact));
  };
  EXPECT_LE(off(series.slope[0], truth.slope), errors.slope[0]);
  EXPECT_LE(off(series.curvature(0, 0), truth.curvature[0]), errors.mean_curvature[0]);
  double higher = 0;
  for (int k = 1; k < order; ++k)
    higher = std::hypot(higher, off(series.curvature(0, k), truth.curvature[k]));
  // The reference's own rounding shows beside Poisson's closed forms.
  const double noise = 1e-17 * series.curvature(0, 0);
  EXPECT_LE(higher, errors.higher_curvature[0] + noise);
  const double rest_noise = noise * (noise + 2 * double(std::sqrt(truth.curvature_rest.real())));
  EXPECT_LE(off(series.curvature_rest[0], truth.curvature_rest),
            errors.curvature_rest[0] + rest_noise);
  if (spread > 0.13) {
    EXPECT_LE(off(series.slope_rest[0], truth.slope_rest),
              errors.slope_rest[0] + rest_noise / (spread * spread));
  }
  if (blur == 0 && family == &logistic_loss()) {
    EXPECT_LT(off(series.slope[0], truth.slope), 1e-14);
    EXPECT_LT(errors.slope[0] + errors.mean_curvature[0], 2e-12);
    EXPECT_LT(errors.higher_curvature[0], 1e-6);
  }
}

TEST(RowLoss, ErrorsHoldAtAnySpread) {
  for (const double spread : {1e-5, 0.01, 0.12, 0.3, 0.31, 1.0, 1.01, 7.0}) {
    for (const double centre : {0.0, -1.3, 2 * spread + 4, -45.0, 36.0}) {
      for (const auto& [order, blur] : {std::pair{2, 0.0}, {20, 0.0}, {3, 1e-5}}) {
        expect_errors_hold(&logistic_loss(), centre, spread, order, blur);
        expect_errors_hold(&poisson_loss(), centre, spread, order, blur);
      }
    }
  }
  for (const double centre : {10.0, -700.0}) expect_errors_hold(&logistic_loss(), centre, 60, 4, 0);
}

TEST(RowLoss, ARowsExpansionDoesNotDependOnItsNeighbours) {
  const Vector centres = Vector::LinSpaced(27, -60, 30);
  const Vector spreads = Vector::LinSpaced(27, 0, 40).array().sin().exp().pow(3);
  const RowExpansions all = logistic_loss().expand(centres, spreads, 4);
  for (Index i = 0; i < centres.size(); ++i) {
    const RowExpansions one =
        logistic_loss().expand(centres.segment(i, 1), spreads.segment(i, 1), 4);
    EXPECT_DOUBLE_EQ(all.slope[i], one.slope[0]) << i;
    EXPECT_TRUE(all.curvature.row(i).isApprox(one.curvature, 1e-13)) << i;
  }
}

TEST(RowLoss, ProbitErrorsHoldAtAnySpread) {
  for (const double spread : {1e-4, 0.05, 0.14, 0.55, 0.56, 4.0}) {
    for (const double centre : {0.3, -2.0, 9.0, -14 * (1 + spread)}) {
      expect_errors_hold(&probit_loss(), centre, spread, 20, 0);
      expect_errors_hold(&probit_loss(), centre, spread, 3, 1e-5);
    }
  }
}

TEST(RowLoss, ProbitIsAccurateAndBendsNoMoreThanItSays) {
  constexpr double step = 0.004;
  Vector places = Vector::LinSpaced(7501, -15, 15);
  const Vector slopes = probit_loss().slopes(places);
  Vector curvatures = places;
  probit_loss().curvatures(as_span(curvatures));
  const double bend = probit_loss().family().absolute_bend;
  for (Index i = 1; i + 1 < places.size(); ++i) {
    ASSERT_GT(curvatures[i], curvatures[i - 1]);
    ASSERT_LT(curvatures[i] - curvatures[i - 1], 0.99 * bend * step);
    ASSERT_LT(std::abs(curvatures[i + 1] - 2 * curvatures[i] + curvatures[i - 1]),
              0.7 * bend * step * step);
    if (i % 16 != 0) continue;
    const auto [slope, curvature] = derivatives(&probit_loss(), places[i]);
    ASSERT_NEAR(slopes[i] / double(slope.real()), 1, 5e-14) << places[i];
    ASSERT_NEAR(curvatures[i] / double(curvature.real()), 1, 5e-14) << places[i];
    double t = places[i];
    const double zero = 0;
    const double loss = probit_loss().loss_and_slopes({&t, 1}, &zero, nullptr, true);
    const Real z = places[i] / std::sqrt(Real(2));
    const Real exact = z < 0 ? -std::log1p(-std::erfc(-z) / 2) : -std::log(std::erfc(z) / 2);
    ASSERT_NEAR(loss / double(exact), 1, 1e-11) << places[i];
  }
}

TEST(RowLoss, AWellPredictedOutlierHasNoErrorToSpeakOf) {
  const Vector centres{{-1e13, 1e13}};
  const Vector spreads{{1e11, 1e11}};
  const RowErrors errors =
      logistic_loss().errors(logistic_loss().expand(centres, spreads, 3), centres, spreads, 1e-12);
  EXPECT_LT(errors.slope.maxCoeff() + errors.curvature_rest.maxCoeff(), 1e-90);
}

TEST(RowLoss, MajorantsHoldAtComplexParameters) {
  std::mt19937 generator(7);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution<double>(low, high)(generator);
  };
  for (int trial = 0; trial < 150; ++trial) {
    const RowLoss* family = std::array{&poisson_loss(), &logistic_loss(), &logistic_loss(),
                                       &logistic_loss(), &probit_loss()}[trial % 5];
    const bool probit = family == &probit_loss();
    const double spread = std::exp(between(-3, 1));
    const int order = trial % 3 == 0 ? 6 : 2;
    const ComplexRows rows{Vector{{-std::pow(between(0, 3), 2)}},
                           Vector{{between(0, (probit ? 1.1 : 2.5) + 2 * spread)}},
                           Vector{{spread * spread}}, between(0, 0.8)};
    const Complex centre =
        Real(rows.centres[0]) + std::polar<Real>(rows.reaches[0], between(0, 3.14));
    const Complex variance =
        Real(rows.variances[0]) * (Real(1) + std::polar<Real>(rows.wobble, between(0, 6.28)));
    const Reference truth(family, centre, std::sqrt(variance), order,
                          std::min<Real>(centre.imag(), probit ? 2 : 2.8));
    const RowMajorants bounds = family->majorants(rows, order);
    EXPECT_LE(std::abs(truth.slope), bounds.slope[0]) << trial;
    EXPECT_LE(std::abs(truth.slope_square), bounds.slope_square[0]) << trial;
    EXPECT_LE(std::abs(truth.curvature_rest), bounds.curvature_rest[0]) << trial;
    for (int k = 0; k < order; ++k)
      EXPECT_LE(std::abs(truth.curvature[k]), bounds.curvature(0, k)) << trial;
  }
}

}  // namespace
}  // namespace gaussgap::row_loss_test
