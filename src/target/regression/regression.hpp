#pragma once

#include "gaussian/whitened.hpp"
#include "target/potential.hpp"
#include "target/regression/row_loss.hpp"

namespace gaussgap {

/// A certificate costs rows x coefficients^3 / 3 operations.
inline constexpr Index most_coefficients = 500;

/// Some consecutive rows as a FactoredGaussian sees them: x . theta = centre + spread u . Z.
struct WhitenedRows {
  Index first = 0;
  Vector centres;
  Vector spreads;
  Matrix directions;  ///< the unit vectors u, one a row; zero where the spread is
};

/// The negative log posterior of a generalised linear model, V = sum of l(x . theta) - y x . theta
/// over the rows, plus prior_precision |theta|^2 / 2. Every rank holds all rows; the collective
/// functions divide them.
class Regression final : public Potential {
 public:
  /// The loss must outlive it. Throws InputError if the posterior is improper.
  Regression(const RowLoss& loss, Matrix design, Vector responses, double prior_precision,
             std::vector<std::string> names);

  Index dimension() const override { return design_.cols(); }
  void value(const PointsIn& points, VectorOut values) const override;
  void gradient(const PointsIn& points, MatrixOut gradients) const override;
  void hessian(const PointsIn& points, MatrixOut hessians) const override;
  void value_and_gradient(const PointsIn& points, VectorOut values,
                          MatrixOut gradients) const override;
  const Constants& constants() const override;
  const Regression* regression() const override { return this; }
  std::vector<std::string> coordinate_names() const override { return names_; }
  std::optional<Expectations> expectations(const Gaussian& law, const ExpectationRequest& request,
                                           const Communicator& ranks) const override;

  const RowLoss& loss() const { return loss_; }
  const Matrix& design() const { return design_; }
  const Vector& responses() const { return responses_; }
  Index rows() const { return design_.rows(); }
  double prior_precision() const { return prior_precision_; }

  /// A rough fit at beta = 1, narrow enough that no expectation under it overflows.
  FactoredGaussian first_guess() const;
  /// Collective. Throws ComputeError, naming the row, if an expectation overflows.
  WhitenedFit fit(const FactoredGaussian& law, const Communicator& ranks) const;
  /// Visits this rank's rows, a block at a time.
  void for_rows(const FactoredGaussian& law, const Communicator& ranks,
                const std::function<void(const WhitenedRows&)>& visit) const;
  /// At least the norm of the gradient of z -> V(mean + factor z) at 0.
  double gradient_bound(const FactoredGaussian& law) const;
  /// At least the rounding error of a sum over the rows, relative to the sum of the terms' sizes.
  double sum_rounding(const Communicator& ranks = Communicator::self()) const;

 private:
  void require_proper() const;
  void evaluate(const PointsIn& points, VectorOut* values, MatrixOut* gradients) const;
  Vector approach_mode() const;
  /// Collective. Bounds on E r_i^2 for the residual r of the whitened gradient.
  Vector whitened_residual_squares(const FactoredGaussian& law, const Communicator& ranks) const;

  const RowLoss& loss_;
  Matrix design_;  ///< as the loss has prepared it
  Vector responses_;
  double prior_precision_;
  std::vector<std::string> names_;
  mutable std::optional<Constants> constants_;  ///< found when first asked for
};

}  // namespace gaussgap
