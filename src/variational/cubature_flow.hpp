#pragma once

#include "gaussian/whitened.hpp"
#include "numerics/ode/switching_integrator.hpp"
#include "target/time_features.hpp"
#include "variational/stride_check.hpp"

namespace gaussgap {

/// The Gaussian flow under cubature over many short intervals, each of which costs little more than
/// its evaluations of the drift. Local to a rank once made; the dynamics must outlive it.
class CubatureFlow final : private OdeSystem {
 public:
  /// Whether the drift is smooth and the diffusion constant.
  static bool fits(const Dynamics& dynamics);
  /// Collective. `longest_driven_step` is as in LambertOptions.
  CubatureFlow(const Dynamics& dynamics, double tolerance, double longest_driven_step,
               const Communicator& ranks);

  /// Is shown each step, with the mean and then the covariance at any share of it.
  using Observer =
      std::function<void(double time, double size, const std::function<Vector(double)>& path)>;
  /// The flow then fails where it would need implicit steps.
  void observe_steps(Observer observer) { observer_ = std::move(observer); }

  void begin(const Moments& start, double start_time, double end_time);
  /// Times must not fall. Returns false, and leaves its arguments alone, if the flow fails or its
  /// covariance is too thin to keep its digits.
  bool advance_to(double time, Moments& moments, Matrix& factor);

 private:
  void rate(double time, const Vector& state, Vector& rate) override;
  double next_stop(double time, double until) override;
  double trusted_share(double time, double size,
                       const std::function<Vector(double)>& path) const override;
  void begin_step(const Vector& state) override;
  void in_tolerances(const Vector& state, VectorOut change) const override;
  std::unique_ptr<Linearisation> linearise(double time, const Vector& state) override;

  void factorise(const Vector& state);

  const Dynamics& dynamics_;
  Index size_;
  double tolerance_;
  double longest_step_;
  Matrix diffusion_;
  TimeFeatures features_;
  TimeFeatures::Stretch stretch_{INFINITY, -INFINITY, INFINITY};
  StrideCheck stride_check_;
  SwitchingIntegrator integrator_;
  Observer observer_;
  Vector state_;  ///< the mean, and then the covariance
  Matrix factor_, step_factor_, points_, drifts_;
  double allowed_ = 0;  ///< in this step
};

}  // namespace gaussgap
