#pragma once

#include <cmath>
#include <memory>
#include <optional>

#include "expectations/estimated/expectations.hpp"

namespace gaussgap {

struct LambertOptions {
  /// Of the mean in standard deviations, and of the covariance relative to itself.
  double tolerance = 1e-6;
  /// Whether to move by the 2d-point rule in place of accurate expectations.
  bool cubature = false;
  /// The dynamics' own time when the flow's clock reads 0.
  double clock_offset = 0;
  /// The longest step under a drift that depends on time; by default a hundredth of the duration.
  std::optional<double> longest_driven_step = {};
  Index samples = 0;  ///< as in ExpectationRequest
  /// A lower bound on the field's curvature, if one is known. It lets error_at() fall.
  std::optional<double> alpha = {};
};

/// The Gaussian flow m' = -a, Sigma' = 2 E D - H Sigma - Sigma H', from time 0 to `duration`, with
/// a and H as in Expectations. It chooses its own steps and is known at all times within the last.
/// Every function that moves it or takes expectations is collective. The dynamics must outlive it.
class LambertFlow {
 public:
  LambertFlow(const Dynamics& dynamics, const Gaussian& start, double duration,
              const LambertOptions& options, const Communicator& ranks);
  LambertFlow(LambertFlow&&) noexcept;
  ~LambertFlow();

  /// Takes one step. Throws ComputeError, with the time, if the flow cannot be continued.
  void step();
  /// Steps until `time` is covered, and returns the Gaussian there. Times must not fall.
  Gaussian advance_to(double time);
  double step_begin() const;
  double step_end() const;
  double duration() const;

  /// The Gaussian at a time within the last step.
  Gaussian at(double time) const;
  /// The time derivative of at().
  Moments velocity_at(double time) const;

  /// How far at() may be from the true Gaussian flow, by the errors of quadrature and of the steps,
  /// carried along the flow. Nothing for a flow restored from format 1, which did not keep them.
  struct Error {
    double mean;        ///< of the Euclidean norm
    double covariance;  ///< of each entry
  };
  std::optional<Error> error_at(double time) const;

  /// Whether the drift is affine and the diffusion constant, so that the flow is the law of the
  /// process itself, and is known in closed form as one step.
  bool is_exact() const;
  const LambertOptions& options() const;
  const Dynamics& dynamics() const;

  /// The accurate expectations, also when the flow moves by cubature.
  Expectations expectations(const Gaussian& law, double time, bool residual) const;
  /// Those by which it moves under the option `cubature`.
  Expectations cubature(const Gaussian& law, double time) const;
  /// The right-hand side of the flow's equation, given the expectations.
  Moments rate(const Gaussian& law, double time, const Expectations& field) const;

  void persist(State& state);

 private:
  class Path;
  std::unique_ptr<Path> path_;
};

/// The speed in W2 of a Gaussian whose moments change at `velocity`.
double bures_speed(const Gaussian& law, const Moments& velocity);

}  // namespace gaussgap
