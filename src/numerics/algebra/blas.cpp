#include "numerics/algebra/blas.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "base/errors.hpp"

// Fortran takes every argument by reference, and the lengths of its strings last.
// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
extern "C" {
void dgemm_(const char&, const char&, const int&, const int&, const int&, const double&,
            const double*, const int&, const double*, const int&, const double&, double*,
            const int&, std::size_t = 1, std::size_t = 1);
void dsyrk_(const char&, const char&, const int&, const int&, const double&, const double*,
            const int&, const double&, double*, const int&, std::size_t = 1, std::size_t = 1);
void dtrtri_(const char&, const char&, const int&, double*, const int&, int&, std::size_t = 1,
             std::size_t = 1);
void dtpqrt_(const int&, const int&, const int&, const int&, double*, const int&, double*,
             const int&, double*, const int&, double*, int&);
void dsyevd_(const char&, const char&, const int&, double*, const int&, double*, double*,
             const int&, int*, const int&, int&, std::size_t = 1, std::size_t = 1);
void dpotrf_(const char&, const int&, double*, const int&, int&, std::size_t = 1);
void dgesv_(const int&, const int&, double*, const int&, int*, double*, const int&, int&);
void dgesdd_(const char&, const int&, const int&, double*, const int&, double*, double*, const int&,
             double*, const int&, double*, const int&, int*, int&, std::size_t = 1);
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter)

