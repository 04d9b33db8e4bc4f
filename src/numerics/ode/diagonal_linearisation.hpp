#pragma once

#include "numerics/ode/ode_integrator.hpp"

namespace gaussgap {

/// A Jacobian's diagonal, standing in for all of it.
class DiagonalLinearisation final : public Linearisation {
 public:
  explicit DiagonalLinearisation(Vector diagonal) : diagonal_(std::move(diagonal)) {}

  void solve(Index shift, std::span<std::complex<double>> vector) const override {
    for (Index k = 0; k < diagonal_.size(); ++k) vector[k] /= shifts_[shift] - diagonal_[k];
  }

 private:
  Vector diagonal_;
};

}  // namespace gaussgap
