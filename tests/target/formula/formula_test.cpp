#include "formula/formula.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "base/errors.hpp"
#include "target/formula_potential.hpp"
#include "target/random_formulas.hpp"

namespace gaussgap {
namespace {

using testing::HasSubstr;

Formula of_x(const std::string& text) { return {text, {{"x"}, {{"rate", 2.0}}}}; }

std::string complaint_about(const std::string& text) {
  try {
    of_x(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Formula, FollowsThePrecedenceOfMathematics) {
  const std::vector<std::pair<std::string, double>> at_three{{"-x^2", -9},
                                                             {"2^x^2", 512},
                                                             {"x**-1", 1.0 / 3},
                                                             {"12/x/2", 2},
                                                             {"1-x-1", -3},
                                                             {"2*-x", -6},
                                                             {"--x + +x", 6},
                                                             {" rate * ( x+1 )\n", 8},
                                                             {"1e1+.5+2.+1E-1", 12.6},
                                                             {"(-x)^3", -27},
                                                             {"max(1, x, 2) - min(x, 4, 5)", 0},
                                                             {"cos (pi)", -1},
                                                             {"`x`^x", 27},
                                                             {"x/2*x", 4.5},
                                                             {"-2^2", -4},
                                                             {"2^-x^2", 1.0 / 512}};
  for (const auto& [text, expected] : at_three) {
    EXPECT_NEAR(of_x(text)(3.0), expected, 4e-15 * std::abs(expected)) << text;
  }
}

TEST(Formula, SumsEqualTheirTermsWrittenOut) {
  const Symbols symbols{coordinate_symbols(3), {{"k0", 2.0}, {"k1", 5.0}}};
  const Matrix point{{0.5, -2, 3}};
  const std::vector<std::pair<std::string, double>> values{
      {"sum(i, 0, d - 1, x[i]^4 + (x[i] - x[(i + 1) % d])^2)", 97.0625 + 6.25 + 25 + 6.25},
      {"sum(i, 0, d - 1, sum(j, i + 1, d - 1, x[i]*x[j]))", -1 + 1.5 - 6},
      {"2*sum (i, 0, 1, k[i]*x [i])^2 + sum(i, 1, 3, i)", 168},
      {"x[-1 % d] + x[2*4 % 3] + 7 % 4*2 + x[49/49]", 10},
      {"1 + sum(i, 3, 2, x[99]) + sum(i, -1, -1, x[-i])", -1}};
  for (const auto& [text, expected] : values) {
    EXPECT_NEAR(Formula(text, symbols)(point)[0], expected, 1e-13) << text;
  }
  EXPECT_EQ(Formula("d", {coordinate_symbols(3), {{"d", 7.0}}})(point)[0], 7);
  EXPECT_THAT(names_in_formula("sum(i, 0, n, i*a) + b"), testing::ElementsAre("n", "a", "b"));
}

TEST(Formula, NamesTheFaultOfASum) {
  const std::vector<std::pair<std::string, std::string>> complaints{
      {"sum(x)", "sum(i, first, last, term)"},
      {"sum(1, 2, 3, 4)", "sum(i, first, last, term)"},
      {"sum(rate, 0, 1, x)", "already has a meaning"},
      {"sum(i, 0, 1.5, x)", "whole numbers, not 1.5"},
      {"sum(i, 0, x, 1)", "must not depend on a variable"},
      {"sum(i, 0, 1, x) + i", "unknown name 'i'"},
      {"x % 2", "must not depend on a variable"},
      {"1 % 0", "divisor"},
      {"rate[1]", "called rate1"},
      {"sum(i, 0, 1e5, sum(j, 0, 1e5, x))", "past the limit"}};
  for (const auto& [text, complaint] : complaints) {
    EXPECT_THAT(complaint_about(text), HasSubstr(complaint)) << text;
  }
}

TEST(Formula, FunctionsMatchTheStandardLibrary) {
  const std::vector<std::pair<std::string, double (*)(double)>> functions{
      {"abs", std::fabs},    {"acos", std::acos}, {"acosh", std::acosh}, {"asin", std::asin},
      {"asinh", std::asinh}, {"atan", std::atan}, {"atanh", std::atanh}, {"cos", std::cos},
      {"cosh", std::cosh},   {"erf", std::erf},   {"erfc", std::erfc},   {"exp", std::exp},
      {"expm1", std::expm1}, {"log", std::log},   {"log10", std::log10}, {"log1p", std::log1p},
      {"log2", std::log2},   {"sin", std::sin},   {"sinh", std::sinh},   {"sqrt", std::sqrt},
      {"tan", std::tan},     {"tanh", std::tanh}};
  for (const auto& [name, function] : functions) {
    const Formula formula = of_x(name + "(x)");
    const Formula slope = formula.jacobian(1);
    for (const double x : {-20.0, -0.7, -0.124, -1e-9, 1e-20, 0.126, 0.5, 1.5, 30.0}) {
      const double expected = function(x);
      if (std::isnan(expected)) {
        EXPECT_TRUE(std::isnan(formula(x)) && std::isnan(slope(x))) << name << " at " << x;
        continue;
      }
      EXPECT_NEAR(formula(x), expected, 1e-14 * std::abs(expected)) << name << " at " << x;
      if (std::abs(x) < 0.1) continue;
      const double secant = (function(x + 1e-6) - function(x - 1e-6)) / 2e-6;
      EXPECT_NEAR(slope(x), secant, 1e-7 * (1 + std::abs(secant))) << name << " at " << x;
    }
  }
}

TEST(Formula, ErrorsNameTheColumnAndTheNearestName) {
  EXPECT_THAT(complaint_about("1 + rat*x"), HasSubstr("'rat' (the nearest is 'rate') at column 5"));
  EXPECT_THAT(complaint_about("X^2"), HasSubstr("the nearest is 'x'"));
  EXPECT_THAT(complaint_about("x*sqr(x)"), HasSubstr("nearest is 'sqrt') at column 3"));
  EXPECT_THAT(complaint_about("2x"), HasSubstr("expected an operator (+ - * / ^) at column 2"));
  EXPECT_THAT(complaint_about("(x+1"), HasSubstr("')' at column 5, the end"));
  EXPECT_THAT(complaint_about("x+1)"), HasSubstr("unmatched ')' at column 4"));
  EXPECT_THAT(complaint_about("x^"), HasSubstr("expected a number, a name or '(' at column 3"));
  EXPECT_THAT(complaint_about(""), HasSubstr("column 1"));
  EXPECT_THAT(complaint_about("é + $"), HasSubstr("column 5"));
  EXPECT_THAT(complaint_about("exp(x, 1)"), HasSubstr("exp takes 1 argument, not 2"));
  EXPECT_THAT(complaint_about("rate(x+1)"), HasSubstr("a product needs *"));
  EXPECT_THAT(complaint_about("x/(rate-2)"), HasSubstr("not finite at column 2"));
  EXPECT_THAT(complaint_about("1e999*x"), HasSubstr("out of range"));
  EXPECT_THROW(Formula("x", {{"x"}, {{"x", 1.0}}}), InputError);
}

TEST(Formula, APotentialMayNotJump) {
  const Symbols plane{coordinate_symbols(2)};
  for (const char* text : {"sign(x0)", "x0^2/2 + x0/abs(x0)", "atan(1/x1)",
                           "tanh(1/(x0 - 2*x1 - 30))", "x0*(x1 - 1)/sqrt((x1 - 1)^2)"}) {
    EXPECT_THROW(require_continuous(Formula(text, plane)), InputError) << text;
  }
  for (const char* text : {"sin(x0)/x0", "(exp(x0) - 1 - x0)/x0^2", "x0 + 1/x0", "x0^3/abs(x0)",
                           "x1 + exp(-1/x0^2)", "tanh(1e14*(x0 - 1)) + 1/(x1 - 7)^2"}) {
    EXPECT_NO_THROW(require_continuous(Formula(text, plane))) << text;
  }
}

TEST(Formula, RefusesWhatIsTooDeepOrTooLongButTakesLongSums) {
  const auto repeated = [](const std::string& piece, int count) {
    std::string text;
    for (int i = 0; i < count; ++i) text += piece;
    return text;
  };
  for (const char* opening : {"(", "-", "x^", "sin("}) {
    EXPECT_THAT(complaint_about(repeated(opening, 100000) + "x"), HasSubstr("depth limit"));
  }
  EXPECT_THAT(complaint_about(repeated("sin(x)*cos(x)*", 5000) + "x"), HasSubstr("depth limit"));
  EXPECT_THAT(complaint_about(repeated("x+", 600000) + "x"), HasSubstr("past the limit"));
  EXPECT_EQ(of_x(repeated("x+", 20000) + "x")(1.0), 20001);
  EXPECT_EQ(of_x(repeated("(", 150) + "x" + repeated(")", 150))(2.0), 2);
}

TEST(Formula, ListsItsNames) {
  EXPECT_THAT(names_in_formula("log(dist.km/100) * `well depth` + pi*dist.km"),
              testing::ElementsAre("dist.km", "well depth"));
}

TEST(Formula, StaysAccurateWhereTheNaiveFormOverflows) {
  struct Case {
    std::string text;
    double x, value, slope, curvature;
  };
  const double ln2 = std::numbers::ln2;
  const std::vector<Case> cases{
      {"log(1+exp(x))", 1000, 1000, 1, 0},
      {"log1p(exp(x))", -50, std::exp(-50), std::exp(-50), std::exp(-50)},
      {"log(cosh(x))", -2000, 2000 - ln2, -1, 0},
      {"-log(0.5*exp(-(x-5)^2/2)+0.5*exp(-(x+5)^2/2))", 105, 5000 + ln2, 100, 1},
      {"-log((exp(-x^2)+exp(-2*x^2))/sqrt(4))", 100, 10000 + ln2, 200, 2},
      {"-log((1+x^2)*exp(-x^2))", 40, 1600 - std::log(1601), 80 - 80 / 1601.0,
       2 - (2 - 3200) / (1601.0 * 1601)},
      {"exp(x)/(1+exp(x))", 800, 1, 0, 0},
      {"1/(1+exp(-x))", -800, 0, 0, 0},
      {"-log(1-1/(1+exp(-x)))", 900, 900, 1, 0},
      {"1/cosh(x)^2", 900, 0, 0, 0},
      {"x^2", -3, 9, -6, 2},
      {"x^rate", -3, 9, -6, 2},
      {"(x^2)^1.5", -2, 8, -12, 12},
      {"max(x,0)^1.5", -1, 0, 0, 0},
      {"abs(x)", 0, 0, 0, 0}};
  for (const Case& known : cases) {
    Formula formula = of_x(known.text);
    for (const double expected : {known.value, known.slope, known.curvature}) {
      EXPECT_NEAR(formula(known.x), expected, 1e-14 * std::abs(expected)) << known.text;
      formula = formula.jacobian(1);
    }
  }
  const FormulaPotential cubed_norm("(x0^2+x1^2)^1.5", 2);
  Matrix hessian(1, 4);
  cubed_norm.hessian(Matrix::Zero(1, 2), hessian);
  EXPECT_EQ(hessian, Matrix::Zero(1, 4));
}

TEST(Formula, DerivativesOfRandomFormulasMatchDifferences) {
  RandomFormulas random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const std::string text = random.nested(3, 3, false);
    Formula formula(text, {coordinate_symbols(3)});
    const Matrix point = random.points(1, 3, 1);
    for (int order = 0; order < 2; ++order) {
      const Formula jacobian = formula.jacobian(3);
      Matrix exact(1, jacobian.outputs());
      jacobian.evaluate(point, exact);
      for (Index j = 0; j < 3; ++j) {
        constexpr double h = 1e-4;
        Matrix stencil = point.replicate(4, 1);
        stencil.col(j) += Vector{{-2 * h, -h, h, 2 * h}};
        Matrix f(4, formula.outputs());
        formula.evaluate(stencil, f);
        for (Index i = 0; i < f.cols(); ++i) {
          EXPECT_NEAR(exact(3 * i + j), (f(0, i) - 8 * f(1, i) + 8 * f(2, i) - f(3, i)) / (12 * h),
                      1e-6 * (1 + exact.norm() + std::abs(f(0, i))))
              << text;
        }
      }
      formula = jacobian;
    }
  }
}

TEST(Formula, APointsResultDoesNotDependOnItsBatch) {
  RandomFormulas random(2);
  const Matrix points = random.points(601, 2, 3);
  for (int trial = 0; trial < 60; ++trial) {
    const Formula slope = Formula(random.nested(2, 3, true), {coordinate_symbols(2)}).jacobian(2);
    const Vector whole = slope(points);
    EXPECT_EQ(slope(points.middleRows(3, 270)), whole.segment(3, 270));
    EXPECT_EQ(slope(points.middleRows(599, 1))(0), whole(599));
  }
}

}  // namespace
}  // namespace gaussgap
