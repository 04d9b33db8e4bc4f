#include <gtest/gtest.h>

#include <numbers>
#include <random>

#include "bracket/chain/chain_form.hpp"
#include "bracket/defect_enclosure.hpp"
#include "bracket/field_models.hpp"
#include "bracket/flow_bracket.hpp"
#include "bracket/packing.hpp"
#include "bracket/path_fit.hpp"
#include "target/formula_drift.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap::bracket {
namespace {

Subproblem problem_of(const std::string& potential, Index dimension, double horizon) {
  const Gaussian start(Vector::Ones(dimension), 0.5 * Matrix::Identity(dimension, dimension));
  return {std::make_shared<Langevin>(std::make_shared<FormulaPotential>(potential, dimension), 1),
          start, start, 0, horizon};
}

TEST(Splines, SumToOneAndHaveTheSlopesOfTheirValues) {
  const std::vector<double> breaks{-3, -1.5, 0, 0.375, 0.75, 6};
  const Vector points = Vector::LinSpaced(17, -2.9, 5.9);
  const Vector step = Vector::Constant(17, 1e-5);
  EXPECT_LT((spline_values(breaks, points, 0).rowwise().sum().array() - 1).abs().maxCoeff(), 1e-14);
  const Matrix quotient =
      (spline_values(breaks, points + step, 1) - spline_values(breaks, points - step, 1)) / 2e-5;
  EXPECT_LT((quotient - spline_values(breaks, points, 2)).cwiseAbs().maxCoeff(), 1e-6);
}

TEST(FieldModels, HoldADerivativeOfRandomSplines) {
  const std::vector<double> breaks{-1.5, 0, 0.75, 1.5};
  const Index count = spline_count(breaks);
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<SplineTerm> terms;
  terms.reserve(time_terms);
  for (int k = 0; k < time_terms; ++k) {
    terms.push_back(
        {&breaks, Matrix::NullaryExpr(count * count, 1, [&] { return uniform(random); }), k});
  }
  const Monomials& monomials = Monomials::get(3, 5);
  FieldModels models(terms, {{0, {2, 1}, true}}, 2, monomials, {1, 1.5});
  const Cell cell{2, {-0.28125, 0.46875, 0.375}, {0.09375, 0.09375, 0.125}};
  models.expand(cell);
  EXPECT_LT(models[0].radius(), 1e-3 * models[0].range().magnitude());
  for (int trial = 0; trial < 50; ++trial) {
    const std::array x{uniform(random), uniform(random), uniform(random)};
    const auto place = [&](int v) {
      return Vector::Constant(1, cell.centre[v] + cell.half[v] * x[v]);
    };
    const Matrix first = spline_values(breaks, place(0), 2);
    const Matrix second = spline_values(breaks, place(1), 1);
    double value = 0;
    for (int k = 0; k < time_terms; ++k) {
      value += 4 * time_term_values(place(2), true)(0, k) *
               apply_along_axes({&first, &second}, 2, terms[k].coefficients)[0];
    }
    for (int m = 0; m < monomials.size(); ++m) {
      double term = models[0][m];
      for (int v = 0; v < 3; ++v) term *= std::pow(x[v], monomials.powers(m)[v]);
      value -= term;
    }
    EXPECT_LE(std::abs(value), models[0].radius());
  }
}

/// One step over which T = origin + S, with S = (1 - s) / 2 slope z + (1 + s) / 2 end_slope z.
MapPath linear_path(double slope, double end_slope) {
  const std::vector<double> breaks{-box_radius, -6, -3, 0, 3, 6, box_radius};
  MapPath path{
      MapForm::triangular, Vector::Zero(1), Matrix::Constant(1, 1, slope), {{breaks, {}}}, {}};
  MapStep& step = path.steps.emplace_back();
  step.span = {0, 2};
  step.terms.assign(time_terms, {0, Matrix::Zero(spline_count(breaks), 1)});
  // The coefficients of z are the means of the knots.
  for (Index j = 0; j < spline_count(breaks); ++j) {
    for (Index k = j + 1 - spline_degree; k <= j; ++k) {
      step.terms[1].coefficients(j, 0) +=
          end_slope * breaks[std::clamp<Index>(k, 0, 6)] / spline_degree;
    }
  }
  step.frame = terms_through({time_terms, Matrix::Ones(1, 1)});
  return path;
}

TEST(DefectEnclosure, LiesJustAboveAKnownDefect) {
  // At rest with T = z, the defect is z^3, whose mean square is 15.
  const StepDefect defect =
      enclose_defect(*problem_of("x0^2/2 + x0^4/4", 1, 2).dynamics, linear_path(1, 1), 0);
  EXPECT_GT(defect.integral, 2 * 15 * (1 - 1e-6));
  EXPECT_LT(defect.integral, 2 * 15 * 1.7);
  EXPECT_GT(defect.peak, 15 * (1 - 1e-6));
}

TEST(DefectEnclosure, SeesANarrowWellAndAShortPulse) {
  // The defects' squares integrate to 2 sqrt(pi/2) 1e-4 / sqrt(2 pi) e^-0.045, and sqrt(pi/2) 1e-4.
  for (const char* drift :
       {"-x0 + exp(-((x0 - 0.3)/1e-4)^2)", "-x0 + exp(-((t - 0.7371)/1e-4)^2)"}) {
    const FormulaDrift dynamics(Formula(drift, {drift_symbols(1)}), Matrix::Ones(1, 1));
    const double integral = enclose_defect(dynamics, linear_path(1, 1), 0).integral;
    EXPECT_GT(integral, 0.95e-4) << drift;
    EXPECT_LT(integral, 3e-4) << drift;
  }
}

TEST(DefectEnclosure, IsInfiniteWhereTheMapFoldsOver) {
  EXPECT_EQ(enclose_defect(*problem_of("x0^2/2", 1, 2).dynamics, linear_path(1, -0.01), 0).integral,
            INFINITY);
}

TEST(DefectEnclosure, AgreesWithQuadratureOnARotatingPlane) {
  Subproblem problem = problem_of("x0^2 + x1^2", 2, 0.3);
  const Matrix diffusion{{1, 0.3}, {0.3, 0.6}};
  problem.dynamics = std::make_shared<FormulaDrift>(
      Formula(std::vector<std::string>{"-x0 - 0.3*x0^3 + 2*x1", "-x1 - 2*x0"}, {drift_symbols(2)}),
      diffusion);
  for (const MapForm form : {MapForm::gradient, MapForm::triangular}) {
    const MapPath path = fit_path(problem, GuideFlow(problem), ErrorBounds(problem),
                                  {form, Matrix::Identity(2, 2), 2, 5, 1e-2})
                             .path;
    ASSERT_EQ(path.end(), 0.3);
    for (const Index step : {Index{0}, std::ssize(path.steps) - 1}) {
      const MapStep& fitted = path.steps[step];
      const double integral = enclose_defect(*problem.dynamics, path, step).integral;
      EXPECT_GT(integral, 0.99 * fitted.estimate.integral);
      EXPECT_LT(integral, 1.7 * fitted.allowance);
    }
  }
}

TEST(FlowBracket, HoldsTheDistanceToAnOrnsteinUhlenbeckFlow) {
  // Every mode of this chain is known: its stiffness is 1 + 2 - 2 cos(pi k / 5).
  const Subproblem problem = problem_of(
      "(x0^2 + x1^2 + x2^2 + x3^2 + x4^2 + (x0-x1)^2 + (x1-x2)^2 + (x2-x3)^2 + (x3-x4)^2)/2", 5, 1);
  double square = 5 * std::exp(-2);
  for (int k = 0; k < 5; ++k) {
    const double rate = 3 - 2 * std::cos(std::numbers::pi * k / 5);
    square += std::pow(1 - std::sqrt(1 / rate + (0.5 - 1 / rate) * std::exp(-2 * rate)), 2);
  }
  const Interval bracket = FlowBracket(problem, Integrals::automatic, Communicator::self())
                               .distance(1, {Vector::Zero(5), Matrix::Identity(5, 5)});
  EXPECT_TRUE(bracket.holds(std::sqrt(square)));
  EXPECT_LT(bracket.width(), 0.03 * std::sqrt(square));
}

TEST(FlowBracket, RefusesWhatHasNoPath) {
  EXPECT_THROW(FlowBracket(problem_of("(x0^2 + x1^2 + x2^2 + x3^2)^2", 4, 1), Integrals::automatic,
                           Communicator::self()),
               InputError);
}

TEST(FlowBracket, AChainKeepsTermsThatNearlyCancel) {
  const Subproblem problem = problem_of(
      "(x0^2 + x1^2 + x2^2 + x3^2 + (x1-x2)^2 + (x2-x3)^2)/2 + (x0+x1+1e15)*(x0+x1-1e15+8)/2", 4,
      1);
  const std::optional<ChainForm> form = chain_form(*problem.dynamics);
  ASSERT_TRUE(form);
  EXPECT_EQ(form->slopes[0](Matrix::Zero(1, 2))[0], 4);
}

TEST(FlowBracketParallel, GivesTheSameDigitsOnAnyRanksAndAfterResuming) {
  const std::vector<std::pair<std::string, Index>> targets{
      {"x0^4/4 - x0^2", 1},
      {"x0^4/4 + x1^2/2 + log(1 + exp(x1))", 2},
      {"x0^4/4 + (x0^2 + x1^2 + x2^2 + x3^2 + (x0-x1)^2 + (x1-x2)^2 + (x2-x3)^2)/2", 4}};
  for (const auto& [potential, dimension] : targets) {
    const Subproblem problem = problem_of(potential, dimension, 0.5);
    FlowBracket alone(problem, Integrals::automatic, Communicator::self());
    const Interval expected = alone.distance(0.5, problem.flow_start);
    FlowBracket first(problem, Integrals::automatic, Communicator::world());
    first.distance(0.1, problem.flow_start);
    FlowBracket resumed(problem, Integrals::automatic, Communicator::world());
    unpack(packed([&](State& state) { first.persist(state); }),
           [&](State& state) { resumed.persist(state); });
    const Interval bracket = resumed.distance(0.5, problem.flow_start);
    EXPECT_GT(expected.lo, 0) << potential;
    EXPECT_EQ(bracket.lo, expected.lo) << potential;
    EXPECT_EQ(bracket.hi, expected.hi) << potential;
  }
}

}  // namespace
}  // namespace gaussgap::bracket
