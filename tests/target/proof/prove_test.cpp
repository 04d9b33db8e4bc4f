#include "formula/proof/prove.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "formula/proof/envelope.hpp"
#include "support/trials.hpp"
#include "target/formula_drift.hpp"
#include "target/formula_potential.hpp"
#include "target/mixture_potential.hpp"
#include "target/random_formulas.hpp"

namespace gaussgap {
namespace {

Constants proved_for(const std::string& text, Index dimension) {
  return FormulaPotential(text, dimension).constants();
}

FormulaDrift drift_of(const std::vector<std::string>& texts, double horizon = INFINITY) {
  const Index dimension = std::ssize(texts);
  return {Formula(texts, {drift_symbols(dimension)}), Matrix::Identity(dimension, dimension).eval(),
          horizon};
}

/// `proved` is at least `expected`, and with `sharp` no more.
void expect_profile(const std::function<double(double)>& proved, const std::string& expected,
                    bool sharp = true) {
  ASSERT_TRUE(proved) << expected;
  const Formula known(expected, {{"z"}});
  for (const double z : {1e-6, 0.01, 0.7, 3.0, 20.0, 500.0, 1e6}) {
    const double tolerance = 1e-9 * (std::abs(known(z)) + z);
    EXPECT_GE(proved(z), known(z) - tolerance) << expected << " at " << z;
    if (sharp) {
      EXPECT_LE(proved(z), known(z) + tolerance) << expected << " at " << z;
    }
  }
}

TEST(Prover, ReachesTheSharpConstantsOfEvenPowersHoweverWritten) {
  struct Case {
    std::string text;
    Index dimension;
    double alpha;
    std::string profile, moment_profile;
    double center = 0;
  };
  const std::vector<Case> cases{
      {"x0^2/2 + x0^4/4", 1, 1, "z + z^2/4", "z + z^2"},
      {"x0^4/4", 1, 0, "z^2/4", "z^2"},
      {"x0^4/4 - x0^2", 1, -2, "z^2/4 - 2*z", "z^2 - 2*z"},
      {"(x0^2 - 2)^2/4", 1, -2, "z^2/4 - 2*z", "z^2 - 2*z"},
      {"x0*x0*(x0 - 2)*(x0 + 2)/4", 1, -2, "z^2/4 - 2*z", "z^2 - 2*z"},
      {"x0^4 - 12*x0^3 + 54*x0^2 - 108*x0", 1, 0, "z^2", "4*z^2", 3},
      {"(x0 - 1e4)^2*((x0 - 1e4)^2 + 0.5)", 1, 1, "z + z^2", "z + 4*z^2", 1e4},
      {"(x0^2 + x1^2)/2 + 0.1*(x0^2 + x1^2)^2", 2, 1, "z + 0.1*z^2", "z + 0.4*z^2"},
      {"0.1*x0^4 + 0.2*x0^2*x1^2 + 0.1*x1^4", 2, 0, "0.1*z^2", "0.4*z^2"},
      {"0.1*hypot(x0 + 5, x1 + 5)^4", 2, 0, "0.1*z^2", "0.4*z^2", -5},
      {"(x0^2 + x1^2 + x2^2 - 1)^2", 3, -4, "z^2 - 4*z", "4*z^2 - 4*z"},
      {"x0^6 + 3*x0^4*x1^2 + 3*x0^2*x1^4 + x1^6", 2, 0, "3/8*z^3", "6*z^3"},
      {"x0^4 + x1^4 + x2^4", 3, 0, "z^2/3", "4/3*z^2"},
      {"(x0 + x1)^4 + (x0 - x1)^4", 2, 0, "2*z^2", "8*z^2"},
      {"(x0 - 2)^2 + (x1 - 2)^2 + (x0 - x1)^2", 2, 2, "2*z", "2*z", 2}};
  for (const Case& known : cases) {
    SCOPED_TRACE(known.text);
    const Constants proved = proved_for(known.text, known.dimension);
    EXPECT_NEAR(proved.alpha.value_or(NAN), known.alpha, 1e-9);
    expect_profile(proved.profile, known.profile);
    expect_profile(proved.moment_profile, known.moment_profile);
    EXPECT_LT((proved.center.array() - known.center).abs().maxCoeff(), 1e-9);
    EXPECT_FALSE(proved.declared);
  }
}

TEST(Prover, FindsTheLeastAndGreatestCurvature) {
  struct Case {
    std::string text;
    Index dimension;
    double alpha;
    double smoothness = INFINITY;
  };
  const std::vector<Case> cases{
      {"x0^2/2 + 4*log(1 + exp(2*x0))", 1, 1, 5},
      {"x0^2/2 - log(cosh(3*x0))", 1, -8, 1},
      {"x0^2/2 + 500*max(x0 - 1000, 0)^2", 1, 1, 1001},
      {"x0^2/2 - max(abs(x0) - 1, 0)^2/2", 1, 0, 1},
      {"abs(x0) + max(x0, 2*x1, -1) + hypot(x0, x1 - 3) + x0^2 + x1^2", 2, 2},
      {"x0^2/2 + 0.3*cos(2*x0)", 1, -0.2, 2.2},
      {"2*log(1 + x0^2)", 1, -0.5, 4},
      {"log(1 + x0^2 + x1^2)", 2, -0.25, 2},
      {"sqrt(1 + x0^2 + x1^2)", 2, 0, 1},
      {"x0^2 + x1^2 + 3*exp(-(x0 - 1)^2 - x1^2)", 2, -4, 2 + 12 * std::exp(-1.5)},
      {"x0^2/2 + 1e-3*exp(-1e6*(x0 - 37)^2)", 1, -1999, 1 + 4000 * std::exp(-1.5)},
      {"(x0^2 + x1^2)/2 + log(exp(x0) + exp(x1) + exp(-x0 - x1))", 2, 1, 2.25},
      {"x0^6 - 5*x0^4", 1, -30},
      {"cosh(x0) + exp(x1) + exp(-x1)", 2, 1},
      {"exp(x0) - 3*x0", 1, 0},
      {"(x0^2 + x1^2)^1.5", 2, 0},
      {"exp(x0^2 + abs(x1))", 2, 0},
      {"1e8*x0^2 + 1e-8*x1^2", 2, 2e-8, 2e8}};
  for (const Case& known : cases) {
    const Constants proved = proved_for(known.text, known.dimension);
    EXPECT_NEAR(proved.alpha.value_or(NAN), known.alpha, 1e-7 * std::abs(known.alpha) + 1e-12)
        << known.text;
    EXPECT_NEAR(1 / proved.smoothness.value_or(INFINITY), 1 / known.smoothness,
                1e-7 / known.smoothness)
        << known.text;
  }
  EXPECT_GE(proved_for("x0^2 + x1^2 + sin(x0)*cos(x1)", 2).alpha.value_or(NAN), -2.0001);
}

TEST(Prover, ClaimsNoAlphaWhereThereIsNone) {
  for (const char* text :
       {"x0^2 - abs(x0)", "min(x0^2, (x0 - 3)^2)", "x0^2 + 1e-20*x0^3", "x0^2 + sin(x0^2)",
        "x0^2 + x1^2 + x0^2*x1^2", "x0^2 + (x1 - x0^2)^2", "x0^2 - log(x0)", "x0^2 + 1/x0^2",
        "x0^2 + sqrt(abs(x0))", "x0^2 - abs(x0)^1.5", "x0^2 + x1^2 - hypot(x0, x1)",
        "x0^2 + tan(x0)", "x0^2 + 1e-9*min(x0 - 1e7, 0)", "x0^4 - 1e-30*exp(x0)",
        "x0^2 - abs(sin(x0))"}) {
    const Constants proved = proved_for(text, 2);
    EXPECT_FALSE(proved.alpha) << text;
    EXPECT_NE(proved.why_missing, "") << text;
  }
}

TEST(Prover, ShowsGrowthFarOutWhereCurvatureIsNegative) {
  expect_profile(proved_for("x0^2/2 - 2*abs(x0)", 1).profile, "z - 4*sqrt(z)");
  expect_profile(proved_for("x0^2/2 + 3*cos(x0)", 1).profile, "max(-2*z, z - 6*sqrt(z))");
  expect_profile(proved_for("x0^4/4 - x0^2 + x1^2/2", 2).profile, "max(-2*z, 0.9*z - 10)", false);
  expect_profile(proved_for("x0^4/4 + cos(x0)", 1).profile, "z^2/4 - z", false);
  expect_profile(proved_for("x0^6 - 5*x0^4", 1).profile, "z^2 - 300", false);
}

TEST(Prover, SeesThatHeavyTailsStillPullInwards) {
  expect_profile(proved_for("2*log(1 + (x0 - 7)^2/3)", 1).moment_profile, "0*z", false);
  expect_profile(proved_for("3*log(4 + x0^2 + x0*x1 + x1^2)", 2).moment_profile, "0*z", false);
}

TEST(Prover, BoundsTheCurvatureOfANormAlongAValley) {
  // Across the valley the slope nears 50, and the valley bends by 1.
  const Constants banana = proved_for("sqrt(251*x0^2 + (x1 - 2)^2 + (x1 + x0^2/2)^2/0.0004)", 2);
  EXPECT_NEAR(banana.alpha.value_or(NAN), -50, 1e-6);
}

TEST(Prover, HandlesQuarticsThatCoupleTheirVariables) {
  const Constants convex = proved_for("x0^4 + x0^2*x1^2 + x1^4 - x0^2", 2);
  EXPECT_NEAR(convex.alpha.value_or(NAN), -2, 1e-12);
  expect_profile(convex.profile, "0.7499*z^2 - 2*z", false);
  const Constants starlike = proved_for("x0^4 + 10*x0^2*x1^2 + x1^4", 2);
  EXPECT_FALSE(starlike.alpha || starlike.profile);
  expect_profile(starlike.moment_profile, "3.999*z^2", false);
}

TEST(Prover, GivesAMixtureTheSameConstantsAsAKindAndAsAFormula) {
  const Matrix unit = Matrix::Identity(2, 2);
  const MixturePotential kind(Vector{{1, 3}},
                              {Gaussian(Vector{{-5, -5}}, unit), Gaussian(Vector{{5, -5}}, unit)});
  const std::string text = "-log(exp(-((x0+5)^2+(x1+5)^2)/2) + 3*exp(-((x0-5)^2+(x1+5)^2)/2))";
  for (const Constants& proved : {kind.constants(), proved_for(text, 2)}) {
    EXPECT_NEAR(proved.alpha.value_or(NAN), -24, 1e-11);
    EXPECT_NEAR(proved.smoothness.value_or(NAN), 1, 1e-11);
    expect_profile(proved.profile, "max(-24*z, z - 10*sqrt(z))", false);
    expect_profile(proved.moment_profile, "z - 5*sqrt(z)", false);
    EXPECT_LT((proved.center - Vector{{0, -5}}).norm(), 1e-9);
  }
  const Constants lopsided = proved_for("-log(exp(-(x0^2+(x1+5)^2)/2) + exp(-(x0^2+x1^2)/2))", 2);
  EXPECT_NEAR(lopsided.alpha.value_or(NAN), -5.25, 1e-11);
  expect_profile(lopsided.moment_profile, "z - 2.5*sqrt(z)", false);
}

TEST(Envelope, IsTheLargestOfItsMinorants) {
  std::srand(6);
  const Matrix numbers = (6 * Matrix::Random(300, 3)).array().exp();
  proof::Envelope envelope;
  for (Index i = 0; i < numbers.rows(); ++i) {
    envelope.add({numbers(i, 0), numbers(i, 1) * numbers(i, 0), numbers(i, 2) - 1});
  }
  const Vector places = (30 * Vector::Random(500)).array().exp();
  for (const double z : places) {
    const Eigen::ArrayXd values =
        numbers.col(0).array() * (z - numbers.col(1).array() * std::sqrt(z)) -
        numbers.col(2).array() + 1;
    EXPECT_NEAR(envelope(z), values.maxCoeff(), 1e-11 * (1 + std::abs(values.maxCoeff()))) << z;
  }
}

TEST(Prover, HandlesDrifts) {
  EXPECT_NEAR(*drift_of({"-x0 + 5*x1 + sin(t)", "-5*x0 - 2*x1"}).constants().alpha, 1, 1e-12);
  EXPECT_NEAR(*drift_of({"-(2 + sin(t))*x0"}).constants().alpha, 1, 1e-12);
  EXPECT_NEAR(*drift_of({"-x0 + t*x1", "-t*x0 - x1"}).constants().alpha, 1, 1e-12);
  EXPECT_NEAR(*drift_of({"(t - 3)*x0"}, 2).constants().alpha, 1, 1e-12);
  EXPECT_FALSE(drift_of({"(t - 3)*x0"}).constants().alpha);
  EXPECT_NEAR(*drift_of({"-x0 + tanh(x1)", "-x1"}).constants().alpha, 0.5, 1e-9);
  EXPECT_NEAR(*drift_of({"-x0 - sign(x0)"}).constants().alpha, 1, 1e-12);
  EXPECT_FALSE(drift_of({"-x0 + sign(x0)"}).constants().alpha);
  expect_profile(drift_of({"x0 - x0^3 + cos(t)"}).constants().profile, "z^2/4 - z");
  expect_profile(drift_of({"2 - x0 + cos(t)"}).constants().moment_profile, "z - sqrt(z)");
  const FormulaDrift cycle = drift_of({"x0 - x1 - x0*(x0^2 + x1^2)", "x0 + x1 - x1*(x0^2 + x1^2)"});
  expect_profile(cycle.constants().profile, "z^2/4 - z");
  expect_profile(cycle.constants().moment_profile, "z^2 - z");
  const FormulaDrift sheared =
      drift_of({"x0 - (x0 + 2*x1)*(x0^2 + x1^2)", "x1 - (x1 - 2*x0)*(x0^2 + x1^2)"});
  EXPECT_FALSE(sheared.constants().profile);
  expect_profile(sheared.constants().moment_profile, "z^2 - z");
}

/// Tries the constants on random pairs of many sizes, and returns how many of them there are.
int count_sound_constants(const Dynamics& dynamics, RandomFormulas& random) {
  const Constants& proved = dynamics.constants();
  const Index d = dynamics.dimension();
  constexpr Index count = 1500;
  Matrix x = random.points(count, d, 1);
  Matrix y = random.points(count, d, 1);
  for (Index k = 0; k < count; ++k) {
    const double reach = std::pow(10, k % 4 == 0 ? random.between(-3, 3) : random.between(-0.5, 1));
    x.row(k) *= reach;
    y.row(k) = k % 3 == 0 ? (-x.row(k)).eval()
                          : x.row(k) + reach * std::pow(10, random.between(-3, 0.5)) * y.row(k);
  }
  Matrix at_x(count, d);
  Matrix at_y(count, d);
  const double time = random.between(0, 5);
  dynamics.drift(x, time, at_x);
  dynamics.drift(y, time, at_y);
  for (Index k = 0; k < count && !testing::Test::HasFailure(); ++k) {
    const Vector step = (x.row(k) - y.row(k)).transpose();
    const double z = step.squaredNorm();
    const double product = (at_y.row(k) - at_x.row(k)).dot(step);
    const double size = 1e-8 * (1 + at_x.row(k).norm() + at_y.row(k).norm() + x.row(k).norm());
    if (!std::isfinite(size)) continue;
    const double noise = size * step.norm();
    EXPECT_GE(product + noise, proved.alpha.value_or(-INFINITY) * z)
        << x.row(k) << ", " << y.row(k);
    EXPECT_LE(product - noise, proved.smoothness.value_or(INFINITY) * z)
        << x.row(k) << ", " << y.row(k);
    EXPECT_GE(product + noise, proved.profile ? proved.profile(z) : -INFINITY)
        << x.row(k) << ", " << y.row(k);
    if (proved.least_hessian.size() > 0) {
      EXPECT_GE(product + noise, step.dot(proved.least_hessian * step)) << x.row(k);
      EXPECT_LE(product - noise, step.dot(proved.greatest_hessian * step)) << x.row(k);
    }
    if (!proved.moment_profile) continue;
    const Vector offset = x.row(k).transpose() - proved.center;
    EXPECT_GE(-at_x.row(k).dot(offset) + size * offset.norm(),
              proved.moment_profile(offset.squaredNorm()))
        << x.row(k);
  }
  return proved.alpha.has_value() + proved.smoothness.has_value() + bool(proved.profile) +
         bool(proved.moment_profile);
}

std::string random_sum(RandomFormulas& random, int dimension,
                       const std::vector<std::string>& terms) {
  std::string text = "0";
  for (int count = 1 + random.below(3); count > 0; --count) {
    text += '+';
    text += random.expand(terms, dimension,
                          [&] { return random.nested(dimension, 1 + random.below(2), true); });
  }
  return text;
}

TEST(Prover, NoPairOfPointsBreaksTheConstantsOfRandomPotentials) {
  const std::vector<std::string> terms{"#*@",
                                       "$*@",
                                       "#*@",
                                       "#*A^2",
                                       "$*A^4",
                                       "$*A^6+#*A^3",
                                       "$*(A^2+A^2+#)^2",
                                       "#*log(1+exp(A))",
                                       "#*log(exp(A)+exp(A)+exp(A))",
                                       "-log(exp(-(x0+#)^2)+$*exp(-(x0+#)^2))",
                                       "#*abs(A)",
                                       "-log(exp(-A^2-A^2)+exp(-A^2))",
                                       "#*exp(-A^2-A^2)",
                                       "#*sqrt(A^2+A^2)",
                                       "$*X^4+#*X^2*X^2+$*X^4",
                                       "$*cosh(A)",
                                       "$*A^4+$*A^4+$*A^4+#*A^2*A^2",
                                       "$*x0^4+$*X^4+$*x0^2*X^2+#*X*X*X",
                                       "#*cos(A)*exp(-A^2)",
                                       "$*log($+A^2+A^2)+$*log(1+A^2)",
                                       "$*sqrt($+A^2+(A+#*X^2)^2)",
                                       "$*abs(A+#*X*X)",
                                       "x0^4+#*x0^3+#*X*X*X"};
  RandomFormulas random(7);
  int proved = 0;
  const int trials = trial_count(150);
  for (int trial = 0; trial < trials && !HasFailure(); ++trial) {
    const int dimension = 1 + random.below(3);
    const std::string text = random_sum(random, dimension, terms);
    SCOPED_TRACE(text);
    proved += count_sound_constants(
        Langevin(std::make_shared<FormulaPotential>(text, dimension), 1), random);
  }
  EXPECT_GT(proved, 3 * trials / 2);
}

TEST(Prover, NoPairOfPointsBreaksTheConstantsOfRandomDrifts) {
  const std::vector<std::string> terms{"#*@",           "#*A",       "#*A",       "-X^3",
                                       "#*sin(t)*A",    "#*cos(t)",  "#*sign(A)", "#*tanh(A+t)",
                                       "-X*(x0^2+X^2)", "#*A/(1+t)", "#*sin(A)",  "#*x0*X*@"};
  RandomFormulas random(8);
  int proved = 0;
  const int trials = trial_count(150);
  for (int trial = 0; trial < trials && !HasFailure(); ++trial) {
    std::vector<std::string> texts(1 + random.below(2));
    for (std::string& text : texts)
      text = random_sum(random, static_cast<int>(texts.size()), terms);
    SCOPED_TRACE(texts.front() + " ; " + texts.back());
    proved += count_sound_constants(drift_of(texts, 5), random);
  }
  EXPECT_GT(proved, trials);
}

TEST(Prover, NoPairOfPointsBreaksTheConstantsOfRandomMixtures) {
  RandomFormulas random(9);
  for (int trial = 0; trial < trial_count(30) && !HasFailure(); ++trial) {
    const int dimension = 1 + random.below(3);
    const bool shared = trial % 2 == 0;
    std::vector<Gaussian> components;
    Matrix root;
    for (int count = 2 + random.below(3); count > 0; --count) {
      if (!shared || components.empty()) root = random.points(dimension, dimension + 2, 1);
      components.emplace_back(random.points(dimension, 1, 3), root * root.transpose());
    }
    const Vector weights = random.points(std::ssize(components), 1, 2).array().exp();
    const Langevin dynamics(std::make_shared<MixturePotential>(weights, components), 1);
    EXPECT_GE(count_sound_constants(dynamics, random), shared ? 4 : 2);
  }
}

}  // namespace
}  // namespace gaussgap
