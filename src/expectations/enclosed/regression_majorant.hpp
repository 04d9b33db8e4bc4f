#pragma once

#include "expectations/enclosed/enclosed_field.hpp"
#include "target/regression/regression.hpp"

// Every expectation of a row is analytic in the path's parameter s. Its size on a disc of complex s
// bounds the error of interpolating it at Chebyshev's nodes.
namespace gaussgap {

/// The sizes of what is interpolated, on the disc |s| <= radius.
struct PathMajorant {
  double radius = 0;
  double wobble = 0;      ///< how far Sigma(s) strays from Sigma(0), relative to that
  double fit = INFINITY;  ///< of a and H, in the norm of AffineFit::error
  /// For each of this rank's rows, the root of the sizes of its squared coefficients and rest.
  Vector rows;
  double rough_residual = INFINITY;  ///< about the size of b^2; it only guides choices

  /// The error of interpolation at this degree, over the size.
  double error_share(int degree) const;
  /// The degree that takes `size` down to `target`, which may be fractional or infinite.
  double degree_for(double size, double target) const;
};

/// How far each of this rank's rows moves along a path.
class MovingRows {
 public:
  /// `middle` has a factor of Sigma(0). Collective.
  MovingRows(const Regression& model, const GaussianPath& path, const FactoredGaussian& middle,
             const Communicator& ranks);

  /// The Hermite order to which the residual is summed exactly.
  int order() const { return order_; }
  /// At s = 0. They settle the form of each row's rest for the whole path.
  const Vector& spreads() const { return spreads_; }
  const Vector& lengths() const { return lengths_; }

  /// The majorant that promises errors below `slack` at about the least degree. Collective.
  PathMajorant best_majorant(double slack) const;

 private:
  double wobble_within(double radius) const;
  PathMajorant majorant_within(double radius) const;

  const Regression& model_;
  const Communicator& ranks_;
  Matrix centres_;  ///< a column for each power of s
  Vector spreads_;
  Vector lengths_;        ///< |x|
  Vector centre_errors_;  ///< for each power of s, over the spread
  Vector wobbles_;        ///< for each power of s
  int order_ = 2;
};

}  // namespace gaussgap
