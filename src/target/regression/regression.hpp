#pragma once

#include <functional>

#include "target/regression/data_model.hpp"
#include "target/regression/row_loss.hpp"

namespace gaussgap {

/// Some consecutive rows as a FactoredGaussian sees them: the linear predictor, with its offset, is
/// centre + spread u . Z.
struct WhitenedRows {
  Index first = 0;
  Vector centres;
  Vector spreads;
  Vector weights;
  Matrix directions;  ///< the unit vectors u, one a row; zero where the spread is
};

/// The negative log posterior of a generalised linear model: the prior's, plus the sum over the
/// rows of weight (l(t) - y t), with t = offset + x . theta. Every rank holds all rows; the
/// collective functions divide them.
class Regression final : public DataModel {
 public:
  /// The loss must outlive it. Throws InputError if the posterior is improper.
  Regression(const RowLoss& loss, RegressionRows rows, Prior prior, std::vector<std::string> names);
  /// With no offsets or weights, and one centred normal prior for all.
  Regression(const RowLoss& loss, const Matrix& design, const Vector& responses,
             double prior_precision, std::vector<std::string> names);

  void value(const PointsIn& points, VectorOut values) const override;
  void gradient(const PointsIn& points, MatrixOut gradients) const override;
  void hessian(const PointsIn& points, MatrixOut hessians) const override;
  void value_and_gradient(const PointsIn& points, VectorOut values,
                          MatrixOut gradients) const override;
  const Constants& constants() const override;
  Regularity regularity() const override;
  /// Null under Student's priors, since all that asks for the rows needs V to be convex.
  const Regression* regression() const override {
    return prior().is_normal_or_flat() ? this : nullptr;
  }
  FactoredGaussian first_guess() const override;

  const RowLoss& loss() const { return loss_; }
  // As the loss has prepared them.
  const Matrix& design() const { return rows_.design; }
  const Vector& responses() const { return rows_.responses; }
  const Vector& offsets() const { return rows_.offsets; }
  const Vector& weights() const { return rows_.weights; }
  Index rows() const { return rows_.design.rows(); }

  /// Visits this rank's rows, a block at a time.
  void for_rows(const FactoredGaussian& law, const Communicator& ranks,
                const std::function<void(const WhitenedRows&)>& visit) const;
  /// At least the norm of the gradient of z -> V(mean + factor z) at 0, for a normal or flat prior.
  double gradient_bound(const FactoredGaussian& law) const;
  /// At least the rounding error of a sum over the rows, relative to the sum of the terms' sizes.
  double sum_rounding(const Communicator& ranks = Communicator::self()) const;

 private:
  void require_proper();
  void evaluate(const PointsIn& points, VectorOut* values, MatrixOut* gradients) const;
  Vector approach_mode() const;
  void bound_curvature(Constants& known) const;
  WhitenedFit likelihood_fit(const FactoredGaussian& law, const Communicator& ranks) const override;
  Vector likelihood_residual_squares(const FactoredGaussian& law,
                                     const Communicator& ranks) const override;
  double residual_resolution() const override;

  const RowLoss& loss_;
  RegressionRows rows_;
  bool weighted_ = false;
  mutable std::optional<Constants> constants_;  ///< found when first asked for
};

}  // namespace gaussgap
