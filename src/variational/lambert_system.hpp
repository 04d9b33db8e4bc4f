#pragma once

#include <array>

#include "numerics/ode/ode_integrator.hpp"
#include "numerics/ode/radau_tableau.hpp"
#include "target/additive_noise.hpp"
#include "target/time_features.hpp"
#include "variational/lambert_flow.hpp"
#include "variational/stride_check.hpp"

namespace gaussgap {

/// The mean, followed by the columns of the covariance's lower triangle.
Vector pack_moments(const Moments& moments);
Moments unpack_moments(const Vector& packed, Index dimension);

/// The equation of the Gaussian flow, on packed moments.
class LambertSystem final : public OdeSystem {
 public:
  LambertSystem(const Dynamics& dynamics, const LambertOptions& options, const Communicator& ranks);

  Expectations expectations(const Gaussian& law, double time, bool residual) const;
  Expectations cubature(const Gaussian& law, double time) const;
  Moments velocity(const Gaussian& law, double time, const Expectations& field) const;

  struct StepError {
    double speed;      ///< what quadrature may add to the speed in W2
    double tolerance;  ///< to which the step was held
    double curvature;  ///< the least mean curvature, in the middle of the step
  };
  StepError last_step_error() const;

  void rate(double time, const Vector& state, Vector& rate) override;
  double next_stop(double time, double until) override;
  double trusted_share(double time, double size,
                       const std::function<Vector(double)>& path) const override;
  void begin_step(const Vector& state) override;
  /// Changes count in standard deviations, so that a step within the tolerance keeps the covariance
  /// positive definite at any scale.
  void in_tolerances(const Vector& state, VectorOut change) const override;
  std::unique_ptr<Linearisation> linearise(double time, const Vector& state) override;

 private:
  double step_tolerance() const;

  const Dynamics& dynamics_;
  LambertOptions options_;
  ExpectationSolver solver_;
  TimeFeatures time_features_;
  TimeFeatures::Stretch stretch_{INFINITY, -INFINITY,
                                 INFINITY};  ///< of this step, on the flow's clock
  StrideCheck stride_check_;
  std::optional<AdditiveNoise> noise_;
  Expectations latest_;  ///< of the last rate
  Matrix whitener_;      ///< at the start of the step
  double tolerance_ = 0;
  /// Of the last rates, which are those of a step's stages and of its test.
  std::array<double, RadauTableau::stages + 1> rate_errors_{};
  std::size_t rates_ = 0;
  mutable double diffusion_error_ = 0;
  mutable Matrix square_, product_;
};

}  // namespace gaussgap
