#include "target/wells.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>
#include <random>

#include "target/formula_drift.hpp"
#include "target/formula_potential.hpp"
#include "target/mixture_potential.hpp"

namespace gaussgap {
namespace {

Wells wells_of(const std::string& text, Index dimension, double beta = 1) {
  return find_wells(Langevin(std::make_shared<FormulaPotential>(text, dimension), beta));
}

Wells zeros_of(const std::vector<std::string>& texts, const Matrix& diffusion) {
  return find_wells(FormulaDrift(Formula(texts, {drift_symbols(std::ssize(texts))}), diffusion));
}

double distance_to_nearest(const Wells& wells, const Vector& point) {
  double least = INFINITY;
  for (const Well& well : wells.found) least = std::min(least, (well.place - point).norm());
  return least;
}

/// The sum of a term over the axes, each named {0} in it.
std::string over_axes(const std::string& term, int dimension) {
  std::string sum = "0";
  for (int axis = 0; axis < dimension; ++axis) {
    sum += "+" + fmt::format(fmt::runtime(term), fmt::format("x{}", axis));
  }
  return sum;
}

TEST(Wells, ADoubleWellHasLaplacesWidthsAndMasses) {
  const Wells wells = wells_of("(x0^2 - 4)^2 + 3*x1^2 + 7", 2, 2);
  ASSERT_EQ(wells.found.size(), 2);
  EXPECT_TRUE(wells.complete);
  for (const Well& well : wells.found) {
    EXPECT_NEAR(std::abs(well.place(0)), 2, 1e-9);
    EXPECT_NEAR(well.value, 7, 1e-9);
    EXPECT_NEAR(well.covariance(0, 0), 1.0 / 64, 1e-9);
    EXPECT_NEAR(well.log_mass, std::log(2 * std::numbers::pi / std::sqrt(64 * 12)) - 14, 1e-7);
  }
}

TEST(Wells, OrdinaryTargetsAreSearchedCompletely) {
  const std::vector<std::tuple<std::string, Index, std::size_t>> cases{
      {"x0^2/2 - 25*log(1 + exp(4*(x0 - 5.5)))", 1, 2},
      {"(x0 - 2e5)/2 + exp(-(x0 - 2e5)/2)", 1, 1},
      {"x0 - 3*log(x0)", 1, 1},
      {"2*log(1 + x0^2 + x1^2)", 2, 1},
      {"x0^2/18 + x1^2*exp(-x0)/2 + x0/2", 2, 1},
      {"(1 - x0)^2 + 100*(x1 - x0^2)^2", 2, 1},
      {"(x0^2 + x1 - 11)^2 + (x0 + x1^2 - 7)^2", 2, 4},
      {"(x0^2 - 1)^2*3 + (x1 - x0)^2", 2, 2},
      {"-log(exp(-x0^2 - x1^2) + exp(-(x0 - 30)^2 - 4*(x1 - 9)^2))", 2, 2},
      {"abs(x0 - 1) + abs(x0 + x1)", 2, 1},
      {"sqrt(x0^2 + x1^2 + (x1 - x0^2)^2)", 2, 1},
      {"(x0^2 - 4)^2 + (x1 - x0)^2 + (x2 - x1)^2", 3, 2},
      {"(1e18*x0^2 - 4)^2", 1, 2},
      {"x0^3", 1, 0},
      {"log(1 + exp(x0))", 1, 0}};
  for (const auto& [text, dimension, count] : cases) {
    const Wells wells = wells_of(text, dimension);
    EXPECT_EQ(wells.found.size(), count) << text;
    EXPECT_TRUE(wells.complete) << text;
  }
}

TEST(Wells, KinksAndFlatBottomsHaveMeasuredWidths) {
  for (const auto& [text, width] : {std::pair{"abs(x0 - 3)", 0.5}, {"8*(x0 - 3)^4", 0.5}}) {
    const Wells wells = wells_of(text, 1);
    ASSERT_EQ(wells.found.size(), 1) << text;
    EXPECT_NEAR(wells.found[0].place(0), 3, 1e-2) << text;
    EXPECT_NEAR(std::sqrt(wells.found[0].covariance(0, 0)), width, 0.02) << text;
  }
}

TEST(Wells, PlantedWellsAreFoundHoweverFarOrNarrow) {
  std::mt19937 generator(5);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int trial = 0; trial < 40; ++trial) {
    const int dimension = std::array{1, 2, 3, 12}[trial % 4];
    const double distance = std::pow(10, 1.5 + 1.5 * uniform(generator));
    const double width = std::pow(10, -2.5 + 1.5 * uniform(generator));
    Vector place(dimension);
    std::string square = "0";
    for (int axis = 0; axis < dimension; ++axis) {
      place(axis) = distance * uniform(generator);
      square += fmt::format("+(x{} - {})^2", axis, place(axis));
    }
    const std::string text = fmt::format("({})/2 - {}*exp(-({})/{})", over_axes("{0}^2", dimension),
                                         place.squaredNorm() / 2 + 5, square, width * width);
    const Wells wells = wells_of(text, dimension);
    EXPECT_LT(distance_to_nearest(wells, place), width) << text;
    EXPECT_TRUE(wells.complete || dimension > 3) << text;
  }
}

TEST(Wells, OfThousandsTheHeaviestAreKept) {
  const Wells ripples = wells_of("(x0 - 40)^2/200 - 3*cos(100*pi*x0)", 1);
  EXPECT_FALSE(ripples.complete);
  EXPECT_NEAR(ripples.found.at(0).place(0), 40, 0.1);

  const Wells corners = wells_of(over_axes("({0}^2 - 4)^2 - 0.1*{0}", 30), 30);
  EXPECT_FALSE(corners.complete);
  EXPECT_GT(corners.found.at(0).place.minCoeff(), 0);
  EXPECT_EQ((corners.found.at(30).place.array() < 0).count(), 1);
  EXPECT_EQ((corners.found.at(31).place.array() < 0).count(), 2);
}

TEST(Wells, AMixtureStatesItsComponents) {
  const std::vector components{Gaussian(Vector::Zero(1), Matrix::Ones(1, 1)),
                               Gaussian(Vector::Constant(1, 1e3), Matrix::Constant(1, 1, 1e-6))};
  const Wells wells = find_wells(
      Langevin(std::make_shared<MixturePotential>(Vector{{1 - 5e-7, 5e-7}}, components), 1));
  ASSERT_EQ(wells.found.size(), 2);
  EXPECT_TRUE(wells.complete);
  EXPECT_EQ(wells.found[1].place(0), 1e3);
  EXPECT_NEAR(wells.found[1].log_mass, std::log(5e-7), 1e-9);
}

TEST(Wells, ADriftHasItsStableZeros) {
  const Wells cubic = zeros_of({"-x0*(x0 - 10)*(x0 - 30)/100"}, Matrix::Ones(1, 1));
  ASSERT_EQ(cubic.found.size(), 2);
  EXPECT_TRUE(cubic.complete);
  EXPECT_NEAR(cubic.found[1].place(0), 30, 1e-9);
  EXPECT_NEAR(cubic.found[1].covariance(0, 0), 1.0 / 6, 1e-9);

  // An inertial particle at unit temperature has the variances 1 / V'' and 1.
  const Wells inertial = zeros_of({"x1", "4*x0 - x0^3 - x1"}, Matrix{{0, 0}, {0, 1}});
  ASSERT_EQ(inertial.found.size(), 2);
  EXPECT_TRUE(inertial.complete);
  EXPECT_TRUE(inertial.found[0].covariance.isApprox(Matrix{{0.125, 0}, {0, 1}}, 1e-7));

  for (const std::string text : {"-x0^3", "-sign(x0)"}) {
    const Wells degenerate = zeros_of({text}, Matrix::Ones(1, 1));
    ASSERT_EQ(degenerate.found.size(), 1) << text;
    EXPECT_NEAR(degenerate.found[0].covariance(0, 0), 1, 0.05) << text;
  }
  EXPECT_TRUE(zeros_of({"x1", "(1 - x0^2)*x1 - x0"}, Matrix::Identity(2, 2)).found.empty());
}

}  // namespace
}  // namespace gaussgap
