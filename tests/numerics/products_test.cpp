#include "numerics/algebra/products.hpp"

#include <gtest/gtest.h>

#include "numerics/algebra/symmetric_tensor.hpp"

namespace gaussgap {
namespace {

TEST(Products, MatchEigenAtAwkwardSizes) {
  for (const Index rows : {1, 7, 37}) {
    for (Index columns = 1; columns <= 8; ++columns) {
      const Matrix tall = Matrix::Random(rows, columns);
      const Matrix right = Matrix::Random(columns, 9 - columns);
      Matrix product(rows, right.cols());
      multiply_rows(tall, right, product);
      EXPECT_LT((product - tall * right).norm(), 1e-13);

      Matrix last(1, right.cols());
      multiply_rows(tall.topRows(1), right, last);
      EXPECT_EQ(last, product.topRows(1));

      const Matrix transposed = tall.transpose();
      Matrix sums = right;
      add_cross_products(tall, product, sums);
      EXPECT_LT((sums - right - transposed * product).norm(), 1e-12);

      const Vector weights = Vector::Random(rows);
      Matrix squares = Matrix::Zero(columns, columns);
      add_weighted_squares(tall, weights, squares);
      EXPECT_LT((squares - transposed * Matrix(weights.asDiagonal() * tall)).norm(), 1e-13);
    }
  }
}

TEST(SymmetricTensor, HasTheNormThatPairsOfRowsGive) {
  for (const Index dimension : {1, 2, 5}) {
    for (int order = 3; order <= 6; ++order) {
      const Matrix rows = Matrix::Random(11, dimension);
      const Vector weights = Vector::Random(11);
      SymmetricTensor tensor(dimension, order);
      tensor.add_powers(rows, weights);
      double sum = 0;
      double entries = 0;
      tensor.for_each_square([&](std::span<const Index>, double square) {
        sum += square;
        ++entries;
      });
      double expected = 0;
      for (Index i = 0; i < rows.rows(); ++i) {
        for (Index j = 0; j < rows.rows(); ++j) {
          expected += weights[i] * weights[j] * std::pow(rows.row(i).dot(rows.row(j)), order);
        }
      }
      EXPECT_NEAR(sum / expected, 1, 1e-11);
      EXPECT_NEAR(entries, SymmetricTensor::entries(dimension, order), 1e-9);
    }
  }
}

}  // namespace
}  // namespace gaussgap
