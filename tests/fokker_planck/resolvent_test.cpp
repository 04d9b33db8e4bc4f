#include "fokker_planck/resolvent/resolvent.hpp"

#include <gmock/gmock.h>

#include <random>

#include "fokker_planck/generator/petsc_operators.hpp"
#include "problems.hpp"

namespace gaussgap::fokker_planck {
namespace {

Links links_on(const std::shared_ptr<const Dynamics>& dynamics, const Field& like) {
  const Grid& grid = like.grid();
  return links_of({dynamics, grid, Box::of(grid), RateScheme::scharfetter_gummel, like.ranks()},
                  like);
}

Field resolved(const Links& links, double shift, Preconditioner preconditioner, Field masses,
               double tolerance = 1e-13) {
  Resolvent(links, shift, preconditioner, masses, Resolvent::tail_floor(masses.grid()))
      .apply(masses, tolerance);
  return masses;
}

TEST(ResolventParallel, InvertsTheShiftedGenerator) {
  std::mt19937 random(2);
  for (Index trial = 0; trial < 40; ++trial) {
    const Index dimension = 1 + trial % 4;
    const Grid grid = random_grid(random, dimension, dimension > 2 ? 6 : 30);
    const auto dynamics = langevin(wavy_potential(dimension), dimension);
    const Field given = sample(round_gaussian(dimension, 0.2, 0.2), grid, Communicator::world());
    const auto preconditioner =
        trial < 28 ? Preconditioner::elimination : Preconditioner::multigrid;
    const std::vector<double> solution =
        whole(resolved(links_on(dynamics, given), 2.5, preconditioner, given));
    std::vector<double> product = ReferenceChain(*dynamics, grid).derivative(solution);
    for (std::size_t i = 0; i < product.size(); ++i) product[i] = solution[i] - product[i] / 2.5;
    EXPECT_LT(l1(product, whole(given)), 1e-12) << trial;
  }
}

TEST(ResolventParallel, EliminatesAChainThatJumpsSeveralCells) {
  const Field given = sample(round_gaussian(2, 0.2, 0.2), cube(2, 1, 13, Boundary::periodic),
                             Communicator::world());
  const Numbering index_of(given);
  const auto rows = static_cast<PetscInt>(given.box().size());
  OwnedMat generator;
  check_petsc(MatCreateAIJ(given.ranks().get(), rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, 4,
                           nullptr, 4, nullptr, generator.out()));
  for_each_cell(given.box(), [&](const Cell& cell) {
    for (const auto& [down, right, rate] :
         {std::tuple(0, 0, -6.0), {2, -1, 1.0}, {-1, 3, 2.0}, {0, -1, 3.0}}) {
      check_petsc(MatSetValue(generator, index_of(cell),
                              index_of({cell[0] + down, cell[1] + right}), rate, ADD_VALUES));
    }
  });
  check_petsc(MatAssemblyBegin(generator, MAT_FINAL_ASSEMBLY));
  check_petsc(MatAssemblyEnd(generator, MAT_FINAL_ASSEMBLY));

  Field solution = resolved({generator, given.ranks()}, 2, Preconditioner::elimination, given);
  Field product = given.blank();
  check_petsc(MatMult(generator, view_of(solution), view_of(product)));
  solution.vector() -= product.vector() / 2;
  EXPECT_LT(l1_distance(solution, given), 1e-14);
}

// The far well starts empty, and a share of 1e-12 to 1e-1 must reach it.
TEST(ResolventParallel, MultigridFindsTheTrickleAcrossABarrier) {
  const std::vector<std::tuple<std::string, double, double>> cases{
      {"((0.8*x0 + 0.6*x1)^2 - 1)^2 + 2*(0.6*x0 - 0.8*x1)^2", 20, 1e-7},
      {"((0.8*x0 + 0.6*x1)^2 - 1)^2 + 2*(0.6*x0 - 0.8*x1)^2", 38, 1e-5},
      {"exp(-((x0 + 0.3*x1)/0.1)^2) + 0.1*sin(5*x0)*cos(4*x1)", 25, 1e-7}};
  for (const auto& [potential, beta, shift] : cases) {
    Field given = sample(round_gaussian(2, 0.7, 0.001), cube(2, 1.8, 60), Communicator::world());
    const Links links = links_on(langevin(potential, 2, beta), given);
    given = resolved(links, 1, Preconditioner::elimination, given);
    for (double& mass : given.values()) mass = mass > 1e-17 ? mass : 0;
    const Field iterated = resolved(links, shift, Preconditioner::multigrid, given, 1e-12);
    const Field expected = resolved(links, shift, Preconditioner::elimination, given);
    EXPECT_LT(l1_distance(iterated, expected), 1e-12) << beta << ' ' << shift;
    const auto crossed = [](const Field& mass) {
      const std::vector<double> layers = marginals(mass)[0];
      return accurate_sum(std::span(layers).first(20));
    };
    EXPECT_NEAR(crossed(iterated) / crossed(expected), 1, 1e-6) << beta << ' ' << shift;
  }
}

TEST(Resolvent, MultigridRefusesAShiftThatItCannotResolve) {
  const Field given = sample(round_gaussian(2, 0.7, 0.01), cube(2, 1.8, 60), Communicator::self());
  const Links links = links_on(langevin("(x0^2 - 1)^2 + x1^2", 2, 100), given);
  EXPECT_THROW(resolved(links, 1e-42, Preconditioner::multigrid, given), NoConvergence);
}

TEST(Resolvent, MultigridTakesOverWhereFactorsAreSlowOrDoNotFit) {
  const auto quickest = [](Index dimension, Index cells) {
    const Grid grid = cube(dimension, 1, cells);
    return ResolventCost::within(8e9, grid).value().or_quicker(grid).preconditioner;
  };
  EXPECT_EQ(quickest(2, 512), Preconditioner::elimination);
  EXPECT_EQ(quickest(3, 48), Preconditioner::multigrid);
  EXPECT_EQ(ResolventCost::within(8e9, cube(3, 1, 128))->preconditioner, Preconditioner::multigrid);
  EXPECT_FALSE(ResolventCost::within(8e9, cube(3, 1, 256)));
}

}  // namespace
}  // namespace gaussgap::fokker_planck
