#include "target/tail_lemma.hpp"

#include <gtest/gtest.h>

#include <numbers>
#include <random>

#include "target/formula_drift.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {
namespace {

FormulaDrift drift_on_line(const std::string& text, double diffusion) {
  return {Formula(text, {drift_symbols(1)}), Matrix(Matrix::Constant(1, 1, diffusion))};
}

StartSpread normal_start(double mean, double variance) {
  return StartSpread::of(Gaussian(Vector::Constant(1, mean), Matrix::Constant(1, 1, variance)));
}

/// The root mean square of x - center over the farthest `mass` of a density, by cells of [-reach,
/// reach] about the centre.
double farthest_radius(const std::function<double(double)>& log_density, double center,
                       double reach, double mass) {
  constexpr int cells = 20'000;
  const Vector distances = Vector::LinSpaced(cells, reach, reach / cells / 2);
  Vector masses = distances.unaryExpr([&](double y) {
    return std::exp(log_density(center + y)) + std::exp(log_density(center - y));
  });
  masses /= masses.sum();
  double left = mass;
  double sum = 0;
  for (int k = 0; k < cells && left > 0; left -= masses(k++)) {
    sum += std::min(left, masses(k)) * distances(k) * distances(k);
  }
  return std::sqrt(sum / mass);
}

TEST(TailLemma, HoldsTheTailsOfOrnsteinUhlenbeckLawsWithinAFactorOfTwo) {
  std::mt19937 generator(11);
  const auto power_of_ten = [&](double low, double high) {
    return std::pow(10, std::uniform_real_distribution(low, high)(generator));
  };
  for (int trial = 0; trial < 10; ++trial) {
    const double scale = power_of_ten(-4, 4);
    const double rate = power_of_ten(-2, 2);
    const double center = scale * power_of_ten(-1, 2);
    const double offset = scale * power_of_ten(-1, 1);
    const double first_variance = scale * scale * power_of_ten(-2, 1);
    const FormulaDrift drift =
        drift_on_line(fmt::format("-{}*(x0 - {})", rate, center), rate * scale * scale);
    const TailLemma lemma =
        TailLemma::of(drift, normal_start(center + offset, first_variance), 50 / rate).value();
    for (const double time : {0.0, 0.1 / rate, 50 / rate}) {
      const double decay = std::exp(-rate * time);
      const double variance = std::lerp(scale * scale, first_variance, decay * decay);
      const auto log_density = [&](double x) {
        return -std::pow(x - center - offset * decay, 2) / (2 * variance);
      };
      for (const double mass : {1e-3, 1e-12}) {
        const double truth = farthest_radius(log_density, lemma.center()(0),
                                             offset + 12 * std::sqrt(variance), mass);
        EXPECT_GT(lemma.radius(time, mass), truth) << trial;
        EXPECT_LT(lemma.radius(time, mass), 2 * truth) << trial << " " << time * rate;
      }
    }
  }
}

TEST(TailLemma, HoldsAFarWellAtRest) {
  const auto potential = std::make_shared<FormulaPotential>("(x0^2 - 400)^2/1e4 - x0/10", 1);
  const TailLemma lemma = TailLemma::of(Langevin(potential, 2), normal_start(-20, 1), 1).value();
  const auto log_density = [](double x) { return -2 * (std::pow(x * x - 400, 2) / 1e4 - x / 10); };
  for (const double mass : {1.0, 1e-3, 1e-9}) {
    const double truth = farthest_radius(log_density, lemma.center()(0), 60, mass);
    EXPECT_GT(lemma.radius(1e12, mass), truth);
    EXPECT_LT(lemma.radius(1e12, mass), 1.5 * truth);
  }
}

TEST(TailLemma, ABoundedDriftSpreadsTheLawAtABoundedSpeed) {
  const FormulaDrift drift = drift_on_line("3", 1);
  const TailLemma lemma = TailLemma::of(drift, normal_start(0, 1), 10).value();
  const double truth = farthest_radius([](double x) { return -(x - 30) * (x - 30) / 42; },
                                       lemma.center()(0), 100, 1e-3);
  EXPECT_GT(lemma.radius(10, 1e-3), truth);
  EXPECT_LT(lemma.radius(10, 1e-3), 2 * truth);
}

TEST(TailLemma, SaysNothingWhereTailsMayBeHeavy) {
  EXPECT_FALSE(TailLemma::of(drift_on_line("x0^3", 1), normal_start(0, 1), 1));
  const FormulaDrift repelling = drift_on_line("x0", 1);
  EXPECT_EQ(TailLemma::of(repelling, normal_start(0, 1), 1).value().radius(1, 1e-3), INFINITY);
}

TEST(TailLemma, ABoxStartsWithinItsCorners) {
  const StartSpread box = StartSpread::of_box(Vector{{1.0, 1.0}}, Vector{{7.0, 9.0}});
  const Langevin dynamics(std::make_shared<FormulaPotential>("x0^2 + x1^2", 2), 1);
  const double radius = TailLemma::of(dynamics, box, 1).value().radius(0, 1e-3);
  EXPECT_GT(radius, std::hypot(7, 9));
  EXPECT_LT(radius, 1.01 * std::hypot(7, 9));
}

}  // namespace
}  // namespace gaussgap
