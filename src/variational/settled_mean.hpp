#pragma once

#include <cmath>
#include <optional>

#include "variational/kl_descent.hpp"

namespace gaussgap {

/// Keeps a Gaussian's mean where E grad V = 0 while its covariance changes. Against an exponential
/// wall that mean moves by half the change of the variance, and a miss by a few hundred overflows,
/// however wide the Gaussian is. As collective as the fit, which must outlive this.
class SettledMean {
 public:
  /// Throws ComputeError if the mean does not settle.
  SettledMean(const FitFunction& fit, const FactoredGaussian& start);

  /// The fit at the best mean for this factor. Throws ComputeError if that mean is lost on the way.
  WhitenedFit move_to(const Matrix& factor);
  const FactoredGaussian& law() const { return law_; }

 private:
  std::optional<WhitenedFit> try_fit(const FactoredGaussian& law);
  /// Newton's method on the mean, until a step changes E hess by less than the share `tolerance`.
  std::optional<WhitenedFit> settle(FactoredGaussian& law, double tolerance);

  const FitFunction& fit_;
  FactoredGaussian law_;
  int fits_left_;
  double stiffness_ = INFINITY;  ///< the size of E hess, or 1, where the mean last settled
};

}  // namespace gaussgap
