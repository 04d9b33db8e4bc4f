#include "target/dynamics.hpp"

namespace gaussgap {

void Langevin::drift(const PointsIn& points, double /*time*/, MatrixOut drifts) const {
  potential_->gradient(points, drifts);
  drifts = -drifts;
}

void Langevin::jacobian(const PointsIn& points, double /*time*/, MatrixOut jacobians) const {
  potential_->hessian(points, jacobians);
  jacobians = -jacobians;
}

std::optional<Matrix> Langevin::constant_diffusion() const {
  return Matrix(Matrix::Identity(dimension(), dimension()) / beta_);
}

void Langevin::diffusion(const PointsIn& /*points*/, double /*time*/, MatrixOut diagonals) const {
  diagonals.setConstant(1 / beta_);
}

}  // namespace gaussgap
