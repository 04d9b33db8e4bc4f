#include "target/declared.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "formula/proof/suspects.hpp"
#include "support/trials.hpp"
#include "target/formula_drift.hpp"
#include "target/formula_potential.hpp"
#include "target/library_potential.hpp"
#include "target/random_formulas.hpp"

namespace gaussgap {
namespace {

Formula of_z(const std::string& text) { return {text, {{"z"}}}; }

/// What the search alone, with nothing proved, says of the declaration; empty if it stands.
std::string objection(const Declared& declared, const std::function<proof::Suspect()>& suspect) {
  try {
    with_declared({}, declared, suspect);
  } catch (const RefutedConstant& refuted) {
    return fmt::format("{} {}", refuted.name, refuted.what());
  }
  return "";
}

std::string objection(const std::string& text, Index dimension, const Declared& declared) {
  return objection(declared, [&] {
    return proof::formula_suspect(
        Formula(text, {coordinate_symbols(dimension)}).jacobian(dimension));
  });
}

const std::string quartic_with_bump = "0.1*((x0+5)^2+(x1+5)^2)^2 + 1e-5*exp(-((x0+5)*(x1+5))^2)";

TEST(Declared, AFaultIsFoundInANarrowWindowOfTimeAndSpace) {
  for (const char* fault :
       {"1e3*x0*max(0, sin(t) + sin(1.4142*t) - 1.96961)",
        "1e3*x0*exp(-1e9*(2 + cos(t) + cos(3*t)))",
        "0.01*x0*exp(-1e8*(sin(t/9) - 0.3)^2 - 1e6*(sin(x0) - 0.6)^2 - 1e6*(sin(x1) + 0.2)^2)"}) {
    const Formula drift({fmt::format("-x0 + {}", fault), "-x1"}, {drift_symbols(2)});
    EXPECT_THAT(objection({1.0}, [&] { return proof::formula_suspect(drift, -1, 15); }),
                testing::StartsWith("alpha is refuted"))
        << fault;
  }
}

TEST(Declared, AFalseAlphaIsRefutedWhereverItFails) {
  const std::vector<std::tuple<std::string, Index, double>> cases{
      {"x0^2/2 + x0^4/4", 1, 1.0001},
      {"x0^4/4", 1, 1e-6},
      {"(x0 - 321.5)^4 + (x1 + 77)^2", 2, 0.01},
      {"x0^2 - 1e-3*abs(x0 - 12.3)", 1, -1000},
      {"x0^2 + x1^2 + min(x0 - 2*x1 - 40, 0)", 2, -1e4},
      {"x0^2/2 + 1e-6*exp(-1e8*(x0 - 3.7)^2)", 1, 0},
      {"x0^2/2 - 1e-6*exp(-1e8*(x0*x0 - 7.4*x0 + 13.69))", 1, 0},
      {"x0^2 + x1^2 + 1e-3*exp(-1e4*(x0 - 30)^2)/(1 + 1e4*(x1 + 20)^2)", 2, 0},
      {"x0^2/2 - 0.01*max(x0 - 1e6, 0)^2", 1, 1},
      {"x0^2/2 + 1e-12*x0^3", 1, 0},
      {"sqrt(1 + x0^2)", 1, 1e-6},
      {"x0^2 + x1^2 + 1e-4*x0^2*x1^2", 2, 0},
      {"log(exp(x0) + exp(x1)) + 1e-4*x0^2", 2, 1e-6},
      {"-log(exp(-(x0+5)^2/2) + exp(-(x0-5)^2/2)) + x1^2", 2, -23.99},
      {quartic_with_bump, 2, 0.1}};
  for (const auto& [text, dimension, alpha] : cases) {
    EXPECT_THAT(objection(text, dimension, {alpha}),
                testing::StartsWith("alpha is refuted by the points x = ("))
        << text;
  }
  std::string chain = "x0^2/2";
  for (int i = 1; i < 40; ++i)
    chain += fmt::format("+ x{0}^2/2 + (x{0} - x{1})^2 + x{0}^4", i, i - 1);
  EXPECT_NE(objection(chain, 40, {1.001}), "");
  EXPECT_EQ(objection(chain, 40, {1}), "");
}

TEST(Declared, FalseProfilesAndSmoothnessAreRefuted) {
  using testing::HasSubstr;
  const auto profile = [](const std::string& text) { return Declared{.profile = of_z(text)}; };
  EXPECT_THAT(objection("(x0-3)^4/4", 1, profile("0.2501*z^2")), HasSubstr("profile is refuted"));
  EXPECT_THAT(objection("x0^4 + x1^4", 2, profile("0.51*z^2")), HasSubstr("profile is refuted"));
  EXPECT_THAT(objection("x0^2", 1, profile("z + 1e-12*z^2")), HasSubstr("profile is refuted"));
  EXPECT_THAT(objection("x0^2", 1, profile("z + 1e-6")), HasSubstr("profile is refuted"));
  EXPECT_THAT(objection(quartic_with_bump, 2, profile("0.1001*z^2")), HasSubstr("is refuted"));
  EXPECT_THAT(objection("x0^2", 1, profile("min(z, 1e4)")), HasSubstr("must be convex"));
  EXPECT_THAT(objection("x0^2", 1, profile("log(1 + z)")), HasSubstr("must be convex"));
  EXPECT_THAT(objection("x0^2", 1, profile("sqrt(1 - z)")), HasSubstr("is not finite"));
  EXPECT_THAT(objection("x0^4/4", 1, {.moment_profile = of_z("z^2"), .center = Vector{{0.01}}}),
              HasSubstr("moment_profile is refuted"));
  EXPECT_THAT(objection("abs(x0 - 1) + x0^2", 1, {.smoothness = 1e6}), HasSubstr("smoothness is"));
  EXPECT_THAT(objection("log(cosh(x0 - 9))", 1, {.smoothness = 0.999}), HasSubstr("smoothness is"));
}

TEST(Declared, SharpConstantsSurviveRounding) {
  EXPECT_EQ(
      objection("x0^4/4 - x0^2", 1, {-2, {}, of_z("z^2/4 - 2*z"), of_z("z^2 - 2*z"), Vector{{0}}}),
      "");
  EXPECT_EQ(objection("x0^4 - 12*x0^3 + 54*x0^2 - 108*x0", 1,
                      {0, {}, of_z("z^2"), of_z("4*z^2"), Vector{{3}}}),
            "");
  EXPECT_EQ(objection("(3*x0 - 1)^2", 1, {18, 18, {}, of_z("18*z"), Vector{{1.0 / 3}}}), "");
  EXPECT_EQ(objection("0.09*x0^2 + 0.42*x0*x1 + 0.49*x1^2", 2, {0, 1.16}), "");
  EXPECT_EQ(objection("1e8*(x0 - 1e4)^2 + 1e-8*(x0 + x1)^2", 2, {1.99e-8}), "");
  EXPECT_EQ(objection("abs(x0) + max(x0, x1) + hypot(x0, x1)", 2, {0}), "");
  EXPECT_EQ(
      objection("-log(exp(-(x0+5)^2/2) + exp(-(x0-5)^2/2))", 1,
                {-24, 1, of_z("max(-24*z, z - 10*sqrt(z))"), of_z("z - 5*sqrt(z)"), Vector{{0}}}),
      "");
}

TEST(Declared, NoProvedConstantOfARandomFormulaIsRefuted) {
  RandomFormulas random(11);
  int examined = 0;
  for (int trial = 0; trial < trial_count(60); ++trial) {
    const int dimension = 1 + random.below(2);
    const std::string text = random.nested(dimension, 3, true);
    const Constants proved = FormulaPotential(text, dimension).constants();
    const auto eased = [](std::optional<double> bound, double side) {
      return bound ? std::optional(*bound + side * 1e-12) : bound;
    };
    EXPECT_EQ(objection(text, dimension, {eased(proved.alpha, -1), eased(proved.smoothness, 1)}),
              "")
        << text;
    examined += proved.alpha.has_value();
  }
  EXPECT_GT(examined, 20);
}

TEST(Declared, CountsOnlyWhereItAddsToTheProof) {
  FormulaPotential quartic("x0^2/2 + x0^4/4", 1);
  quartic.declare({0.5, {}, of_z("z + z^2/4"), of_z("z + z^2"), Vector{{0}}});
  EXPECT_FALSE(quartic.constants().declared);
  EXPECT_EQ(quartic.constants().alpha, 1);

  FormulaPotential generic(quartic_with_bump, 2);
  generic.declare({{}, {}, of_z("0.0999*z^2"), of_z("0.3999*z^2"), Vector{{-5, -5}}});
  EXPECT_TRUE(generic.constants().declared);
  EXPECT_EQ(generic.constants().alpha, 0);
  EXPECT_DOUBLE_EQ(generic.constants().profile(10), 9.99);
}

TEST(Declared, ADriftIsExaminedUpToItsHorizon) {
  const Formula drift("-x0 + 2*x0*exp(-1e4*(t - 7)^2)", {drift_symbols(1)});
  const auto until = [&](double horizon) {
    return objection({0.5}, [&] { return proof::formula_suspect(drift, -1, horizon); });
  };
  EXPECT_THAT(until(100), testing::ContainsRegex("at t = (7|6.99)"));
  EXPECT_EQ(until(6), "");
}

TEST(Declared, AnOpaquePotentialIsExaminedByItsValuesAlone) {
  const FormulaPotential potential("(x0^2 + x1^2)/2 + log(1 + exp(3*x0 - x1 - 4))", 2);
  const auto suspect = [&] { return opaque_suspect(potential); };
  EXPECT_EQ(objection({1, 3.5}, suspect), "");
  EXPECT_NE(objection({1.001}, suspect), "");
  EXPECT_NE(objection({1, 3.4}, suspect), "");
}

}  // namespace
}  // namespace gaussgap
