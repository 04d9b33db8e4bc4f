#include "numerics/algebra/products.hpp"

#include <gtest/gtest.h>

#include "numerics/algebra/blas.hpp"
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

TEST(Products, MatchSumsWhereBlasTakesOver) {
  for (const Index size : {13, 70, 210}) {
    const Matrix whole = Matrix::Random(9, size);
    const auto tall = whole.middleRows(2, 5);
    const Matrix full = Matrix::Random(size, size);
    for (const Matrix& square : {full, Matrix(full.triangularView<Eigen::Upper>()),
                                 Matrix(full.triangularView<Eigen::Lower>())}) {
      Matrix product = Matrix::Constant(5, size, NAN);
      RightFactor(square).multiply(tall, product);
      EXPECT_LT((product - tall.lazyProduct(square)).norm(), 1e-12);
    }
    const Vector weights = Vector::LinSpaced(5, 0, 2);
    const Matrix scaled = weights.asDiagonal() * tall;
    Matrix sums = Matrix::Identity(size, size);
    add_weighted_squares(tall, weights, sums);
    add_cross_products(tall, -scaled, sums);
    EXPECT_TRUE(sums.isIdentity(1e-13));
  }
}

TEST(Lapack, DecompositionsGiveBackTheirMatrix) {
  const Matrix rows = Matrix::Random(90, 45);
  const Matrix gram = gram_matrix(rows);
  const SymmetricEigen eigen = symmetric_eigen(gram);
  EXPECT_LT((eigen.with_values(symmetric_eigenvalues(gram)) - gram).norm(), 1e-11);
  EXPECT_TRUE(solve(gram, gram).isIdentity(1e-12));
  EXPECT_TRUE(nearest_orthogonal(matrix_product(eigen.vectors, gram)).isApprox(eigen.vectors));
  EXPECT_FALSE(cholesky(-gram));

  Matrix root = Matrix::Zero(45, 45);
  Matrix spent = rows;
  absorb_rows(spent, root);
  EXPECT_TRUE(cross_product(cholesky(gram).value(), invert_upper(root)).isIdentity(1e-12));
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
