#pragma once

#include <vector>

#include "gaussian/quadrature/gaussian_integral.hpp"
#include "gaussian/whitened.hpp"

namespace gaussgap {

/// g(mean + factor z) = mean + slope z + remainder w, for independent standard normals z and w.
class UnscentedFit {
 public:
  /// Fits g, which has `outputs` values, at the 2d points mean +- sqrt(d) factor e_i. An affine g
  /// keeps the digits of its mean however wide the law. The outputs in `angles` are followed
  /// through their jumps of 2 pi. A fit of the same sizes as the last allocates nothing.
  void fit(const FactoredGaussian& law, Index outputs, const Integrand& function,
           const std::vector<Index>& angles = {});

  Vector mean;
  Matrix slope;
  Matrix remainder;

 private:
  void evaluate(const Integrand& function);

  Matrix points_, values_;  ///< the last row is the centre's
};

}  // namespace gaussgap
