#include "particles/pair_distances.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace gaussgap {
namespace {

double median_by_sorting(const Matrix& points) {
  std::vector<double> distances;
  for (Index i = 0; i < points.rows(); ++i) {
    for (Index j = 0; j < i; ++j) distances.push_back((points.row(i) - points.row(j)).norm());
  }
  std::ranges::sort(distances);
  return (distances[(distances.size() - 1) / 2] + distances[distances.size() / 2]) / 2;
}

TEST(PairDistancesParallel, MedianIsExactFromAnyGuess) {
  for (const Index count : {2, 3, 97, 400, 402}) {
    Matrix smooth = Matrix::Random(count, 3);
    Matrix tied = (2 * smooth.leftCols(1)).array().round();
    Matrix clustered = 1e-3 * smooth;
    clustered.topRows(count / 4).array() += 1;
    for (const Matrix& points : {smooth, tied, clustered}) {
      const double expected = median_by_sorting(points);
      for (const double guess : {expected, 1e-6, 1e6}) {
        EXPECT_NEAR(PairDistances(points, Communicator::world()).median(guess), expected, 1e-12);
      }
    }
  }
}

}  // namespace
}  // namespace gaussgap
