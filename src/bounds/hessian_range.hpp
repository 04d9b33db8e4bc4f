#pragma once

#include "gaussian/gaussian.hpp"

namespace gaussgap {

/// Constant matrices below and above hess V, and the xi of the anisotropic Stein bound that they
/// give.
class HessianRange {
 public:
  HessianRange(const Matrix& least, const Matrix& greatest);

  const Matrix& least() const { return least_; }
  /// The greatest less the least.
  const Matrix& width() const { return width_; }

  /// At least xi, for the mean curvature `slope` under `law`. It also holds if the covariance, in
  /// the term of the width alone, is off by an E with |root(width) E| <= `blur`. Infinite if the
  /// law is too round for this bound to be worth its cost.
  struct Curvature {
    double sharp;
    double blurred;
  };
  Curvature curvature(const Gaussian& law, const Matrix& slope, double blur = 0) const;

 private:
  Matrix least_;
  Matrix width_;
};

}  // namespace gaussgap
