#pragma once

#include <vector>

#include "gaussian/whitened.hpp"

namespace gaussgap {

/// Independent priors: each is flat, normal, or Student's t. Its functions are of the negative
/// logarithm of the density.
class Prior {
 public:
  /// `sharpness` is one over the square of each scale, and 0 for a flat prior. Infinite `degrees`
  /// of freedom make a prior normal.
  Prior(Vector means, Vector sharpness, Vector degrees);
  /// The same centred normal prior for each.
  static Prior normal(Index size, double precision);

  const Vector& means() const { return means_; }
  const Vector& sharpness() const { return sharpness_; }
  /// Of the normal priors; 0 for the others.
  const Vector& precisions() const { return precisions_; }
  bool is_normal_or_flat() const { return students_.empty(); }
  /// The coefficients whose priors are flat, or have at most so many degrees of freedom.
  std::vector<Index> heavier_than(double degrees) const;

  /// Returns the value at a point, and sets the gradient.
  double evaluate(const Eigen::Ref<const Vector>& point, VectorOut gradient) const;
  /// The Hessian's diagonal at a point, and its least and greatest anywhere.
  Vector curvatures(const Vector& point) const;
  Vector least_curvatures() const;
  Vector greatest_curvatures() const;

  void add_fit(const FactoredGaussian& law, WhitenedFit& fit) const;
  /// At least the root mean square of the whitened gradient's residual, along each axis.
  Vector residual_roots(const FactoredGaussian& law) const;

 private:
  struct StudentMeans {
    double slope;
    double curvature;
    double residual;  ///< the root mean square of what those leave of the slope
  };
  StudentMeans student_means(Index j, const FactoredGaussian& law) const;

  Vector means_;
  Vector sharpness_;
  Vector degrees_;
  Vector precisions_;
  std::vector<Index> students_;
};

}  // namespace gaussgap
