#include "numerics/algebra/avx512_products.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <array>

// NOLINTBEGIN(portability-simd-intrinsics,modernize-avoid-c-arrays)
namespace gaussgap::avx512 {
namespace {

// A tile of 4 x 6 sums fills 24 of the 32 registers. At an edge it repeats its last column.
constexpr int tile_height = 4;
constexpr int tile_width = 6;
constexpr Index lanes = 8;
constexpr Index panel_rows = tile_height * lanes;
/// So much of a panel stays in the first cache, and so many columns of a block in the second.
constexpr Index panel_depth = 128;
constexpr Index cached_columns = 96;

__mmask8 first_lanes(Index count) {
  return static_cast<__mmask8>((1U << std::clamp<Index>(count, 0, lanes)) - 1);
}

template <int Count>
std::array<const double*, Count> columns_from(const PointsIn& matrix, Index row, Index first) {
  std::array<const double*, Count> columns;
  for (int j = 0; j < Count; ++j) {
    columns[j] =
        matrix.data() + row + std::min(first + j, matrix.cols() - 1) * matrix.outerStride();
  }
  return columns;
}

template <int Width>
[[gnu::target("avx512f")]] void multiply_panel(const double* panel, Index depth,
                                               const std::array<const double*, Width>& rights,
                                               bool is_first, double* product, Index stride,
                                               Index rows, Index columns) {
  __m512d sums[Width][tile_height];
#pragma GCC unroll 24
  for (int k = 0; k < Width * tile_height; ++k) sums[k / 4][k % 4] = _mm512_setzero_pd();
  for (Index k = 0; k < depth; ++k, panel += panel_rows) {
    __m512d entries[tile_height];
#pragma GCC unroll 4
    for (int i = 0; i < tile_height; ++i) entries[i] = _mm512_load_pd(panel + i * lanes);
#pragma GCC unroll 6
    for (int j = 0; j < Width; ++j) {
      const __m512d factor = _mm512_set1_pd(rights[j][k]);
#pragma GCC unroll 4
      for (int i = 0; i < tile_height; ++i) {
        sums[j][i] = _mm512_fmadd_pd(entries[i], factor, sums[j][i]);
      }
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < tile_height; ++i) {
    const __mmask8 mask = first_lanes(rows - i * lanes);
#pragma GCC unroll 6
    for (int j = 0; j < Width; ++j) {
      if (j >= columns) break;
      double* const place = product + j * stride + i * lanes;
      _mm512_mask_storeu_pd(
          place, mask, is_first ? sums[j][i] : sums[j][i] + _mm512_maskz_loadu_pd(mask, place));
    }
  }
}

/// The sums of the lanes of four vectors, in the first four lanes.
[[gnu::target("avx512f"), gnu::always_inline]] inline __m512d lane_sums(const __m512d* four) {
  const __m512d low = __builtin_shufflevector(four[0], four[1], 0, 8, 2, 10, 4, 12, 6, 14) +
                      __builtin_shufflevector(four[0], four[1], 1, 9, 3, 11, 5, 13, 7, 15);
  const __m512d high = __builtin_shufflevector(four[2], four[3], 0, 8, 2, 10, 4, 12, 6, 14) +
                       __builtin_shufflevector(four[2], four[3], 1, 9, 3, 11, 5, 13, 7, 15);
  const __m512d both = __builtin_shufflevector(low, high, 0, 1, 8, 9, 4, 5, 12, 13) +
                       __builtin_shufflevector(low, high, 2, 3, 10, 11, 6, 7, 14, 15);
  return both + __builtin_shufflevector(both, both, 4, 5, 6, 7, 0, 1, 2, 3);
}

[[gnu::target("avx512f")]] void add_tile(const std::array<const double*, tile_height>& lefts,
                                         const std::array<const double*, tile_width>& rights,
                                         Index length, double* sums, Index stride, Index rows,
                                         Index columns) {
  __m512d tile[tile_width][tile_height];
#pragma GCC unroll 24
  for (int k = 0; k < tile_width * tile_height; ++k) tile[k / 4][k % 4] = _mm512_setzero_pd();
  const auto add_lanes = [&](Index row, __mmask8 mask)
      __attribute__((target("avx512f"), always_inline)) {
    __m512d entries[tile_height];
#pragma GCC unroll 4
    for (int i = 0; i < tile_height; ++i) entries[i] = _mm512_maskz_loadu_pd(mask, lefts[i] + row);
#pragma GCC unroll 6
    for (int j = 0; j < tile_width; ++j) {
      __m512d factors = _mm512_maskz_loadu_pd(mask, rights[j] + row);
      asm("" : "+v"(factors));  // or the compiler would load them again for each use
#pragma GCC unroll 4
      for (int i = 0; i < tile_height; ++i) {
        tile[j][i] = _mm512_fmadd_pd(entries[i], factors, tile[j][i]);
      }
    }
  };
  Index row = 0;
  for (; row + lanes <= length; row += lanes) add_lanes(row, 0xFF);
  if (row < length) add_lanes(row, first_lanes(length - row));
  const __mmask8 mask = first_lanes(std::min<Index>(rows, tile_height));
#pragma GCC unroll 6
  for (int j = 0; j < tile_width; ++j) {
    if (j >= columns) break;
    double* const place = sums + j * stride;
    _mm512_mask_storeu_pd(place, mask, _mm512_maskz_loadu_pd(mask, place) + lane_sums(tile[j]));
  }
}

[[gnu::target("avx512f")]] void copy_panel(const PointsIn& tall, Index row, Index first,
                                           Index depth, double* panel) {
  for (int i = 0; i < tile_height; ++i) {
    const __mmask8 mask = first_lanes(tall.rows() - row - i * lanes);
    const double* from = tall.data() + first * tall.outerStride() + row + i * lanes;
    for (Index k = 0; k < depth; ++k, from += tall.outerStride()) {
      _mm512_store_pd(panel + k * panel_rows + i * lanes, _mm512_maskz_loadu_pd(mask, from));
      // The hardware does not follow so many columns at once.
      __builtin_prefetch(from + panel_rows, 0, 2);
    }
  }
}

}  // namespace

bool is_available() { return __builtin_cpu_supports("avx512f") != 0; }

void multiply_rows(const PointsIn& tall, const PointsIn& right, MatrixOut product) {
  alignas(64) std::array<double, panel_rows * panel_depth> panel;
  const Index stride = product.outerStride();
  constexpr Index cached_products = 3 * cached_columns;
  for (Index begin = 0; begin < right.cols(); begin += cached_products) {
    const Index end = std::min(begin + cached_products, right.cols());
    for (Index first = 0; first < tall.cols(); first += panel_depth) {
      const Index depth = std::min(panel_depth, tall.cols() - first);
      for (Index row = 0; row < tall.rows(); row += panel_rows) {
        copy_panel(tall, row, first, depth, panel.data());
        for (Index j = begin; j < end; j += tile_width) {
          if (end - j > 2) {
            multiply_panel<tile_width>(panel.data(), depth,
                                       columns_from<tile_width>(right, first, j), first == 0,
                                       &product(row, j), stride, tall.rows() - row, end - j);
          } else {
            multiply_panel<2>(panel.data(), depth, columns_from<2>(right, first, j), first == 0,
                              &product(row, j), stride, tall.rows() - row, end - j);
          }
        }
      }
    }
  }
}

void add_cross_products(const PointsIn& left, const PointsIn& right, MatrixOut sums, bool lower) {
  for (Index begin = 0; begin < left.cols(); begin += cached_columns) {
    const Index end = std::min(begin + cached_columns, left.cols());
    for (Index j = 0; j < right.cols(); j += tile_width) {
      const auto rights = columns_from<tile_width>(right, 0, j);
      for (Index i = lower ? std::max(begin, j) : begin; i < end; i += tile_height) {
        add_tile(columns_from<tile_height>(left, 0, i), rights, left.rows(), &sums(i, j),
                 sums.outerStride(), end - i, right.cols() - j);
      }
    }
  }
}

}  // namespace gaussgap::avx512
// NOLINTEND(portability-simd-intrinsics,modernize-avoid-c-arrays)

#else

namespace gaussgap::avx512 {

bool is_available() { return false; }
void multiply_rows(const PointsIn& /*tall*/, const PointsIn& /*right*/, MatrixOut /*product*/) {}
void add_cross_products(const PointsIn& /*left*/, const PointsIn& /*right*/, MatrixOut /*sums*/,
                        bool /*lower*/) {}

}  // namespace gaussgap::avx512

#endif
