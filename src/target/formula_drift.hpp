#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "formula/formula.hpp"
#include "target/declared.hpp"
#include "target/dynamics.hpp"

namespace gaussgap {

/// x0, x1, ... and then t: the variables of a drift's formulas.
std::vector<std::string> drift_symbols(Index dimension);

/// A formula of the coordinates and then t, as one of the coordinates at this time.
Formula frozen_at(const Formula& moving, double time);

/// The points, with one more column that holds the time.
Matrix with_time(const PointsIn& points, double time);

/// An Ito equation whose drift is one formula an axis.
class FormulaDrift final : public Dynamics {
 public:
  /// `diffusion` is D itself, or one formula an axis for its diagonal. The constants hold for the
  /// times from 0 to `horizon`.
  FormulaDrift(Formula drift, std::variant<Matrix, Formula> diffusion, double horizon = INFINITY);
  /// dX = -grad V dt + sqrt(2 / beta) dB, for a V in the coordinates and then t. Throws InputError
  /// if V may jump in space.
  FormulaDrift(const Formula& potential, double beta, double horizon);

  Index dimension() const override { return drift_.outputs(); }
  void drift(const PointsIn& points, double time, MatrixOut drifts) const override;
  void jacobian(const PointsIn& points, double time, MatrixOut jacobians) const override;
  std::optional<Matrix> constant_diffusion() const override;
  /// An entry that is negative comes out as NaN, since no equation has such a diffusion.
  void diffusion(const PointsIn& points, double time, MatrixOut diagonals) const override;
  bool depends_on_time() const override { return depends_on_time_; }
  const Constants& constants() const override;
  Regularity regularity() const override { return regularity_; }
  const Formula* drift_formula() const override { return &drift_; }
  const Formula* diffusion_formula() const override { return std::get_if<Formula>(&diffusion_); }
  bool is_gradient() const override { return potential_.has_value(); }

  /// Adds to the proved constants. Throws RefutedConstant.
  void declare(const Declared& declared);

 private:
  Constants proved_constants(const std::optional<Vector>& center) const;

  std::optional<Formula> potential_;
  Formula drift_;
  std::variant<Matrix, Formula> diffusion_;
  double horizon_;
  bool depends_on_time_;
  Regularity regularity_;
  // Made on first use, since many runs never ask for them.
  mutable std::optional<Formula> jacobian_;
  mutable std::optional<Constants> constants_;
};

/// Dynamics whose field g is `values` and then zeros, so that their Gaussian means can be enclosed.
/// The variable j of `values` is read as the variable first + j of a drift.
std::shared_ptr<const Dynamics> field_dynamics(const Formula& values, Index dimension, Index first);

}  // namespace gaussgap
