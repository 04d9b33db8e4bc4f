#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "base/index.hpp"

namespace gaussgap {

/// The most by which correlations may magnify rounding.
inline constexpr double most_thinness = 1e8;

// These are in the header so that a small factorisation is inlined into its caller.
namespace column_loops {

/// column -= the first `count` columns, each times its entry in a row of a factor of this size.
[[gnu::always_inline]] inline void subtract_columns(const double* columns, Index count, Range rows,
                                                    const double* shares, Index size,
                                                    double* column) {
  Index k = 0;
  for (; k + 4 <= count; k += 4) {
    const double* const from = columns + k * rows.end;
    const std::array share{shares[k * size], shares[(k + 1) * size], shares[(k + 2) * size],
                           shares[(k + 3) * size]};
#pragma omp simd
    for (Index i = rows.begin; i < rows.end; ++i) {
      column[i] -= share[0] * from[i] + share[1] * from[rows.end + i] +
                   share[2] * from[2 * rows.end + i] + share[3] * from[3 * rows.end + i];
    }
  }
  for (; k < count; ++k) {
    const double share = shares[k * size];
#pragma omp simd
    for (Index i = rows.begin; i < rows.end; ++i) column[i] -= share * columns[k * rows.end + i];
  }
}

[[gnu::always_inline]] inline bool factorise_inline(const double* covariance, Index size,
                                                    double* factor) {
  for (Index j = 0; j < size; ++j) {
    double* const column = factor + j * size;
    const Index first = j / 8 * 8;  // whole vectors are quicker than the least work
    std::copy(covariance + j * size + first, covariance + (j + 1) * size, column + first);
    subtract_columns(factor, j, {first, size}, factor + j, size, column);
    if (!(most_thinness * column[j] > std::abs(covariance[j * size + j]))) return false;
    const double scale = 1 / std::sqrt(column[j]);
    for (Index i = first; i < size; ++i) column[i] = i < j ? 0 : scale * column[i];
  }
  return true;
}

/// Wide vectors only slow a few rows down.
bool factorise_in_vectors(const double* covariance, Index size, double* factor);

}  // namespace column_loops

/// Cholesky's factor, unless a variance is nearly all explained by those before it. Both matrices
/// are stored by columns, and the entries above the factor's diagonal are 0 or left alone.
inline bool factorise_columns(const double* covariance, Index size, double* factor) {
  return size < 8 ? column_loops::factorise_inline(covariance, size, factor)
                  : column_loops::factorise_in_vectors(covariance, size, factor);
}

/// Replaces `count` rows by their product with inv(factor)'.
void whiten_rows(const double* factor, Index size, double* rows, Index count);

}  // namespace gaussgap
