#include <gmock/gmock.h>

#include <numbers>
#include <random>

#include "fokker_planck/analysis/functionals.hpp"
#include "fokker_planck/propagators/poisson.hpp"
#include "problems.hpp"

namespace gaussgap::fokker_planck {
namespace {

double error_after(double time, const std::shared_ptr<const Dynamics>& dynamics, const Grid& grid,
                   const Start& start, SolverOptions options = {}) {
  options.horizon = time;
  Solver solver(dynamics, grid, start, options, Communicator::world());
  const auto expected =
      ReferenceChain(*dynamics, grid, options.rates).advanced(whole(solver.mass()), time);
  solver.advance(time / 3);
  solver.advance(time);
  EXPECT_NEAR(solver.mass().total(), 1, 1e-12);
  EXPECT_GE(std::ranges::min(whole(solver.mass())), 0);
  return l1(whole(solver.mass()), expected);
}

TEST(PropagatorsParallel, MatchTaylorStepsOnRandomSmallGrids) {
  std::mt19937 random(1);
  for (Index trial = 0; trial < 40; ++trial) {
    const Index dimension = 1 + trial % 4;
    const Grid grid = random_grid(random, dimension, dimension > 2 ? 5 : 19);
    const SolverOptions options{.rates = static_cast<RateScheme>(random() % 2)};
    EXPECT_LT(error_after(0.1, langevin(wavy_potential(dimension), dimension, 0.7), grid,
                          round_gaussian(dimension, 0.3, 0.1), options),
              1e-9)
        << trial;
  }
}

// These are large enough to be divided among ranks, to take blocks of products, and for strips.
TEST(PropagatorsParallel, MatchTaylorStepsOnDividedGrids) {
  const auto wall = Boundary::reflecting;
  const auto circle = Boundary::periodic;
  const std::vector<Grid> grids{
      {{{-1, 1, 200, wall}, {-1, 1, 67, wall}}},
      {{{-1, 1, 195, circle}, {-1, 1, 64, circle}}},
      {{{-1, 1, 50, circle}, {-1, 1, 17, wall}, {-1, 1, 15, circle}}},
      {{{-1, 1, 5, wall}, {-1, 1, 70, wall}, {-1, 1, 70, wall}}},
      {{{-1, 1, 17, wall}, {-1, 1, 9, circle}, {-1, 1, 10, circle}, {-1, 1, 9, wall}}}};
  for (const Grid& grid : grids) {
    const Index dimension = grid.dimension();
    const double spacing = 2.0 / static_cast<double>(std::ranges::max(grid.shape()));
    EXPECT_LT(error_after(2 * spacing * spacing, langevin(wavy_potential(dimension), dimension),
                          grid, round_gaussian(dimension, 0.1, 0.3)),
              1e-9)
        << grid.size();
  }
}

TEST(PropagatorsParallel, AWindowFollowsMassDownASteepPotential) {
  EXPECT_LT(error_after(0.1, langevin("0.1*((x0+5)^2+(x1+5)^2)^2", 2), cube(2, 10, 36),
                        round_gaussian(2, 4, 0.3)),
            1e-9);
  EXPECT_LT(error_after(0.02, langevin("200*abs(x0 + 3)", 1), cube(1, 10, 400),
                        PointStart{Vector::Constant(1, 4)}),
            1e-9);
}

TEST(PropagatorsParallel, SlepcsPropagatorsAgree) {
  for (const PropagatorKind propagator :
       {PropagatorKind::krylov, PropagatorKind::expokit, PropagatorKind::shift_invert}) {
    EXPECT_LT(error_after(1, langevin("x0^2/2 + x0*x1/3 + x1^4/20", 2), cube(2, 5, 21),
                          round_gaussian(2, 2, 1), {.propagator = propagator}),
              1e-9)
        << static_cast<int>(propagator);
  }
}

TEST(Propagators, ImplicitStepsKeepTheDivergencesNearEquilibrium) {
  const auto dynamics = langevin("x0^4/4 - x0^2/2", 1);
  const Grid grid = cube(1, 5, 500);
  Solver automatic(dynamics, grid, round_gaussian(1, 2, 0.5), {.horizon = 16},
                   Communicator::self());
  Solver plain(dynamics, grid, round_gaussian(1, 2, 0.5),
               {.propagator = PropagatorKind::uniformization, .horizon = 16}, Communicator::self());
  for (const double time : {1.0, 4.0, 16.0}) {
    automatic.advance(time);
    plain.advance(time);
    EXPECT_LT(l1(whole(automatic.mass()), whole(plain.mass())), 1e-9);
    const Divergence found =
        *divergences(automatic.mass(), automatic.log_equilibrium(), nullptr).to_target;
    const Divergence expected =
        *divergences(plain.mass(), plain.log_equilibrium(), nullptr).to_target;
    EXPECT_NEAR(found.kl / expected.kl, 1, 1e-4) << time;
    EXPECT_NEAR(found.fisher / expected.fisher, 1, 1e-3) << time;
  }
}

// On an eigenvector of P with the eigenvalue z, the sum is a polynomial in z.
TEST(Propagators, AFoldedPoissonTailStaysPositiveAndWithinItsBound) {
  for (const double mean : {0.3, 4.0, 27.0, 900.0}) {
    for (const double z : {0.9999, 0.995, 0.9, -0.8}) {
      std::vector<double> weights = poisson_weights(mean, 1e-16);
      const std::size_t terms = weights.size();
      fold_tail(weights, mean, std::pow(1 - z, 6), 1e-12);
      double sum = 0;
      for (auto weight = weights.rbegin(); weight != weights.rend(); ++weight)
        sum = sum * z + *weight;
      EXPECT_NEAR(sum, std::exp(mean * (z - 1)), 1e-12) << mean << ' ' << z;
      EXPECT_GE(std::ranges::min(weights), 0);
      EXPECT_LT(weights.size(), z > 0 ? terms : terms + 1);
    }
  }
}

TEST(Propagators, OneLongStepGivesTheEquilibrium) {
  const Grid grid = cube(1, 10, 400);
  const Field expected = sample(round_gaussian(1, 0, 1), grid, Communicator::self());
  for (const PropagatorKind propagator :
       {PropagatorKind::automatic, PropagatorKind::uniformization}) {
    Solver solver(langevin("x0^2/2", 1), grid, round_gaussian(1, 3, 0.25),
                  {.propagator = propagator, .horizon = 1000}, Communicator::self());
    solver.advance(1000);
    EXPECT_LT(l1_distance(solver.mass(), expected), 1e-12);
  }
}

// The mean decays at the gap, which Kramers' formula gives to a relative 3 / (8 barrier).
TEST(PropagatorsParallel, AMetastableWellEmptiesAtKramersRate) {
  constexpr double barrier = 40;
  const double gap =
      4 * std::numbers::sqrt2 / std::numbers::pi * std::exp(-barrier) * (1 - 3 / (8 * barrier));
  Solver solver(langevin("(x0^2 - 1)^2", 1, barrier), cube(1, 2, 800), round_gaussian(1, 1, 0.002),
                {.horizon = 2 / gap}, Communicator::world());
  solver.advance(1 / gap);
  const double first = moments(solver.mass()).mean[0];
  solver.advance(2 / gap);
  EXPECT_NEAR(std::log(first / moments(solver.mass()).mean[0]), 1, 2e-3);
}

TEST(PropagatorsParallel, OutputsWithinAnImplicitSpanChangeNothing) {
  const auto final_masses = [](int outputs) {
    Solver solver(langevin("(x0^2 - 1)^2 + x1^2", 2, 15), cube(2, 2, 24),
                  round_gaussian(2, 0.9, 0.02), {.horizon = 1e6}, Communicator::world());
    for (int i = 1; i <= outputs; ++i) solver.advance(1e6 * std::pow(1.0 * i / outputs, 4));
    return whole(solver.mass());
  };
  EXPECT_LT(l1(final_masses(1), final_masses(300)), 1e-10);
}

TEST(Propagators, UniformizationRefusesARunThatWouldNeverEnd) {
  Solver solver(langevin("(x0^2 - 1)^2", 1, 40), cube(1, 2, 40), round_gaussian(1, 1, 0.002),
                {.propagator = PropagatorKind::uniformization, .horizon = 1e17},
                Communicator::self());
  EXPECT_THROW(solver.advance(1e17), ComputeError);
}

TEST(PropagatorsParallel, MidpointRatesOf1e220GiveTheReferenceMoments) {
  const auto dynamics = langevin("0.1*((x0+5)^2+(x1+5)^2)^2 + 1e-5*exp(-((x0+5)*(x1+5))^2)", 2);
  const Gaussian start(Vector{{-5.0, 5.0}}, 2 * Matrix::Identity(2, 2));
  Solver solver(dynamics, cube(2, 10, 50), start, {.rates = RateScheme::midpoint, .horizon = 60},
                Communicator::world());
  solver.advance(0.5);
  EXPECT_NEAR(moments(solver.mass()).mean[1], -3.8406199684292224, 1e-8);
  solver.advance(60);
  EXPECT_NEAR(moments(solver.mass()).covariance(0, 0), 0.892063647834757, 1e-9);
}

// A rate that is a function of time alone only changes the clock.
TEST(PropagatorsParallel, MagnusStepsMeetTheToleranceAcrossAJumpInTime) {
  const auto speed = [](double time) { return time < 0.37 ? 1 + std::sin(9 * time) : 0.2; };
  const auto dynamics = std::make_shared<PointwiseDynamics>(
      1, [=](Index, const Vector& x, double time) { return -speed(time) * x[0]; },
      [=](Index, const Vector&, double time) { return speed(time); }, true);
  const Grid grid = cube(1, 5, 30);
  Solver solver(dynamics, grid, round_gaussian(1, 2, 0.3), {}, Communicator::world());
  const double clock = 0.37 + (1 - std::cos(9 * 0.37)) / 9 + 0.2 * 0.63;
  const auto expected =
      ReferenceChain(*langevin("x0^2/2", 1), grid).advanced(whole(solver.mass()), clock);
  solver.advance(1);
  EXPECT_LT(l1(whole(solver.mass()), expected), 1e-9);
}

TEST(Propagators, MagnusStepsMeetTheToleranceUnderForcing) {
  const auto dynamics = drift(
      1, [](Index, const Vector& x, double time) { return 3 * std::sin(4 * time) - x[0]; }, 1,
      true);
  const auto final_masses = [&](double tolerance) {
    Solver solver(dynamics, cube(1, 7, 80), round_gaussian(1, 1, 0.3),
                  {.tolerance = tolerance, .horizon = 2}, Communicator::self());
    solver.advance(2);
    return whole(solver.mass());
  };
  const std::vector<double> accurate = final_masses(1e-11);
  for (const double tolerance : {1e-5, 1e-9})
    EXPECT_LT(l1(final_masses(tolerance), accurate), tolerance);
}

}  // namespace
}  // namespace gaussgap::fokker_planck
