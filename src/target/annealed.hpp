#pragma once

#include <memory>

#include "target/dynamics.hpp"

namespace gaussgap {

/// The drift of other dynamics, under the diffusion I / beta(t).
class Annealed final : public Dynamics {
 public:
  /// `beta` is a formula of t alone. Throws InputError unless it is positive and finite from 0 to
  /// the `horizon`.
  Annealed(std::shared_ptr<const Dynamics> field, const Formula& beta, double horizon);

  Index dimension() const override { return field_->dimension(); }
  void drift(const PointsIn& points, double time, MatrixOut drifts) const override {
    field_->drift(points, time, drifts);
  }
  void jacobian(const PointsIn& points, double time, MatrixOut jacobians) const override {
    field_->jacobian(points, time, jacobians);
  }
  std::optional<Matrix> constant_diffusion() const override { return std::nullopt; }
  void diffusion(const PointsIn& points, double time, MatrixOut diagonals) const override;
  bool depends_on_time() const override { return true; }
  const Constants& constants() const override { return field_->constants(); }
  Regularity regularity() const override { return field_->regularity(); }
  const Formula* drift_formula() const override { return field_->drift_formula(); }
  const Formula* diffusion_formula() const override { return &diffusion_; }
  const Potential* drift_potential() const override { return field_->drift_potential(); }
  bool is_gradient() const override { return field_->is_gradient(); }

 private:
  std::shared_ptr<const Dynamics> field_;
  Formula beta_;
  Formula diffusion_;
};

}  // namespace gaussgap
