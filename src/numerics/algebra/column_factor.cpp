#include "numerics/algebra/column_factor.hpp"

#include "numerics/simd/vector_math.hpp"

namespace gaussgap {
namespace column_loops {

GAUSSGAP_VECTORISED bool factorise_in_vectors(const double* covariance, Index size,
                                              double* factor) {
  return factorise_inline(covariance, size, factor);
}

}  // namespace column_loops

GAUSSGAP_VECTORISED void whiten_rows(const double* factor, Index size, double* rows, Index count) {
  for (Index j = 0; j < size; ++j) {
    double* const column = rows + j * count;
    column_loops::subtract_columns(rows, j, {0, count}, factor + j, size, column);
    const double scale = 1 / factor[j * size + j];
    for (Index i = 0; i < count; ++i) column[i] *= scale;
  }
}

}  // namespace gaussgap
