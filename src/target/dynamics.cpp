#include "target/dynamics.hpp"

#include "target/formula_potential.hpp"

namespace gaussgap {

Vector drift_at(const Dynamics& dynamics, const Vector& point, double time) {
  Matrix drift(1, point.size());
  dynamics.drift(Matrix(point.transpose()), time, drift);
  return drift.transpose();
}

Matrix jacobian_at(const Dynamics& dynamics, const Vector& point, double time) {
  Matrix entries(1, point.size() * point.size());
  dynamics.jacobian(Matrix(point.transpose()), time, entries);
  return entries.reshaped(point.size(), point.size()).transpose();
}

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

const Formula* Langevin::drift_formula() const {
  if (!drift_formula_) {
    const Formula* written = potential_->formula();
    if (written == nullptr) return nullptr;
    drift_formula_ = descent_formula(*written, dimension());
  }
  return &*drift_formula_;
}

}  // namespace gaussgap
