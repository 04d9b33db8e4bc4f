#include "formula/taylor/taylor_model.hpp"

#include <gtest/gtest.h>

#include <numbers>

#include "expectations/enclosed/axis_cell.hpp"
#include "expectations/enclosed/cut_cell.hpp"
#include "formula/formula.hpp"
#include "formula/taylor/model_program.hpp"
#include "support/ball.hpp"
#include "target/random_formulas.hpp"

namespace gaussgap {
namespace {

using formula::Op;

double model_at(const TaylorModel& model, const Monomials& monomials, const Vector& point) {
  double sum = 0;
  for (int n = 0; n < monomials.size(); ++n) {
    double term = model[n];
    for (Index v = 0; v < point.size(); ++v) term *= std::pow(point[v], monomials.powers(n)[v]);
    sum += term;
  }
  return sum;
}

TEST(TaylorModel, EveryFunctionHoldsArbsValues) {
  RandomFormulas random(1);
  for (int code = int(Op::log_add_exp); code <= int(Op::sign); ++code) {
    const auto op = static_cast<Op>(code);
    int modelled = 0;
    double sharpest = INFINITY;
    for (int trial = 0; trial < 1500; ++trial) {
      const Monomials& monomials = Monomials::get(1, 2 + trial % 6);
      const std::array exponents{2.0, 3.0, 9.0, -1.0, 0.5, -0.5, 1.7};
      const double exponent = exponents[trial % exponents.size()];
      TaylorModel argument(monomials);
      argument[0] = random.between(-1, 1) * std::pow(10, random.between(-1, 1.5));
      argument[1] = std::pow(10, random.between(-4, 0.5));
      TaylorModel model(monomials);
      if (!model.set_function(op, exponent, argument, argument.range())) continue;
      if (!std::isfinite(model.radius())) continue;  // outside the domain
      ++modelled;
      sharpest = std::min(sharpest, model.radius() / model.range().magnitude());
      for (const double x : {-1.0, 1.0, random.between(-1, 1)}) {
        const double place = argument[0] + argument[1] * x;
        const double found =
            model_at(model, monomials, Vector::Constant(1, (place - argument[0]) / argument[1]));
        ASSERT_TRUE(exact::value_of(op, exponent, place)
                        .meets({found - model.radius(), found + model.radius()}))
            << "operation " << code << " at " << place << ", order " << monomials.order();
      }
    }
    EXPECT_GT(modelled, 300) << code;
    EXPECT_LT(sharpest, 1e-11) << code;
  }
}

TEST(ModelProgram, HoldsTheGradientsOfRandomFormulas) {
  RandomFormulas random(2);
  int sharp = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const std::string text = random.nested(2, 3, trial % 2 == 0);
    const Formula gradient = Formula(text, {coordinate_symbols(2)}).jacobian(2);
    const Monomials& monomials = Monomials::get(2, 2 + trial % 5);
    ModelProgram program(gradient.expressions(), monomials);
    const Vector centre = random.points(2, 1, 2);
    const double half = std::pow(10, random.between(-3, 0.5));
    std::vector<TaylorModel> inputs(2, TaylorModel(monomials));
    for (int v = 0; v < 2; ++v) {
      inputs[v][0] = centre[v];
      inputs[v][Monomials::of_variable(v)] = half;
      inputs[v].widen(1e-15, v);
    }
    program.evaluate(inputs);
    const Matrix places = random.points(20, 2, 1);
    Matrix values(places.rows(), 2);
    gradient.evaluate((half * places).rowwise() + centre.transpose(), values);
    for (Index entry = 0; entry < values.size(); ++entry) {
      const TaylorModel& model = program[entry / places.rows()];
      const double found = model_at(model, monomials, places.row(entry % places.rows()));
      ASSERT_LE(std::abs(found - values(entry)), model.radius() + 1e-12) << text;
    }
    sharp += program[0].radius() < 1e-6 ? 1 : 0;
  }
  EXPECT_GT(sharp, 200);
}

TEST(ModelProgram, TheGradientOfANormIsBoundedAtItsTip) {
  for (const char* text : {"sqrt(x0^2 + 4*x1^2)", "sqrt((x0 + x1)^2 + (x1 - x0^2)^2)",
                           "(x0^4 + x1^4)^0.25", "cos(sqrt(x0^2 + x1^2)) + (x0^2 + x1^2)^0.75"}) {
    const Monomials& monomials = Monomials::get(2, 3);
    ModelProgram program(Formula(text, {coordinate_symbols(2)}).jacobian(2).expressions(),
                         monomials);
    std::vector<TaylorModel> inputs(2, TaylorModel(monomials));
    for (int v = 0; v < 2; ++v) inputs[v][Monomials::of_variable(v)] = 0.01;
    program.evaluate(inputs);
    EXPECT_LT(program[1].radius(), 2.1) << text;
    EXPECT_GT(program[1].radius(), 0.1) << text;
  }
}

TEST(ModelProgram, GrowthHoldsFarOut) {
  RandomFormulas random(3);
  int bounded = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const std::string text = random.nested(2, 3, true) + (trial % 4 == 0 ? "*exp(x0/3 - 2)" : "");
    const Formula field(text, {coordinate_symbols(3)});
    const std::vector<Interval> box{{-1, 3}, {-0.5, 0.5}, {0, 1}};
    const Growth growth = ModelProgram(field.expressions(), Monomials::get(3, 2)).growth(box);
    bounded += std::isfinite(growth.factor) ? 1 : 0;
    for (const double rho : {1.0, 3.0, 100.0}) {
      Matrix points = random.points(50, 3, rho) * Eigen::Vector3d(2, 0.5, 0).asDiagonal();
      points.col(0).array() += 1;
      EXPECT_FALSE(field(points).cwiseAbs().maxCoeff() >
                   growth.factor * std::pow(rho, growth.degree) *
                       std::exp(growth.rate * std::pow(rho, growth.rate_degree)))
          << text;
    }
  }
  EXPECT_GT(bounded, 350);
}

