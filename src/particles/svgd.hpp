#pragma once

#include "particles/cloud.hpp"
#include "target/dynamics.hpp"

namespace gaussgap {

enum class SvgdKernel {
  /// Moves the mean and the covariance as the exact flow does, and leaves the rest of the shape to
  /// the plain kernel. It needs more particles than dimensions.
  affine,
  /// exp(-r^2 / w), where w is the square of the median distance over log N, afresh at each step.
  plain
};

/// Stein variational gradient descent. The ranks divide the gradients and the pairs. The dynamics
/// must have a potential, and outlive it.
class Svgd {
 public:
  /// Collective.
  Svgd(const Dynamics& dynamics, Cloud start, const ParticleOptions& options,
       SvgdKernel kernel = SvgdKernel::affine);

  /// Collective. Throws ComputeError, with the time, at an unstable step or a lost particle.
  void advance_to(Index steps);
  const Cloud& cloud() const { return cloud_; }
  void persist(State& state);

 private:
  double time() const { return static_cast<double>(steps_) * options_.step; }
  Matrix gather_drifts() const;
  /// Of all particles.
  Matrix velocities();
  Matrix plain_velocities(Matrix points, const Matrix& drifts);
  void watch_for_oscillation(const Matrix& velocities);

  const Dynamics* dynamics_;
  ParticleOptions options_;
  SvgdKernel kernel_;
  Cloud cloud_;
  Index steps_ = 0;
  double median_;
  double earlier_median_;
  Matrix last_velocities_;
  Index reversals_ = 0;      ///< how many steps in a row have turned the velocities round
  double speed_before_ = 0;  ///< before the first of those steps
};

}  // namespace gaussgap
