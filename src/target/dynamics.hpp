#pragma once

#include <memory>
#include <optional>

#include "formula/formula.hpp"
#include "target/potential.hpp"

namespace gaussgap {

/// The Ito equation dX = f(X, t) dt + C dB, with the diffusion D = C C' / 2.
class Dynamics {
 public:
  virtual ~Dynamics() = default;

  virtual Index dimension() const = 0;
  /// `drifts` is n x d. Local to a rank, as Potential's evaluations are.
  virtual void drift(const PointsIn& points, double time, MatrixOut drifts) const = 0;
  /// `jacobians` is n x d^2, with df_i/dx_j in column i d + j.
  virtual void jacobian(const PointsIn& points, double time, MatrixOut jacobians) const = 0;
  /// D, unless it varies with position or time; it is then diagonal.
  virtual std::optional<Matrix> constant_diffusion() const = 0;
  /// The diagonal of D at each point, n x d.
  virtual void diffusion(const PointsIn& points, double time, MatrixOut diagonals) const = 0;
  virtual bool depends_on_time() const = 0;
  virtual const Constants& constants() const = 0;
  virtual Regularity regularity() const = 0;

  /// f as one formula an axis, in the coordinates and then t, which intervals can enclose; null if
  /// there is none. It lasts as long as the dynamics.
  virtual const Formula* drift_formula() const { return nullptr; }
  /// The same for the diagonal of a D that varies.
  virtual const Formula* diffusion_formula() const { return nullptr; }

  /// V, if f = -grad V and D = I / beta, and neither changes in time; otherwise null.
  virtual const Potential* potential() const { return nullptr; }
  /// V, if f = -grad V at all times, though beta may change; otherwise null.
  virtual const Potential* drift_potential() const { return potential(); }
  /// Whether f = -grad V and D = I / beta at each time, though both may change.
  virtual bool is_gradient() const { return drift_potential() != nullptr; }
  const Regression* regression() const {
    return potential() != nullptr ? potential()->regression() : nullptr;
  }
  /// Has a meaning only where there is a potential.
  virtual double beta() const { return 1; }
};

/// The drift at one point, and its Jacobian.
Vector drift_at(const Dynamics& dynamics, const Vector& point, double time = 0);
Matrix jacobian_at(const Dynamics& dynamics, const Vector& point, double time = 0);

/// dX = -grad V dt + sqrt(2 / beta) dB.
class Langevin final : public Dynamics {
 public:
  Langevin(std::shared_ptr<const Potential> potential, double beta)
      : potential_(std::move(potential)), beta_(beta) {}

  Index dimension() const override { return potential_->dimension(); }
  void drift(const PointsIn& points, double time, MatrixOut drifts) const override;
  void jacobian(const PointsIn& points, double time, MatrixOut jacobians) const override;
  std::optional<Matrix> constant_diffusion() const override;
  void diffusion(const PointsIn& points, double time, MatrixOut diagonals) const override;
  bool depends_on_time() const override { return false; }
  const Constants& constants() const override { return potential_->constants(); }
  Regularity regularity() const override { return potential_->regularity(); }
  const Formula* drift_formula() const override;
  const Potential* potential() const override { return potential_.get(); }
  double beta() const override { return beta_; }

 private:
  std::shared_ptr<const Potential> potential_;
  double beta_;
  mutable std::optional<Formula> drift_formula_;  ///< made when first asked for
};

}  // namespace gaussgap