/// The integral of h_j over [a, b] under the normal law.
exact::Ball hermite_integral(int j, double a, double b) {
  using exact::Ball;
  const Ball root_two = Ball(2).map(arb_sqrt);
  if (j == 0)
    return ((a / root_two).map(arb_hypgeom_erfc) - (b / root_two).map(arb_hypgeom_erfc)) / 2;
  const auto primitive = [&](const Ball& y) {
    Ball previous = 0;
    Ball hermite = 1;
    for (int n = 0; n + 1 < j; ++n) {
      previous = std::exchange(
          hermite, (y * hermite - Ball(n).map(arb_sqrt) * previous) / Ball(n + 1).map(arb_sqrt));
    }
    Ball pi;
    arb_const_pi(pi.get(), exact::bits);
    return hermite * (0 - y * y / 2).map(arb_exp) / (2 * pi * j).map(arb_sqrt);
  };
  return primitive(a) - primitive(b);
}

TEST(AxisCell, ItsIntegralsAreRightToTheStatedRounding) {
  RandomFormulas random(4);
  for (int trial = 0; trial < 300; ++trial) {
    const double half = std::ldexp(24, -(trial % 30));
    const double centre = half * (2 * std::floor(random.between(0, 30) / (2 * half)) + 1);
    const AxisCell& cell = AxisCell::get(centre, half);
    const auto integral = [&](int j) { return hermite_integral(j, centre - half, centre + half); };
    ASSERT_NEAR(cell.moments[0], integral(0).value(), AxisCell::table_rounding * cell.moments[0]);
    for (int j = 1; j < highest_hermite_order; ++j) {
      ASSERT_NEAR(cell.hermite[j][0], integral(j).value(),
                  AxisCell::table_rounding * cell.envelope);
      ASSERT_LE(std::abs(cell.hermite[j][0]), cell.envelope);
      // y h_j = sqrt(j + 1) h_(j+1) + sqrt(j) h_(j-1).
      const exact::Ball first =
          (exact::Ball(j + 1).map(arb_sqrt) * integral(j + 1) +
           exact::Ball(j).map(arb_sqrt) * integral(j - 1) - centre * integral(j)) /
          half;
      ASSERT_NEAR(cell.hermite[j][1], first.value(), AxisCell::table_rounding * cell.envelope);
    }
  }
}

TEST(CutCell, TheShareOfEachSideIsWithinItsError) {
  RandomFormulas random(5);
  const Monomials& monomials = Monomials::get(3, 2);
  const double half = 48.0 / 1024;
  int cuts = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const std::array axes{&AxisCell::get(half * (2 * random.below(20) + 1), half),
                          &AxisCell::get(-half * (2 * random.below(20) + 1), half)};
    TaylorModel side(monomials);
    for (int n = 0; n < monomials.size(); ++n) side[n] = random.between(-1, 1) * (n < 4 ? 1 : 0.01);
    side[1] /= 10;
    if (trial % 4 == 0) side[2] = 0;
    const std::optional<Cut> cut = cut_cell(side, axes);
    if (!cut) continue;
    ++cuts;
    const double s = trial % 2 == 0 ? 1 : random.between(-1, 1);
    constexpr int steps = 200;
    double mass = 0;
    double positive = 0;
    for (int node = 0; node < steps * steps; ++node) {
      const auto [row, column] = std::div(node, steps);
      const Eigen::Vector3d place(s, (2 * row + 1.0) / steps - 1, (2 * column + 1.0) / steps - 1);
      const double weight = std::exp(-std::pow(axes[0]->centre + half * place[1], 2) / 2 -
                                     std::pow(axes[1]->centre + half * place[2], 2) / 2);
      mass += weight;
      positive += model_at(side, monomials, place) > 0 ? weight : 0;
    }
    EXPECT_NEAR(positive / mass, cut->share + cut->share_slope * s, cut->mean_error + 0.5 / steps);
  }
  EXPECT_GT(cuts, 45);
}

}  // namespace
}  // namespace gaussgap
