#include "grid/field.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "base/errors.hpp"
#include "grid/rows.hpp"

namespace gaussgap {
namespace {

TEST(FieldParallel, AnyBoxCanBeFetchedWithItsImages) {
  std::mt19937 random(1);
  for (Index trial = 0; trial < 60; ++trial) {
    Grid grid{std::vector<Axis>(1 + trial % 4)};
    Box wanted{grid.dimension()};
    for (Index k = 0; k < grid.dimension(); ++k) {
      const auto cells = static_cast<Index>(1 + random() % 6);
      grid.axes[k] = {0, 1, cells, random() % 2 == 0 ? Boundary::periodic : Boundary::reflecting};
      wanted = wanted.with(k, {static_cast<Index>(random() % 3) - 1, cells + trial % 2});
    }
    Field field(grid, Communicator::world());
    std::vector<double> whole(grid.size());
    std::iota(whole.begin(), whole.end(), 1);
    field.copy_from(whole);
    EXPECT_EQ(field.total(), grid.size() * (grid.size() + 1) / 2);
    const int last = field.ranks().size() - 1;
    EXPECT_EQ(field.divided(Partition::slabs(grid, field.ranks())).gather(last),
              field.ranks().rank() == last ? whole : std::vector<double>());

    std::vector<double> expected;
    for_each_cell(wanted, [&](Cell cell) {
      for (Index k = 0; k < grid.dimension(); ++k) {
        const Axis& axis = grid.axes[k];
        if (axis.periodic()) cell[k] = (cell[k] + axis.cells) % axis.cells;
      }
      expected.push_back(Box::of(grid).contains(cell) ? whole[Box::of(grid).offset(cell)] : 0);
    });
    EXPECT_EQ(field.values_on(wanted), expected) << trial;
  }
}

TEST(Partition, CutsACubeAlongEveryAxis) {
  const Box cube{3, {}, {1024, 1024, 1024}};
  const Partition cubes = Partition::bisected(cube, 4096, 4096);
  for (const Box& box : cubes.boxes()) EXPECT_EQ(box.count, (Cell{64, 64, 64}));
  const Partition uneven = Partition::bisected(cube, 27, 27);
  for (const Box& box : uneven.boxes()) EXPECT_NEAR(27.0 * box.size() / cube.size(), 1, 0.01);
}

TEST(FieldParallel, AGaussianFarAwayOrNarrowerThanACellStillSumsToOne) {
  const Grid grid{{{0, 5, 5}}};
  const Matrix narrow = Matrix::Constant(1, 1, 1e-12);
  for (const auto& [mean, nearest] : {std::pair{1e4, 4.5}, std::pair{2.2, 2.5}}) {
    const Field mass =
        sample(Gaussian(Vector::Constant(1, mean), narrow), grid, Communicator::world());
    EXPECT_EQ(mass.total(), 1);
    EXPECT_EQ(moments(mass).mean[0], nearest);
  }
}

TEST(FieldParallel, MomentsKeepTheirDigitsFarFromTheOrigin) {
  const Gaussian law(Vector{{1e6, -3.0}}, Matrix{{1.0, 0.4}, {0.4, 0.5}});
  const Field mass = sample(law, {{{1e6 - 10, 1e6 + 10, 64}, {-11, 5, 64}}}, Communicator::world());
  EXPECT_LT((moments(mass).mean - law.mean()).norm(), 1e-9);
  EXPECT_LT((moments(mass).covariance - law.covariance()).norm(), 1e-12);
  EXPECT_NEAR(accurate_sum(marginals(mass)[1]), 1, 1e-14);
}

TEST(FieldParallel, AnUndefinedDensityIsRefusedWithItsPoint) {
  const auto logarithm = [](const PointsIn& points, VectorOut values) {
    values = points.col(0).array().log();
  };
  EXPECT_THAT(
      [&] {
        sample(logarithm, {{{-1, 1, 4}}}, Communicator::world());
      },
      testing::ThrowsMessage<InputError>(testing::HasSubstr("(-0.75)")));
}

}  // namespace
}  // namespace gaussgap