namespace gaussgap {
namespace {

/// The ranks already fill the cores. Only these libraries start threads of their own accord.
void use_one_thread() {
  [[maybe_unused]] static const bool done = [] {
    for (const char* name : {"openblas_set_num_threads", "MKL_Set_Num_Threads"}) {
      if (void* setter = dlsym(RTLD_DEFAULT, name)) reinterpret_cast<void (*)(int)>(setter)(1);
    }
    return true;
  }();
}

/// Every call has a size, so this is where the threads are limited.
int blas_size(Index count) {
  use_one_thread();
  if (count > INT32_MAX) throw ComputeError("a matrix has {} rows, too many for BLAS", count);
  return static_cast<int>(count);
}

template <class Dense>
int leading_size(const Dense& dense) {
  return blas_size(std::max<Index>({1, dense.rows(), dense.outerStride()}));
}

}  // namespace

void add_product(const PointsIn& left, const PointsIn& right, Transposed transposed, double kept,
                 MatrixOut sums) {
  const bool crossed = transposed == Transposed::left;
  const Index depth = crossed ? left.rows() : left.cols();
  // For so few terms the call would cost more than they do.
  constexpr Index most_terms_by_loops = 64;
  if (sums.size() * depth <= most_terms_by_loops) {
    for (Index j = 0; j < sums.cols(); ++j) {
      for (Index i = 0; i < sums.rows(); ++i) {
        double sum = kept == 0 ? 0 : kept * sums(i, j);
        for (Index k = 0; k < depth; ++k) {
          sum += (crossed ? left(k, i) : left(i, k)) *
                 (transposed == Transposed::right ? right(j, k) : right(k, j));
        }
        sums(i, j) = sum;
      }
    }
    return;
  }
  dgemm_(crossed ? 'T' : 'N', transposed == Transposed::right ? 'T' : 'N', blas_size(sums.rows()),
         blas_size(sums.cols()), blas_size(depth), 1, left.data(), leading_size(left), right.data(),
         leading_size(right), kept, sums.data(), leading_size(sums));
}

Matrix matrix_product(const PointsIn& left, const PointsIn& right) {
  Matrix product(left.rows(), right.cols());
  add_product(left, right, Transposed::neither, 0, product);
  return product;
}

Matrix cross_product(const PointsIn& left, const PointsIn& right) {
  Matrix product(left.cols(), right.cols());
  add_product(left, right, Transposed::left, 0, product);
  return product;
}

Matrix gram_matrix(const PointsIn& rows) {
  Matrix sums = Matrix::Zero(rows.cols(), rows.cols());
  add_lower_gram(rows, sums);
  mirror_lower(sums);
  return sums;
}

void add_lower_gram(const PointsIn& rows, MatrixOut sums) {
  dsyrk_('L', 'T', blas_size(rows.cols()), blas_size(rows.rows()), 1, rows.data(),
         leading_size(rows), 1, sums.data(), leading_size(sums));
}

void mirror_lower(MatrixOut square) {
  constexpr Index tile = 16;  // so that the rows that are read stay in the cache
  for (Index first = 0; first < square.rows(); first += tile) {
    for (Index j = first + 1; j < square.cols(); ++j) {
      for (Index i = first; i < std::min(j, first + tile); ++i) square(i, j) = square(j, i);
    }
  }
}

Matrix invert_upper(const Matrix& upper) {
  Matrix inverse = upper;
  int status = 0;
  dtrtri_('U', 'N', blas_size(inverse.rows()), inverse.data(), leading_size(inverse), status);
  if (status != 0) inverse.setConstant(NAN);
  return inverse;
}

void absorb_rows(Matrix& rows, Matrix& root) {
  constexpr int most_reflections_at_once = 32;
  const int size = blas_size(root.cols());
  const int block = std::clamp(size / 8, 1, most_reflections_at_once);
  Matrix reflections(block, size);
  Matrix work(block, size);
  int status = 0;
  dtpqrt_(blas_size(rows.rows()), size, 0, block, root.data(), size, rows.data(),
          leading_size(rows), reflections.data(), block, work.data(), status);
  if (status != 0) throw ComputeError("a QR factorisation failed");
  for (Index i = 0; i < size; ++i) {
    if (root(i, i) < 0) root.row(i).tail(size - i) *= -1;
  }
}

namespace lapack {

SymmetricEigen symmetric_eigen(Matrix matrix, bool with_vectors) {
  const int size = blas_size(matrix.rows());
  Vector values(size);
  int status = 0;
  const auto run = [&](double* work, int length, int* indices, int count) {
    dsyevd_(with_vectors ? 'V' : 'N', 'L', size, matrix.data(), size, values.data(), work, length,
            indices, count, status);
  };
  double length = 0;
  int count = 0;
  run(&length, -1, &count, -1);
  Vector work(static_cast<Index>(length));
  std::vector<int> indices(count);
  run(work.data(), blas_size(work.size()), indices.data(), count);
  if (status != 0) throw ComputeError("an eigenvalue problem did not converge");
  return {std::move(values), std::move(matrix)};
}

std::optional<Matrix> cholesky(Matrix matrix) {
  int status = 0;
  dpotrf_('L', blas_size(matrix.rows()), matrix.data(), leading_size(matrix), status);
  if (status != 0) return std::nullopt;
  matrix.triangularView<Eigen::StrictlyUpper>().setZero();
  return matrix;
}

Matrix solve(Matrix matrix, Matrix right) {
  const int size = blas_size(matrix.rows());
  std::vector<int> pivots(size);
  int status = 0;
  dgesv_(size, blas_size(right.cols()), matrix.data(), size, pivots.data(), right.data(), size,
         status);
  if (status != 0) right.setConstant(NAN);
  return right;
}

Matrix nearest_orthogonal(Matrix matrix) {
  const int size = blas_size(matrix.rows());
  if (!matrix.allFinite()) return Matrix::Constant(size, size, NAN);
  Vector values(size);
  Matrix left(size, size);
  Matrix right(size, size);
  std::vector<int> indices(8 * matrix.rows());
  int status = 0;
  const auto run = [&](double* work, int length) {
    dgesdd_('A', size, size, matrix.data(), size, values.data(), left.data(), size, right.data(),
            size, work, length, indices.data(), status);
  };
  double length = 0;
  run(&length, -1);
  Vector work(static_cast<Index>(length));
  run(work.data(), blas_size(work.size()));
  if (status != 0) throw ComputeError("a singular value problem did not converge");
  return matrix_product(left, right);
}

}  // namespace lapack
}  // namespace gaussgap
