#include "fokker_planck/resolvent/front.hpp"

#include <algorithm>
#include <array>

#include "numerics/simd/pack.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

constexpr Index panel_width = 32;

/// out += left right on a tile small enough for the registers. All share one column stride.
template <Index packs, Index columns>
[[gnu::always_inline]] inline void add_tile(const double* left, const double* right, double* out,
                                            Index depth, Index stride) {
  Pack sums[columns][packs] = {};
  for (Index k = 0; k < depth; ++k) {
#pragma GCC unroll 4
    for (Index j = 0; j < columns; ++j) {
#pragma GCC unroll 2
      for (Index i = 0; i < packs; ++i) {
        sums[j][i] += pack(left + k * stride + i * pack_size) * right[j * stride + k];
      }
    }
  }
#pragma GCC unroll 4
  for (Index j = 0; j < columns; ++j) {
#pragma GCC unroll 2
    for (Index i = 0; i < packs; ++i) pack(out + j * stride + i * pack_size) += sums[j][i];
  }
}

/// Brings some columns up to date with the eliminations of a panel.
template <Index columns>
[[gnu::always_inline]] inline void update_columns(const double* matrix, double* first_column,
                                                  Range panel, Index stride) {
  for (Index k = panel.begin; k < panel.end; ++k) {
    for (Index j = 0; j < columns; ++j) {
      double* column = first_column + j * stride;
      const double rate = column[k];
      for (Index i = k + 1; i < panel.end; ++i) column[i] += matrix[k * stride + i] * rate;
    }
  }
  const double* left = matrix + panel.begin * stride;
  const double* right = first_column + panel.begin;
  Index row = panel.end;
  for (; row + 2 * pack_size <= stride; row += 2 * pack_size) {
    add_tile<2, columns>(left + row, right, first_column + row, panel.size(), stride);
  }
  for (; row < stride; ++row) {
    std::array<double, columns> sums{};
    for (Index k = 0; k < panel.size(); ++k) {
      for (Index j = 0; j < columns; ++j) sums[j] += left[k * stride + row] * right[j * stride + k];
    }
    for (Index j = 0; j < columns; ++j) first_column[j * stride + row] += sums[j];
  }
}

/// Leaves L below the diagonal, U above it, and the pivots' reciprocals on it.
GAUSSGAP_VECTORISED void eliminate_states(double* matrix, Index size, Index count) {
  const Index stride = size + 1;
  for (Index first = 0; first < count; first += panel_width) {
    const Range panel{first, std::min(first + panel_width, count)};
    for (Index k = panel.begin; k < panel.end; ++k) {
      double* column = matrix + k * stride;
      update_columns<1>(matrix, column, {panel.begin, k}, stride);
      double pivot = 0;
#pragma omp simd reduction(+ : pivot)
      for (Index i = k + 1; i < stride; ++i) pivot += column[i];
      const double reciprocal = column[k] = 1 / pivot;
      for (Index i = k + 1; i < stride; ++i) column[i] *= reciprocal;
    }
    Index j = panel.end;
    for (; j + 4 <= size; j += 4) update_columns<4>(matrix, matrix + j * stride, panel, stride);
    for (; j < size; ++j) update_columns<1>(matrix, matrix + j * stride, panel, stride);
  }
}

}  // namespace

FrontFactors::FrontFactors(Front& front, Index count) : count_(count) {
  const Index size = front.size();
  if (count == 0) return;
  eliminate_states(front.rates.data(), size, count);
  const Index entries = count * size - count * (count + 1) / 2;
  lower_.reserve(entries);
  upper_.reserve(entries + count);
  for (Index k = 0; k < count; ++k) {
    lower_.insert(lower_.end(), front.column(k) + k + 1, front.column(k) + size);
    const Index row = count - 1 - k;
    for (Index j = row; j < size; ++j) upper_.push_back(front.column(j)[row]);
  }
  Front rest({front.states.begin() + count, front.states.end()});
  for (Index j = 0; j < rest.size(); ++j) {
    std::copy_n(front.column(count + j) + count, rest.size() + 1, rest.column(j));
  }
  states_ = std::move(front.states);
  front = std::move(rest);
}

GAUSSGAP_VECTORISED void solve_forward(std::span<const FrontFactors> fronts, double* values,
                                       double* work) {
  for (const FrontFactors& front : fronts) {
    const Index size = std::ssize(front.states_);
    const Index* states = front.states_.data();
    const double* lower = front.lower_.data();
    for (Index i = 0; i < size; ++i) work[i] = values[states[i]];
    for (Index k = 0; k < front.count_; ++k) {
      const double value = work[k];
      Index i = k + 1;
      // Packs start at the same places for every k, so that each load meets one whole store.
      for (; i < size && i % pack_size != 0; ++i) work[i] += *lower++ * value;
      for (; i + pack_size <= size; i += pack_size, lower += pack_size)
        pack(work + i) += pack(lower) * value;
      for (; i < size; ++i) work[i] += *lower++ * value;
    }
    for (Index i = 0; i < size; ++i) values[states[i]] = work[i];
  }
}

GAUSSGAP_VECTORISED void solve_backward(std::span<const FrontFactors> fronts, double* values,
                                        double* work) {
  for (auto front = fronts.rbegin(); front != fronts.rend(); ++front) {
    const Index size = std::ssize(front->states_);
    const Index* states = front->states_.data();
    const double* upper = front->upper_.data();
    for (Index i = 0; i < size; ++i) work[i] = values[states[i]];
    for (Index k = front->count_ - 1; k >= 0; upper += size - k, --k) {
      // From the far end, so that the values found last are needed last, and one at a time.
      Pack sums{};
      Index j = size;
      for (; j - pack_size > k + 2; j -= pack_size)
        sums += pack(upper + j - pack_size - k) * pack(work + j - pack_size);
      double sum = work[k] + (sums[0] + sums[1]) + (sums[2] + sums[3]);
      while (--j > k) sum += upper[j - k] * work[j];
      values[states[k]] = work[k] = sum * upper[0];
    }
  }
}

}  // namespace gaussgap::fokker_planck
