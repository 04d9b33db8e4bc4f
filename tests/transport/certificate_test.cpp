#include "transport/certificate.hpp"

#include <gmock/gmock.h>

#include <random>

#include "base/errors.hpp"
#include "transport/envelope.hpp"

namespace gaussgap::transport {
namespace {

TEST(TransportCertificate, RejectsWrongMarginalsAndUnequalObjectives) {
  const Problem problem{{1, {2, 1, 1, 1}, {1}, {}}, {3, 1}, {1, 3}};
  const Solution optimum{{{0, 0, 1}, {0, 1, 2}, {1, 1, 1}}, {1, 0}, {-1, 0}};
  EXPECT_NO_THROW(certify(Communicator::self(), problem, optimum));
  for (const Plan& plan : {Plan{{0, 1, 3}, {1, 0, 1}}, Plan{{0, 1, 2}, {1, 1, 1}},
                           Plan{{1, 0, -1}, {0, 0, 2}, {0, 1, 1}, {1, 1, 2}}}) {
    EXPECT_THROW(certify(Communicator::self(), problem,
                         {plan, optimum.source_potential, optimum.target_potential}),
                 ComputeError);
  }
}

TEST(TransportCertificate, EnvelopeEqualsTheMinimumOverAllPairs) {
  std::mt19937 random(5);
  for (int trial = 0; trial < 200; ++trial) {
    Lattice lattice;
    lattice.dimension = 1 + trial % 4;
    for (int axis = 0; axis < lattice.dimension; ++axis) {
      lattice.extent[axis] = static_cast<Cell>(1 + random() % 9);
      lattice.weight[axis] = Cost{1} << (random() % 3 * 23);
      lattice.periodic[axis] = random() % 2 == 0;
    }
    std::vector<Cell> from, at;
    std::vector<Cost> heights;
    for (Cell cell = 0; cell < lattice.size(); ++cell) {
      if (cell == 0 || random() % 40 == 0) at.push_back(cell);
      if (cell + 1 < lattice.size() && random() % 3 != 0) continue;
      from.push_back(cell);
      heights.push_back((static_cast<Cost>(random() % 41) - 20) * lattice.weight[0]);
    }
    Envelope minima(lattice, from, at);
    minima.transform(heights);
    const auto total = [&](std::size_t i, std::size_t j) {
      return lattice.cost(lattice.point(at[i]), lattice.point(from[j])) + heights[j];
    };
    for (std::size_t i = 0; i < at.size(); ++i) {
      Cost least = unreachable;
      for (std::size_t j = 0; j < from.size(); ++j) {
        least = std::min(least, total(i, j));
      }
      ASSERT_EQ(minima[i].value, least);
      ASSERT_EQ(total(i, minima[i].index), least);
    }
  }
}

}  // namespace
}  // namespace gaussgap::transport
