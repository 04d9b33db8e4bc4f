#include "formula/proof/weighted_pull.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "numerics/interval/interval.hpp"
#include "target/formula_potential.hpp"
#include "target/random_formulas.hpp"

namespace gaussgap {
namespace {

/// Points at many scales, and as many more that have slid down into the valleys along one axis.
Matrix points_in_valleys(const FormulaPotential& potential, RandomFormulas& random) {
  constexpr Index count = 300;
  const Index size = potential.dimension();
  Matrix points = random.points(2 * count, size, 1);
  for (Index p = 0; p < points.rows(); ++p) points.row(p) *= std::pow(10, random.between(-2, 2.5));
  for (Index p = 0; p < count; ++p) {
    for (Index axis = 1; axis < size; ++axis) {
      Vector point = points.row(p);
      Interval span{-1e6, 1e6};
      for (int halving = 0; halving < 36; ++halving) {
        point(axis) = span.middle();
        Matrix gradient(1, size);
        potential.gradient(point.transpose(), gradient);
        (gradient(axis) > 0 ? span.hi : span.lo) = point(axis);
      }
      points.row(p) = point;
    }
  }
  return points;
}

/// Returns the pull, if one is proved.
std::optional<proof::WeightedPull> expect_pull_holds(const FormulaPotential& potential,
                                                     RandomFormulas& random) {
  const Matrix points = points_in_valleys(potential, random);
  Vector values(points.rows());
  Matrix gradients(points.rows(), points.cols());
  potential.value_and_gradient(points, values, gradients);
  EXPECT_LE(proof::prove_least_value(*potential.formula()), values.minCoeff() + 1e-9);
  auto pull = proof::prove_weighted_pull(*potential.formula());
  for (Index p = 0; pull && p < points.rows(); ++p) {
    const Vector offset = points.row(p).transpose() - pull->center;
    const Vector weighted = pull->weights.cwiseProduct(offset);
    const double rounding = 1e-12 * gradients.row(p).norm() * weighted.norm() + 1e-12;
    if (gradients.row(p).dot(weighted) >= pull->least(std::sqrt(offset.dot(weighted))) - rounding) {
      continue;
    }
    ADD_FAILURE() << "at " << format_point(points.row(p));
    break;
  }
  return pull;
}

TEST(WeightedPull, ConfinesCurvedValleysHoweverWritten) {
  RandomFormulas random(1);
  const Gaussian tilted(Eigen::Vector3d(3, -2, 1),
                        Eigen::Matrix3d({{1, 0.3, 0}, {0.3, 0.5, 0.1}, {0, 0.1, 2}}));
  const std::vector<FormulaPotential> potentials{
      {"x0^2/2 + 2*x1^2 - x1*x0^2 + x0^4/8", 2},
      {"(1 - x0)^2 + 100*(x1 - x0^2)^2", 2},
      {"(x0 - 50)^2/200 + (x1 + 0.1*(x0 - 50)^2 - 10)^2/2 + x2^2/2", 3},
      {"(x0^2 - 1)^2 + (x1 - x0^2)^2", 2},
      {"x0^2 + (x1 - x0^2)^2 + (x2 - x1^2)^2", 3},
      {"x0^4 + (x1 - x0^3)^2", 2},
      {"x0^2 + x0*(x1 - x0^2) + (x1 - x0^2)^2", 2},
      {"x0^2/2 + x1^2/2 + x0^2*x1^2", 2},
      FormulaPotential(banana_formula(tilted, -0.5))};
  for (const FormulaPotential& potential : potentials) {
    SCOPED_TRACE(&potential - potentials.data());
    const auto pull = expect_pull_holds(potential, random);
    ASSERT_TRUE(pull);
    EXPECT_GT(pull->least(1e6), 1e3);
  }
}

TEST(WeightedPull, IsNearlySharpOnTheBanana) {
  const FormulaPotential banana("x0^2/2 + 2*(x1 - x0^2/4)^2", 2);
  const proof::WeightedPull pull = proof::prove_weighted_pull(*banana.formula()).value();
  EXPECT_EQ(pull.weights, Eigen::Vector2d(1, 2));
  for (const double x0 : {4.0, 10.0, 1e4}) {
    // On the valley's floor the pull is x0^2.
    const double y = std::sqrt(x0 * x0 + std::pow(x0, 4) / 8);
    EXPECT_LE(pull.least(y), x0 * x0);
    EXPECT_GE(pull.least(y), 0.65 * x0 * x0);
  }
}

TEST(WeightedPull, HoldsOnRandomValleys) {
  RandomFormulas random(2);
  int proved = 0;
  for (int trial = 0; trial < 40; ++trial) {
    std::string valley =
        random.expand({"#*x1+#*(x0+#)^2+#", "x1+#*x0^2+#*x0", "x1+#*(x0+#)^3", "x1+#*x0^2+#*x0^3"},
                      2, [] { return ""; });
    const std::string text = random.expand(
        {"$*(x0+#)^2+$*@^2", "$*x0^4+#*x0^2+#*x0+$*(@+#)^4", "sqrt($+$*(x0+#)^2+(x1+#)^2+$*@^2)",
         "x0^2+$*log(1+@^2)", "x0^2+abs@+#*cos(x0)", "x0^2+#*x0*@+2*@^2+#*x1"},
        2, [&] { return valley; });
    SCOPED_TRACE(text);
    proved += expect_pull_holds({text, 2}, random) ? 1 : 0;
  }
  EXPECT_GT(proved, 15);
}

TEST(WeightedPull, TheFunnelHasNoneButIsBoundedBelow) {
  const FormulaPotential funnel("x0^2/18 + x0/2 + x1^2*exp(-x0)/2", 2);
  EXPECT_FALSE(proof::prove_weighted_pull(*funnel.formula()));
  EXPECT_NEAR(proof::prove_least_value(*funnel.formula()), -1.125, 1e-12);
  EXPECT_EQ(proof::prove_least_value(Formula("x0^2 - x0*x1^2", {{"x0", "x1"}})), -INFINITY);
}

}  // namespace
}  // namespace gaussgap
