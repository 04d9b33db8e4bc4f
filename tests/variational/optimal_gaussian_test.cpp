#include "variational/optimal_gaussian.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/errors.hpp"
#include "target/formula_potential.hpp"
#include "target/mixture_potential.hpp"
#include "target/regression/regression.hpp"

namespace gaussgap {
namespace {

Optimum optimum_of_formula(const std::string& text, Index dimension = 1,
                           const std::optional<Gaussian>& start = {}) {
  return optimal_gaussian(Langevin(std::make_shared<FormulaPotential>(text, dimension), 1), start,
                          Communicator::world());
}

Gaussian normal_on_line(double mean, double variance) {
  return {Vector::Constant(1, mean), Matrix::Constant(1, 1, variance)};
}

Langevin unit_mixture(const Vector& weights, const std::vector<double>& means) {
  std::vector<Gaussian> components;
  components.reserve(means.size());
  for (const double mean : means) components.push_back(normal_on_line(mean, 1));
  return {std::make_shared<MixturePotential>(weights, components), 1};
}

// The best Gaussian for Gumbel's law with the location a and the scale b is N(a + b / 2, b^2).
TEST(Optimum, IsFoundAtAnyPlaceAndScale) {
  for (const auto& [place, scale] : {std::pair{200.0, 2.0}, {2e6, 2}, {5, 1e-5}, {3e9, 1e5}}) {
    const Optimum optimum =
        optimum_of_formula(fmt::format("(x0 - {0})/{1} + exp(-(x0 - {0})/{1})", place, scale));
    EXPECT_TRUE(optimum.global);
    EXPECT_NEAR(optimum.mean(0), place + scale / 2, 1e-6 * scale);
    EXPECT_NEAR(optimum.factor.norm(), scale, 1e-6 * scale);
  }
}

// The conditions E V' = 0 and s^2 E V'' = 1, with E exp(x) = exp(m + s^2 / 2).
TEST(Optimum, HoldsAnExponentialWallFarBeyondQuadrature) {
  const Optimum optimum = optimum_of_formula("exp(x0) + x0^2/2e12");
  const double variance = optimum.factor.squaredNorm();
  const double rate = std::exp(optimum.mean(0) + variance / 2);
  EXPECT_NEAR(rate / (-optimum.mean(0) / 1e12), 1, 1e-5);
  EXPECT_NEAR(variance * (rate + 1e-12), 1, 1e-5);
}

TEST(Optimum, IsFoundForGroupsWithoutEventsUnderVaguePriors) {
  std::mt19937 generator(3);
  for (int trial = 0; trial < 40; ++trial) {
    const Index groups = 2 + trial % 5;
    const Index rows = groups * static_cast<Index>(1 + generator() % 6);
    const double precision = std::pow(10.0, -2 * (2 + trial % 8));
    const auto empty = generator() | (1U << (generator() % groups));
    Matrix design = Matrix::Zero(rows, groups);
    Vector counts(rows);
    for (Index i = 0; i < rows; ++i) {
      design(i, 0) = design(i, i % groups) = 1;
      counts(i) = (empty >> (i % groups)) % 2 == 1 ? 0 : static_cast<double>(1 + generator() % 9);
    }
    const auto model = std::make_shared<Regression>(poisson_loss(), design, counts, precision,
                                                    coordinate_symbols(groups));
    const Optimum optimum = optimal_gaussian(Langevin(model, 1), {}, Communicator::world());
    const Matrix whitened = design * optimum.factor;
    const Vector rates =
        (design * optimum.mean + whitened.rowwise().squaredNorm() / 2).array().exp();
    const Vector slope = whitened.transpose() * (rates - counts) +
                         precision * optimum.factor.transpose() * optimum.mean;
    const Matrix curvature = whitened.transpose() * rates.asDiagonal() * whitened +
                             precision * optimum.factor.transpose() * optimum.factor;
    EXPECT_LT(slope.norm(), 1e-4) << trial;
    EXPECT_TRUE(curvature.isIdentity(1e-4)) << trial;
  }
}

TEST(Optimum, IsInTheHeaviestWellUnlessAStartLeadsElsewhere) {
  const Langevin mixture = unit_mixture(Vector{{0.01, 0.99}}, {0, 20});
  const Optimum best = optimal_gaussian(mixture, {}, Communicator::world());
  EXPECT_NEAR(best.mean(0), 20, 1e-6);
  EXPECT_FALSE(best.global || best.better);

  const Optimum local = optimal_gaussian(mixture, normal_on_line(1, 1), Communicator::world());
  EXPECT_NEAR(local.mean(0), 0, 1e-6);
  ASSERT_TRUE(local.better);
  EXPECT_NEAR(local.better->mean(0), 20, 1e-6);
  EXPECT_NEAR(local.excess, std::log(99), 1e-5);

  // The other well of a symmetric pair is no better.
  EXPECT_FALSE(optimum_of_formula("(x0^2 - 4)^2", 1, normal_on_line(2, 0.1)).better);
}

TEST(Optimum, MayCoverSeveralWells) {
  const Optimum pair = optimal_gaussian(unit_mixture(Vector{{0.4, 0.3, 0.3}}, {0, 40, 43.5}), {},
                                        Communicator::world());
  EXPECT_NEAR(pair.mean(0), 41.75, 1e-6);

  // Each ripple holds a local optimum, but a wide Gaussian averages them all away.
  const Optimum wide = optimum_of_formula("(x0 - 500)^2/200 + 3*cos(8*x0)");
  EXPECT_NEAR(wide.mean(0), 500, 1e-4);
  EXPECT_NEAR(wide.factor.norm(), 10, 1e-4);
}

/// The KL of N(m, v) from exp(-(x^2 - a)^2 - b x), but for a constant.
double quartic_energy(double a, double b, double m, double v) {
  return std::pow(m * m + v - a, 2) + 4 * m * m * v + 2 * v * v + b * m - std::log(v) / 2;
}

TEST(Optimum, OfIndependentDoubleWellsBeatsASearchOnAGrid) {
  constexpr int size = 12;
  const auto depth = [](int axis) { return 0.6 + 0.15 * axis; };
  const auto tilt = [](int axis) { return 0.3 * std::sin(axis + 1); };
  std::string text = "0";
  for (int i = 0; i < size; ++i) {
    text += fmt::format("+(x{0}^2 - {1})^2 + {2}*x{0}", i, depth(i), tilt(i));
  }
  const Moments best = optimum_of_formula(text, size).moments();
  for (int i = 0; i < size; ++i) {
    double least = INFINITY;
    for (int m = -100; m <= 100; ++m) {
      for (int v = 1; v <= 100; ++v) {
        least = std::min(least, quartic_energy(depth(i), tilt(i), m / 50.0, v / 100.0));
      }
    }
    EXPECT_LE(quartic_energy(depth(i), tilt(i), best.mean(i), best.covariance(i, i)), least) << i;
  }
}

TEST(Optimum, AnImproperTargetHasNone) {
  EXPECT_THROW(optimum_of_formula("x0"), ComputeError);
  EXPECT_THROW(optimum_of_formula("exp(x0)"), ComputeError);
  EXPECT_THROW(optimum_of_formula("(x0^2 - 1)^2 + log(1 + exp(x1))", 2), ComputeError);
}

}  // namespace
}  // namespace gaussgap
