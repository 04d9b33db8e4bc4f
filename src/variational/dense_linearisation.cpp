#include "variational/dense_linearisation.hpp"

#include <algorithm>

#include "parallel/errors.hpp"

namespace gaussgap {
namespace {

void factor_in_place(std::complex<double>* matrix, Index size, Index* pivot_rows) {
  const auto magnitude = [](std::complex<double> z) {
    return std::abs(z.real()) + std::abs(z.imag());
  };
  for (Index k = 0; k < size; ++k) {
    Index best = k;
    for (Index i = k + 1; i < size; ++i) {
      if (magnitude(matrix[i * size + k]) > magnitude(matrix[best * size + k])) best = i;
    }
    pivot_rows[k] = best;
    std::complex<double>* pivot_row = matrix + k * size;
    if (best != k) std::swap_ranges(pivot_row, pivot_row + size, matrix + best * size);
    pivot_row[k] = 1.0 / pivot_row[k];
    for (Index i = k + 1; i < size; ++i) {
      std::complex<double>* row = matrix + i * size;
      row[k] *= pivot_row[k];
      for (Index j = k + 1; j < size; ++j) row[j] -= row[k] * pivot_row[j];
    }
  }
}

}  // namespace

void DenseLinearisation::differentiate(OdeSystem& system, double time, const Vector& state,
                                       const Vector& rate) {
  const Index size = state.size();
  jacobian_.resize(size, size);
  moved_rate_.resize(size);
  for (Index j = 0; j < size; ++j) {
    // Many tolerances wide, since a rate may be noisy at a fraction of one.
    moved_state_ = Vector::Unit(size, j);
    system.in_tolerances(state, moved_state_);
    const double change =
        std::max(30 / moved_state_.cwiseAbs().maxCoeff(), 1e-13 * std::abs(state[j]));
    moved_state_ = state;
    moved_state_[j] += change;
    try {
      system.rate(time, moved_state_, moved_rate_);
      jacobian_.col(j) = (moved_rate_ - rate) / (moved_state_[j] - state[j]);
    } catch (const ComputeError&) {
      // At the edge of the system's domain. A wrong column only slows the iteration.
      jacobian_.col(j).setZero();
    }
  }
}

void DenseLinearisation::factor(std::span<const std::complex<double>> shifts) {
  const Index size = jacobian_.rows();
  factors_.resize(shifts.size() * size * size);
  pivot_rows_.resize(shifts.size() * size);
  for (std::size_t shift = 0; shift < shifts.size(); ++shift) {
    std::complex<double>* matrix = &factors_[shift * size * size];
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < size; ++j) matrix[i * size + j] = -jacobian_(i, j);
      matrix[i * size + i] += shifts[shift];
    }
    factor_in_place(matrix, size, &pivot_rows_[shift * size]);
  }
}

void DenseLinearisation::solve(Index shift, std::span<std::complex<double>> vector) const {
  const Index size = jacobian_.rows();
  const std::complex<double>* matrix = &factors_[shift * size * size];
  for (Index i = 0; i < size; ++i) {
    std::swap(vector[i], vector[pivot_rows_[shift * size + i]]);
    for (Index j = 0; j < i; ++j) vector[i] -= matrix[i * size + j] * vector[j];
  }
  for (Index i = size - 1; i >= 0; --i) {
    for (Index j = i + 1; j < size; ++j) vector[i] -= matrix[i * size + j] * vector[j];
    vector[i] *= matrix[i * size + i];
  }
}

}  // namespace gaussgap
