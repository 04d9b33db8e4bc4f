#include "numerics/algebra/products.hpp"

#include <algorithm>

#include "numerics/algebra/avx512_products.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/simd/pack.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap {
namespace {

/// Whether BLAS is the faster, for a tall block and a small matrix of this shape.
bool is_wide(Index rows, Index columns) {
  return std::min(rows, columns) >= 12 && rows * columns >= 3000;
}

/// The same for AVX-512, whose tiles a smaller matrix would leave half empty.
bool suits_avx512(Index rows, Index columns) {
  return std::min(rows, columns) >= 3 && rows * columns >= 64 && avx512::is_available();
}

// The tiles below keep as many sums as fit sixteen vector registers.

template <int Columns>
[[gnu::always_inline]] inline void multiply_columns(const PointsIn& tall, const PointsIn& rights,
                                                    Index first_column, MatrixOut& products) {
  const Index right_stride = rights.outerStride();
  const Index product_stride = products.outerStride();
  const Index tall_stride = tall.outerStride();
  const Index depth = tall.cols();
  const double* const right = rights.data() + first_column * right_stride;
  double* const product = products.data() + first_column * product_stride;
  Index row = 0;
  for (; row + 2 * pack_size <= tall.rows(); row += 2 * pack_size) {
    PackSum sums[Columns][2];
#pragma GCC unroll 4
    for (int j = 0; j < Columns; ++j) sums[j][0] = sums[j][1] = PackSum{};
    const double* entries = tall.data() + row;
    for (Index k = 0; k < depth; ++k, entries += tall_stride) {
      const PackSum upper = pack(entries);
      const PackSum lower = pack(entries + pack_size);
#pragma GCC unroll 4
      for (int j = 0; j < Columns; ++j) {
        sums[j][0] += upper * right[k + j * right_stride];
        sums[j][1] += lower * right[k + j * right_stride];
      }
    }
#pragma GCC unroll 4
    for (int j = 0; j < Columns; ++j) {
      pack(product + row + j * product_stride) = sums[j][0];
      pack(product + row + j * product_stride + pack_size) = sums[j][1];
    }
  }
  for (; row < tall.rows(); ++row) {
    for (int j = 0; j < Columns; ++j) {
      double sum = 0;
      for (Index k = 0; k < tall.cols(); ++k) sum += tall(row, k) * right[k + j * right_stride];
      product[row + j * product_stride] = sum;
    }
  }
}

template <int Lefts, int Rights>
[[gnu::always_inline]] inline void add_cross_tile(const PointsIn& left, Index first_left,
                                                  const PointsIn& right, Index first_right,
                                                  MatrixOut& sums) {
  const Index left_stride = left.outerStride();
  const Index right_stride = right.outerStride();
  const double* const a = left.data() + first_left * left_stride;
  const double* const b = right.data() + first_right * right_stride;
  const Index whole = left.rows() - left.rows() % pack_size;
  PackSum tile[Lefts][Rights];
#pragma GCC unroll 9
  for (int k = 0; k < Lefts * Rights; ++k) tile[k / Rights][k % Rights] = PackSum{};
  for (Index row = 0; row < whole; row += pack_size) {
#pragma GCC unroll 3
    for (int j = 0; j < Rights; ++j) {
      const PackSum entries = pack(b + row + j * right_stride);
#pragma GCC unroll 3
      for (int i = 0; i < Lefts; ++i) {
        tile[i][j] += pack(a + row + i * left_stride) * entries;
      }
    }
  }
#pragma GCC unroll 3
  for (int j = 0; j < Rights; ++j) {
#pragma GCC unroll 3
    for (int i = 0; i < Lefts; ++i) {
      double sum = (tile[i][j][0] + tile[i][j][2]) + (tile[i][j][1] + tile[i][j][3]);
      for (Index row = whole; row < left.rows(); ++row) {
        sum += a[row + i * left_stride] * b[row + j * right_stride];
      }
      sums(first_left + i, first_right + j) += sum;
    }
  }
}

template <int Rights>
[[gnu::always_inline]] inline void add_cross_columns(const PointsIn& left, const PointsIn& right,
                                                     Index first_right, MatrixOut& sums) {
  Index i = 0;
  for (; i + 3 <= left.cols(); i += 3) add_cross_tile<3, Rights>(left, i, right, first_right, sums);
  if (left.cols() - i == 2) add_cross_tile<2, Rights>(left, i, right, first_right, sums);
  if (left.cols() - i == 1) add_cross_tile<1, Rights>(left, i, right, first_right, sums);
}

GAUSSGAP_VECTORISED void multiply_narrow(const PointsIn& tall, const PointsIn& right,
                                         MatrixOut product) {
  Index j = 0;
  for (; j + 4 <= right.cols(); j += 4) multiply_columns<4>(tall, right, j, product);
  if (right.cols() - j == 3) multiply_columns<3>(tall, right, j, product);
  if (right.cols() - j == 2) multiply_columns<2>(tall, right, j, product);
  if (right.cols() - j == 1) multiply_columns<1>(tall, right, j, product);
}

GAUSSGAP_VECTORISED void add_narrow_cross_products(const PointsIn& left, const PointsIn& right,
                                                   MatrixOut sums) {
  Index j = 0;
  for (; j + 3 <= right.cols(); j += 3) add_cross_columns<3>(left, right, j, sums);
  if (right.cols() - j == 2) add_cross_columns<2>(left, right, j, sums);
  if (right.cols() - j == 1) add_cross_columns<1>(left, right, j, sums);
}

}  // namespace

