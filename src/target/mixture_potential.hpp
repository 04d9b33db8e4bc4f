#pragma once

#include <vector>

#include "target/gaussian_potential.hpp"

namespace gaussgap {

/// V = -log of a mixture's density.
class MixturePotential final : public Potential {
 public:
  /// The weights are positive, and need not sum to 1.
  MixturePotential(const Vector& weights, const std::vector<Gaussian>& components);

  Index dimension() const override { return components_.front().dimension(); }
  void hessian(const PointsIn& points, MatrixOut hessians) const override;
  void value_and_gradient(const PointsIn& points, VectorOut values,
                          MatrixOut gradients) const override;
  const Constants& constants() const override;
  /// With a shared covariance: a quadratic, and a log-sum-exp in the span of the means.
  std::vector<PotentialTerm> terms() const override;
  const Formula* formula() const override;
  const MixturePotential* mixture() const override { return this; }

  const std::vector<GaussianPotential>& components() const { return components_; }
  /// The logarithm of each weighted component's density at its mean.
  const Vector& log_heights() const { return log_heights_; }

 private:
  /// The mixture at a block of points.
  struct Blend {
    Vector value;
    Matrix gradient;
    Matrix shares;  ///< of the density, one column a component
    std::vector<Matrix> component_gradients;
  };

  Blend blend(const PointsIn& points) const;
  /// With a shared covariance, V is the first component's less the log-sum-exp of affine forms.
  /// These are their slopes, one a row.
  std::optional<Matrix> shared_slopes() const;
  Constants prove() const;

  std::vector<GaussianPotential> components_;
  Vector log_heights_;
  // Made on first use.
  mutable std::optional<Constants> constants_;
  mutable std::optional<Formula> formula_;
};

}  // namespace gaussgap
