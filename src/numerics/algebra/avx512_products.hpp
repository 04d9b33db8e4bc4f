#pragma once

#include "numerics/algebra/linear_algebra.hpp"

// The two products of products.hpp, for processors with AVX-512. They copy less than BLAS does, and
// do not depend on whether the system's BLAS knows the processor.
namespace gaussgap::avx512 {

/// The others may be called only if this is true.
bool is_available();

void multiply_rows(const PointsIn& tall, const PointsIn& right, MatrixOut product);
/// If `lower`, it may leave out entries above the diagonal.
void add_cross_products(const PointsIn& left, const PointsIn& right, MatrixOut sums, bool lower);

}  // namespace gaussgap::avx512
