#include "numerics/ode/dense_linearisation.hpp"

#include "base/errors.hpp"

namespace gaussgap {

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
  factors_.resize(shifts.size());
  for (std::size_t k = 0; k < shifts.size(); ++k) {
    factors_[k].compute(shifts[k] * Eigen::MatrixXcd::Identity(jacobian_.rows(), jacobian_.rows()) -
                        jacobian_);
  }
}

void DenseLinearisation::solve(Index shift, std::span<std::complex<double>> vector) const {
  Eigen::Map<Eigen::VectorXcd> values(vector.data(), jacobian_.rows());
  values = factors_[shift].solve(values);
}

}  // namespace gaussgap
