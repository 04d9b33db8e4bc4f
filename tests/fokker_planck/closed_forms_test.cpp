#include <gmock/gmock.h>

#include <numbers>

#include "fokker_planck/analysis/functionals.hpp"
#include "fokker_planck/analysis/spectrum.hpp"
#include "fokker_planck/analysis/steady_state.hpp"
#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/faces.hpp"
#include "numerics/simd/vector_math.hpp"
#include "problems.hpp"

namespace gaussgap::fokker_planck {
namespace {

Field start_masses(const Start& start, const Grid& grid, const Communicator& ranks) {
  Field mass(grid, ranks);
  place(start, grid, mass);
  return mass;
}

using std::numbers::pi;

constexpr double ample_memory = 1e9;

std::string harmonic(Index dimension) {
  std::string text = "0";
  for (Index k = 0; k < dimension; ++k) text += fmt::format(" + x{}^2/2", k);
  return text;
}

std::shared_ptr<const Dynamics> rotation(double frequency) {
  return drift(
      2,
      [=](Index k, const Vector& x, double) { return -x[k] + frequency * (k == 0 ? -x[1] : x[0]); },
      1);
}

Solver at_start(const std::shared_ptr<const Dynamics>& dynamics, const Grid& grid) {
  return {dynamics, grid, round_gaussian(grid.dimension(), 0.5, 0.25), {}, Communicator::world()};
}

Field steady_masses(const Solver& solver, double memory = ample_memory) {
  Field masses = steady_state(solver, true, memory).logarithms.value();
  vector_math::exp(masses.values());
  return masses;
}

std::vector<Mode> modes_of(const Solver& solver, Index count, double memory = ample_memory) {
  return slowest_modes(solver.generator(),
                       steady_state(solver, true, ample_memory).logarithms.value(), count, memory);
}

void expect_rates(const std::vector<Mode>& modes, const std::vector<double>& rates,
                  double tolerance) {
  ASSERT_EQ(modes.size(), rates.size());
  for (std::size_t i = 0; i < rates.size(); ++i)
    EXPECT_NEAR(modes[i].rate, rates[i], tolerance * rates[i]) << i;
}

TEST(ClosedForms, OrnsteinUhlenbeckConvergesAtSecondOrderInOneToFourDimensions) {
  const double time = 0.4;
  for (Index dimension = 1; dimension <= 4; ++dimension) {
    const Gaussian exact =
        round_gaussian(dimension, std::exp(-time), 1 - 0.2 * std::exp(-2 * time));
    const auto error = [&](Index cells) {
      const Grid grid = cube(dimension, 6, cells);
      Solver solver(langevin(harmonic(dimension), dimension), grid,
                    round_gaussian(dimension, 1, 0.8), {.horizon = time}, Communicator::self());
      solver.advance(time);
      return l1_distance(solver.mass(), sample(exact, grid, Communicator::self()));
    };
    const Index cells = dimension == 4 ? 16 : 36;
    const double order = std::log(error(cells) / error(cells * 3 / 2)) / std::log(1.5);
    EXPECT_NEAR(order, 2, dimension == 4 ? 0.2 : 0.06) << dimension;
  }
}

TEST(ClosedFormsParallel, DivergencesBetweenGaussiansAreExact) {
  for (Index dimension = 1; dimension <= 4; ++dimension) {
    const Grid grid = cube(dimension, 7, 19);
    const Gaussian law = round_gaussian(dimension, 0.3, 0.8);
    const Matrix covariance =
        0.2 * Matrix::Ones(dimension, dimension) + 0.7 * Matrix::Identity(dimension, dimension);
    const Gaussian other(Vector::LinSpaced(dimension, -0.4, 0.2), covariance);
    const Matrix precision = other.precision();
    const Vector offset = law.mean() - other.mean();
    const double kl =
        (0.8 * precision.trace() + offset.dot(precision * offset) - static_cast<double>(dimension) +
         (other.principal().values / 0.8).array().log().sum()) /
        2;
    const double fisher =
        (precision * offset).squaredNorm() + 0.8 * (precision - law.precision()).squaredNorm();

    const Field log_other = sample_logarithms(
        [&](const PointsIn& points, VectorOut values) { values = other.log_density(points); }, grid,
        Communicator::world());
    const Divergences found =
        divergences(sample(law, grid, Communicator::world()), &log_other, &other);
    EXPECT_NEAR(gaussian_kl(law, log_other), kl, 1e-8) << dimension;
    for (const Divergence& divergence : {found.to_target.value(), found.to_gaussian.value()}) {
      EXPECT_NEAR(divergence.kl, kl, 1e-8) << dimension;
      EXPECT_NEAR(divergence.fisher, fisher, 1e-8) << dimension;
    }
  }
}

TEST(ClosedFormsParallel, ATinyKlKeepsItsDigits) {
  const Solver solver(langevin("x0^2/2", 1), cube(1, 9, 200), round_gaussian(1, 1e-9, 1), {},
                      Communicator::world());
  EXPECT_NEAR(
      divergences(solver.mass(), solver.log_equilibrium(), nullptr).to_target.value().kl / 5e-19, 1,
      1e-4);
}

TEST(ClosedFormsParallel, TheOrnsteinUhlenbeckSpectrumHasItsMultiplicities) {
  const Solver plane = at_start(langevin(harmonic(2), 2), cube(2, 6, 80, Boundary::open));
  expect_rates(modes_of(plane, 6), {0, 1, 1, 2, 2, 2}, 8e-3);
  expect_rates(modes_of(plane, 4, 0), {0, 1, 1, 2}, 8e-3);  // with no room to factorise
  expect_rates(modes_of(at_start(langevin("50*x0^2", 1, 3), cube(1, 4, 4000)), 4),
               {0, 100, 200, 300}, 1e-3);
}

TEST(ClosedFormsParallel, ATinyGridGivesItsWholeSpectrum) {
  std::vector<double> rates(5);
  for (int k = 0; k < 5; ++k) rates[k] = 2 - 2 * std::cos(pi * k / 5);
  expect_rates(modes_of(at_start(langevin("0", 1), cube(1, 2.5, 5)), 5), rates, 1e-10);
}

TEST(ClosedFormsParallel, TheGapOfADoubleWellIsKramersRate) {
  for (const double barrier : {12.0, 60.0}) {
    const double gap = 4 * std::numbers::sqrt2 / pi * std::exp(-barrier) * (1 - 3 / (8 * barrier));
    const auto modes = modes_of(at_start(langevin("(x0^2 - 1)^2", 1, barrier), cube(1, 2, 600)), 3);
    EXPECT_NEAR(modes[1].rate / gap, 1, 6e-3) << barrier;
    EXPECT_GT(modes[2].rate, 3);
  }
}

TEST(ClosedFormsParallel, ARotatingDriftHasAGaussianSteadyStateAndSpirallingModes) {
  const Grid grid = cube(2, 5.6, 56, Boundary::open);
  Solver solver = at_start(rotation(1), grid);
  const Field steady = steady_masses(solver);
  EXPECT_LT(l1_distance(solver.domain().crop(steady),
                        sample(round_gaussian(2, 0, 1), grid, Communicator::world())),
            0.01);
  EXPECT_LT(l1_distance(steady, steady_masses(solver, 0)), 1e-9);

  const auto modes = modes_of(solver, 3);
  expect_rates(modes, {0, 1, 1}, 0.02);
  EXPECT_NEAR(std::abs(modes[1].frequency), 1, 0.02);
  EXPECT_NEAR(modes[1].frequency + modes[2].frequency, 0, 1e-9);

  solver.advance(0.5);
  const Vector mean = moments(solver.mass()).mean;
  EXPECT_NEAR(mean[0], 0.5 * std::exp(-0.5) * (std::cos(0.5) - std::sin(0.5)), 3e-3);
  EXPECT_NEAR(mean[1], 0.5 * std::exp(-0.5) * (std::cos(0.5) + std::sin(0.5)), 3e-3);
}

// Stratonovich: J = (1 - exp(-F L)) / integral over x, y in [0, L] of exp(V(x + y) - V(x)).
TEST(ClosedFormsParallel, ATiltedPeriodicPotentialCarriesStratonovichsCurrent) {
  constexpr int nodes = 400;
  const double step = 2 * pi / nodes;
  double integral = 0;
  for (int i = 0; i < nodes; ++i) {
    for (int j = 0; j < nodes; ++j) {
      const double x = i * step;
      const double y = (j + 0.5) * step;
      integral += std::exp(2 * std::cos(x + y) - 2 * std::cos(x) - 0.8 * y) * step * step;
    }
  }
  const double expected = (1 - std::exp(-0.8 * 2 * pi)) / integral;
  const auto by_drift = drift(
      1, [](Index, const Vector& x, double) { return 2 * std::sin(x[0]) + 0.8; }, 1);
  for (const auto& dynamics : {by_drift, langevin("2*cos(x0) - 0.8*x0", 1)}) {
    const Solver solver = at_start(dynamics, cube(1, pi, 400, Boundary::periodic));
    for (const double current : whole(currents(solver.generator(), steady_masses(solver), 0)[0])) {
      ASSERT_NEAR(current / expected, 1, 2e-4);
    }
  }
}

TEST(ClosedFormsParallel, ItosSteadyStateWithoutDriftIsOneOverTheDiffusion) {
  const auto diffusion = [](Index k, const Vector& x, double) {
    return (x[0] < 0 ? 1.0 : 4.0) * (k == 0 ? 1 : 3);
  };
  const auto dynamics = std::make_shared<PointwiseDynamics>(
      2, [](Index, const Vector&, double) { return 0.0; }, diffusion, false);
  const std::vector<double> steady = whole(steady_masses(at_start(dynamics, cube(2, 1, 10))));
  EXPECT_NEAR(steady.front() / steady.back(), 4, 1e-12);
}

TEST(ClosedFormsParallel, RestingInOneWellIsNotTakenForTheSteadyState) {
  const auto drift = [](Index, const Vector& x, double) { return 120 * x[0] * (1 - x[0] * x[0]); };
  const auto dynamics = std::make_shared<PointwiseDynamics>(
      1, drift, [](Index, const Vector&, double) { return 1.0; }, false);
  const Solver solver(dynamics, cube(1, 1.5, 100), PointStart{Vector::Ones(1)}, {},
                      Communicator::world());
  EXPECT_NEAR(moments(steady_masses(solver)).mean[0], 0, 1e-9);
  EXPECT_THROW(steady_state(solver, true, 0), ComputeError);
}

TEST(ClosedFormsParallel, TheMassOutsideAnOpenBoxIsMeasured) {
  // Free diffusion from N(0, 1) has 1e-6 beyond 8 on either side at a variance of 2.675.
  const auto run_to = [](double time) {
    Solver(langevin("0", 1), cube(1, 8, 320, Boundary::open), round_gaussian(1, 0, 1), {},
           Communicator::world())
        .advance(time);
  };
  EXPECT_NO_THROW(run_to(0.80));
  EXPECT_THROW(run_to(0.86), Spill);
}

TEST(ClosedFormsParallel, AnOpenBoxThatMissesADistantModeHasNoTarget) {
  const Grid grid = cube(1, 8, 64, Boundary::open);
  EXPECT_TRUE(steady_state(at_start(langevin("x0^4/4 - x0^2", 1), grid), false, 0).logarithms);
  EXPECT_THAT(
      steady_state(at_start(langevin("min(x0^2, 50*(x0 - 300)^2)", 1), grid), false, 0).why_missing,
      testing::ContainsRegex("near .(299|300)"));
  EXPECT_FALSE(steady_state(at_start(langevin("(x0 - 6)^2", 1), grid), false, 0).logarithms);
}

TEST(StartsParallel, KeepTheirMeans) {
  const Grid grid = cube(2, 2, 7);
  const Vector point{{0.3, -1.1}};
  const Field at_point = start_masses(PointStart{point}, grid, Communicator::world());
  EXPECT_LT((moments(at_point).mean - point).norm(), 1e-14);

  const Field uniform = start_masses(UniformStart{Vector{{-2.0, 0.0}}, Vector{{2.0, 2.0}}},
                                     cube(2, 2, 4), Communicator::world());
  const std::vector<double> masses = whole(uniform);
  EXPECT_THAT(std::vector(masses.begin(), masses.begin() + 4),
              testing::ElementsAre(0, 0, 0.125, 0.125));

  const MassStart file{uniform.grid(), [&](Range planes) {
                         return std::vector(masses.begin() + 4 * planes.begin,
                                            masses.begin() + 4 * planes.end);
                       }};
  EXPECT_EQ(whole(start_masses(file, uniform.grid(), Communicator::world())), masses);
  EXPECT_NEAR(moments(start_masses(file, cube(2, 3, 18), Communicator::world())).mean[1], 1, 1e-14);
}

}  // namespace
}  // namespace gaussgap::fokker_planck
