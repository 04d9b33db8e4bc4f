#pragma once

#include <optional>

#include "expectations/enclosed/enclosed_field.hpp"

namespace gaussgap {

/// At least the operator norm of a symmetric matrix, by its entries alone.
double entrywise_norm(const Matrix& symmetric);

/// How a path's covariance changes, relative to itself. The path must outlive it.
class PathShape {
 public:
  explicit PathShape(const GaussianPath& path);

  /// As in a Slab, for the whole path; infinite if it has no Gaussian at s = 0.
  double stretch() const { return stretch_; }
  /// The Gaussian at s = 0. Only for a finite stretch.
  const Gaussian& middle() const { return *middle_; }
  /// Nothing if the covariance changes, or is rounded, by too much of itself.
  std::optional<Slab> slab(double from, double to) const;

 private:
  /// At least the norm of whitener covariance whitener' - I, with the path's rounding.
  double whitening_error(const Gaussian& law, const Matrix& whitener) const;

  const GaussianPath& path_;
  std::vector<Matrix> velocity_;
  Vector deviations_;
  std::optional<Gaussian> middle_;
  std::vector<double> sizes_;  ///< of the coefficients, whitened at s = 0
  double stretch_ = INFINITY;
};

/// At least half the second derivative, for |s| <= reach, of a polynomial whose coefficients have
/// these norms.
double half_bend(const std::vector<double>& sizes, double reach);

}  // namespace gaussgap
