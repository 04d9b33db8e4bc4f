#include "gaussian/matrix_bounds.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace gaussgap::matrix_bounds_test {
namespace {

TEST(MatrixBounds, HoldTheEigenvaluesOfSecondDifferences) {
  for (const Index size : {1, 2, 7, 60}) {
    Matrix matrix = 2 * Matrix::Identity(size, size);
    for (Index i = 1; i < size; ++i) matrix(i, i - 1) = matrix(i - 1, i) = -1;
    const long double reach = 2 * std::cos(std::acos(-1.0L) / static_cast<long double>(size + 1));
    const Interval range = eigenvalue_range(matrix);
    EXPECT_LT(range.lo, 2 - reach);
    EXPECT_GT(range.hi, 2 + reach);
    EXPECT_LT(range.width(), 2 * reach + 1e-10);
  }
}

TEST(MatrixBounds, WhiteningIgnoresScalesAndSeesASingularFactor) {
  const Matrix factor{{1e-30, 2e-30}, {3e40, -1e40}};
  EXPECT_LT(Whitening(factor).blur(Vector::Zero(2)), 1e-14);
  EXPECT_NEAR(Whitening(factor).form_norm(3 * factor * factor.transpose(), Matrix::Zero(2, 2)), 3,
              1e-12);
  EXPECT_EQ(Whitening(Matrix{{1, 1}, {1, 1}}).blur(Vector::Zero(2)), INFINITY);
}

// In the plane, W2^2 = |A|^2 + |B|^2 - 2 sqrt(|A'B|^2 + 2 |det A'B|).
TEST(MatrixBounds, HoldTheDistanceBetweenGaussiansInThePlane) {
  std::srand(4);
  for (int trial = 0; trial < 200; ++trial) {
    const Matrix first = Matrix::Random(2, 2);
    const Matrix second = first + std::pow(10.0, -(trial % 3)) * Matrix::Random(2, 2);
    const Eigen::Matrix<long double, 2, 2> a = first.cast<long double>();
    const Eigen::Matrix<long double, 2, 2> b = second.cast<long double>();
    const Eigen::Matrix<long double, 2, 2> c = a.transpose() * b;
    const long double exact = std::sqrt(
        a.squaredNorm() + b.squaredNorm() -
        2 * std::sqrt(c.squaredNorm() + 2 * std::abs(c(0, 0) * c(1, 1) - c(0, 1) * c(1, 0))));
    const Interval distance = enclose_distance({Vector::Zero(2), first}, {Vector::Zero(2), second});
    EXPECT_LT(distance.lo, exact);
    EXPECT_GT(distance.hi, exact);
    EXPECT_LT(distance.width(), 1e-9);
  }
}

}  // namespace
}  // namespace gaussgap::matrix_bounds_test