void multiply_rows(const PointsIn& tall, const PointsIn& right, MatrixOut product) {
  if (suits_avx512(right.rows(), right.cols())) return avx512::multiply_rows(tall, right, product);
  if (!is_wide(right.rows(), right.cols())) return multiply_narrow(tall, right, product);
  add_product(tall, right, Transposed::neither, 0, product);
}

RightFactor::RightFactor(const Matrix& square)
    : square_(square), upper_(square.isUpperTriangular(0)), lower_(square.isLowerTriangular(0)) {}

void RightFactor::multiply(const PointsIn& tall, MatrixOut product) const {
  if (!upper_ && !lower_) return multiply_rows(tall, square_, product);
  const Index size = square_.rows();
  const Index strip = std::clamp<Index>(size / 48 * 12, 12, 96);  // whole tiles of every kernel
  for_blocks({0, size}, strip, [&](Index first, Index count) {
    const Index top = lower_ ? first : 0;
    const Index depth = (upper_ ? first + count : size) - top;
    multiply_rows(tall.middleCols(top, depth), square_.block(top, first, depth, count),
                  product.middleCols(first, count));
  });
}

void add_cross_products(const PointsIn& left, const PointsIn& right, MatrixOut sums) {
  if (suits_avx512(sums.rows(), sums.cols()))
    return avx512::add_cross_products(left, right, sums, false);
  if (!is_wide(sums.rows(), sums.cols())) return add_narrow_cross_products(left, right, sums);
  add_product(left, right, Transposed::left, 1, sums);
}

GAUSSGAP_VECTORISED void scale_rows(const PointsIn& rows, const Eigen::Ref<const Vector>& weights,
                                    MatrixOut scaled) {
  const Index count = rows.rows();
  const double* const factors = weights.data();
  for (Index j = 0; j < rows.cols(); ++j) {
    const double* const from = rows.data() + j * rows.outerStride();
    double* const to = scaled.data() + j * scaled.outerStride();
#pragma omp simd
    for (Index i = 0; i < count; ++i) to[i] = from[i] * factors[i];
  }
}

void add_weighted_squares(const PointsIn& rows, const Eigen::Ref<const Vector>& weights,
                          MatrixOut sums) {
  const Index size = rows.cols();
  if (suits_avx512(size, size)) {
    Matrix scaled(rows.rows(), size);
    scale_rows(rows, weights, scaled);
    avx512::add_cross_products(rows, scaled, sums, true);
    return mirror_lower(sums);
  }
  constexpr Index widest_narrow = 128;
  if (size > widest_narrow && (weights.array() >= 0).all()) {
    Matrix scaled(rows.rows(), size);
    scale_rows(rows, Vector(weights.cwiseSqrt()), scaled);
    add_lower_gram(scaled, sums);
    return mirror_lower(sums);
  }
  Matrix scaled(rows.rows(), 3);
  for_blocks({0, size}, scaled.cols(), [&](Index first, Index count) {
    scale_rows(rows.middleCols(first, count), weights, scaled.leftCols(count));
    add_cross_products(rows.rightCols(size - first), scaled.leftCols(count),
                       sums.block(first, first, size - first, count));
  });
  mirror_lower(sums);
}

}  // namespace gaussgap
