#pragma once

#include <Eigen/LU>

#include "numerics/ode/ode_integrator.hpp"

namespace gaussgap {

/// A Jacobian by forward differences, with one complex LU factorisation a shift.
class DenseLinearisation final : public Linearisation {
 public:
  /// `rate` is the system's at this time and state.
  void differentiate(OdeSystem& system, double time, const Vector& state, const Vector& rate);

  void factor(std::span<const std::complex<double>> shifts) override;
  void solve(Index shift, std::span<std::complex<double>> vector) const override;

 private:
  Matrix jacobian_;
  std::vector<Eigen::PartialPivLU<Eigen::MatrixXcd>> factors_;
  Vector moved_state_, moved_rate_;
};

}  // namespace gaussgap
