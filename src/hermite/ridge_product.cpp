#include "hermite/ridge_product.hpp"

#include <cmath>

#include "numerics/algebra/blas.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::hermite {
namespace {

constexpr Index lanes = RidgeProduct::lanes;

/// The first `count` coefficients of the derivative along each ridge.
GAUSSGAP_VECTORISED void differentiate(const MultiIndices& indices, const double* directions,
                                       const double* from, Index count, double* to) {
  for (Index index = 0; index < count; ++index) {
    double sum[lanes] = {};
    for (Index axis = 0; axis < indices.dimension(); ++axis) {
      const MultiIndices::Link link = indices.links(index)[axis];
      const double weight = indices.weight(link);
      const double* const raised = from + link.raised * lanes;
#pragma omp simd
      for (Index k = 0; k < lanes; ++k) sum[k] += weight * directions[axis * lanes + k] * raised[k];
    }
#pragma omp simd
    for (Index k = 0; k < lanes; ++k) to[index * lanes + k] = sum[k];
  }
}

/// Adds the adjoint of differentiate().
GAUSSGAP_VECTORISED void add_adjoint(const MultiIndices& indices, const double* directions,
                                     const double* from, Index count, double* to) {
  for (Index index = 0; index < count; ++index) {
    for (Index axis = 0; axis < indices.dimension(); ++axis) {
      const MultiIndices::Link link = indices.links(index)[axis];
      const double weight = indices.weight(link);
      double* const raised = to + link.raised * lanes;
#pragma omp simd
      for (Index k = 0; k < lanes; ++k) {
        raised[k] += weight * directions[axis * lanes + k] * from[index * lanes + k];
      }
    }
  }
}

GAUSSGAP_VECTORISED void add_multiples(const double* factors, const double* from, Index count,
                                       double* to) {
  for (Index index = 0; index < count; ++index) {
#pragma omp simd
    for (Index k = 0; k < lanes; ++k) to[index * lanes + k] += factors[k] * from[index * lanes + k];
  }
}

/// Of coefficients that all ridges share.
GAUSSGAP_VECTORISED void set_multiples(const double* factors, const double* from, Index count,
                                       double* to) {
  for (Index index = 0; index < count; ++index) {
#pragma omp simd
    for (Index k = 0; k < lanes; ++k) to[index * lanes + k] = factors[k] * from[index];
  }
}

double factorial(int n) {
  static const std::vector<double> table = [] {
    std::vector<double> values{1};
    while (values.size() < 170)
      values.push_back(values.back() * static_cast<double>(values.size()));
    return values;
  }();
  return table[n];
}

}  // namespace

void RidgeProduct::add(const Ridges& ridges, const double* coefficients, const Matrix& gradients,
                       Matrix& flux) {
  if (ridges.coefficients.cols() <= 2) return;
  Matrix directions(lanes, ridges.directions.cols());
  Matrix series(lanes, ridges.coefficients.cols());
  for_blocks({0, ridges.directions.rows()}, lanes, [&](Index first, Index count) {
    directions.setZero();
    series.setZero();
    directions.topRows(count) = ridges.directions.middleRows(first, count);
    series.topRows(count) = ridges.coefficients.middleRows(first, count);
    series.leftCols(2).setZero();
    add_lanes(directions, series, coefficients, gradients, flux);
  });
}

// Horner's rule in A*. After j more of them a sum must be below the top degree.
void RidgeProduct::add_lanes(const Matrix& directions, const Matrix& series,
                             const double* coefficients, const Matrix& gradients, Matrix& flux) {
  const int order = static_cast<int>(series.cols()) - 1;
  const int most_derivatives = std::min(order, degree_);
  derivatives_.resize(degree_ + 1);
  for (int l = 1; l <= most_derivatives; ++l) {
    derivatives_[l].resize(lanes, indices_.count(degree_ - l));
    if (l == 1) {
      add_product(directions, gradients, Transposed::neither, 0, derivatives_[1]);
    } else {
      differentiate(indices_, directions.data(), derivatives_[l - 1].data(), derivatives_[l].cols(),
                    derivatives_[l].data());
    }
  }
  sum_.resize(lanes, gradients.cols());
  next_sum_.resize(lanes, gradients.cols());
  Index summed = 0;
  for (int j = std::min(order, degree_ - 1); j >= 0; --j) {
    const Index count = indices_.count(degree_ - 1 - j);
    for (int l = 0; l <= std::min(order - j, most_derivatives); ++l) {
      if (l > 0 && j + l < 2) continue;
      const Eigen::Matrix<double, lanes, 1> factors =
          std::sqrt(factorial(j + l)) / (factorial(j) * factorial(l)) * series.col(j + l);
      if (l == 0) {
        set_multiples(factors.data(), coefficients, count, next_sum_.data());
      } else {
        add_multiples(factors.data(), derivatives_[l].data(),
                      std::min(count, derivatives_[l].cols()), next_sum_.data());
      }
    }
    add_adjoint(indices_, directions.data(), sum_.data(), summed, next_sum_.data());
    sum_.swap(next_sum_);
    summed = count;
  }
  add_product(directions, sum_, Transposed::left, 1, flux);
}

}  // namespace gaussgap::hermite
