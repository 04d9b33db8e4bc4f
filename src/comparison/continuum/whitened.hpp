#pragma once

#include "comparison/continuum/density.hpp"

namespace gaussgap::continuum {

/// A value, and what covers its error.
struct Estimate {
  double value = 0;
  double error = 0;
};

/// The axes of Whitened for a law with these moments, one a column, the heaviest first.
Matrix whitening_basis(const Moments& moments, const Gaussian& gaussian);

/// A density p in the coordinates u in which it has mean 0 and covariance I, and in which the inner
/// product with a given Gaussian is diagonal. With z standard normal, exactly
///
///     W2(p, Gaussian)^2 = Gelbrich^2 + min over couplings of sum_k weight_k E (u_k - z_k)^2.
class Whitened {
 public:
  /// The density must outlive this, and its covariance be positive definite.
  Whitened(const Density& density, const Gaussian& gaussian);

  Index dimension() const { return weights_.size(); }
  /// Falling.
  const Vector& weights() const { return weights_; }
  /// The size of the density's features along each axis: 1 for a Gaussian, and less otherwise.
  const Vector& feature_sizes() const { return feature_sizes_; }

  /// The number of cells that sample() would use.
  double cells(const Vector& spacings) const;
  /// The density of u, on a grid with these spacings that holds all but about 1e-9 of it.
  Density sample(const Vector& spacings) const;

 private:
  void find_support(const Matrix& inverse_basis);

  const Density& density_;
  Vector origin_;
  Matrix basis_;
  Vector weights_;
  Vector feature_sizes_;
  Vector lower_;
  Vector upper_;
};

}  // namespace gaussgap::continuum
