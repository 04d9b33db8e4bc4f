#include "grid/field.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

TEST(FieldParallel, ScattersAndGathersWithMoreRanksThanPlanes) {
  Field field({{{0, 1, 2, Boundary::periodic}, {0, 1, 3}}}, Communicator::world());
  std::vector<double> whole(6);
  std::iota(whole.begin(), whole.end(), 1);
  field.scatter(whole, 0);
  EXPECT_EQ(field.total(), 21);
  const int last = field.ranks().size() - 1;
  EXPECT_EQ(field.gather(last), field.ranks().rank() == last ? whole : std::vector<double>());
  const std::vector<double> beside = field.adjacent_planes();
  if (!field.ranks().is_root()) return;
  EXPECT_EQ(beside[0], 4);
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
