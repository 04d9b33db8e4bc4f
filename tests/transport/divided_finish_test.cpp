#include "transport/divided_finish.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "transport/certificate.hpp"
#include "transport/exchange.hpp"
#include "transport/multiscale.hpp"
#include "transport/rounding.hpp"

namespace gaussgap::transport {
namespace {

/// Few distinct masses, which makes plans fall apart into components, or many.
Problem problem_with_ties(std::mt19937& random, bool ties) {
  Problem problem;
  Lattice& lattice = problem.lattice;
  lattice.dimension = 2 + static_cast<int>(random() % 2);
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    lattice.extent[axis] = static_cast<Cell>(3 + random() % (lattice.dimension == 2 ? 20 : 6));
    lattice.weight[axis] = 10;
    lattice.periodic[axis] = random() % 3 == 0;
  }
  std::vector<double> masses(lattice.size(), 1);
  for (double& mass : std::span(masses).subspan(1))
    mass = static_cast<double>(random() % (ties ? 3 : 1000));
  problem.source = round_masses(Communicator::self(), masses, 0, "source").masses;
  problem.target = problem.source;
  std::shuffle(problem.target.begin(), problem.target.end(), random);
  return problem;
}

TEST(DividedFinishParallel, MendsThePlanOfOtherWeights) {
  const Communicator world = Communicator::world();
  std::mt19937 random(9);
  for (int trial = 0; trial < 30; ++trial) {
    SCOPED_TRACE(trial);
    Problem whole = problem_with_ties(random, trial % 2 == 0);
    Plan plan = solve_multiscale(Communicator::self(), whole, {1e9, whole.lattice.size()}).plan;
    if (!world.is_root()) plan.clear();
    Lattice& lattice = whole.lattice;
    lattice.weight[0] += trial % 5;
    const Range own = Slabs(world, lattice).own();
    const Problem part{lattice,
                       {whole.source.begin() + own.begin, whole.source.begin() + own.end},
                       {whole.target.begin() + own.begin, whole.target.begin() + own.end},
                       own.begin};
    PivotBudget budget(1e9);
    Solution solution = finish_divided(world, lattice, std::move(plan), budget);
    EXPECT_NO_THROW(certify(world, part, solution));
    solution = whole_on_root(world, part, std::move(solution));
    Index violations = 0;
    for (Cell from = 0; world.is_root() && from < lattice.size(); ++from) {
      for (Cell to = 0; whole.source[from] > 0 && to < lattice.size(); ++to) {
        const Cost earned = solution.source_potential[from] + solution.target_potential[to];
        violations += earned > lattice.cost(lattice.point(from), lattice.point(to)) ? 1 : 0;
      }
    }
    EXPECT_EQ(violations, 0);
  }
}

}  // namespace
}  // namespace gaussgap::transport
