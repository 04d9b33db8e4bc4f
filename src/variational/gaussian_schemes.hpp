#pragma once

#include "expectations/estimated/expectations.hpp"

namespace gaussgap {

/// Steps of fixed size that descend E V - entropy / beta among Gaussians. Each is collective and
/// throws ComputeError if the step is past its stable range. The dynamics must have a potential and
/// outlive this.
class GaussianSchemes {
 public:
  GaussianSchemes(const Dynamics& dynamics, double step, const Communicator& ranks)
      : solver_(dynamics, ranks), step_(step), beta_(dynamics.beta()) {}

  /// The Gaussian that minimises the objective plus W2^2 / (2 step) from `law`.
  Gaussian bures_jko(const Gaussian& law) const;

  struct ForwardBackward {
    Gaussian law;
    double curvature;  ///< the largest eigenvalue of E hess V before the step
  };
  /// A gradient step on E V, then the proximal step on the entropy, which has a closed form.
  ForwardBackward forward_backward(const Gaussian& law) const;

 private:
  ExpectationSolver solver_;
  double step_;
  double beta_;
};

}  // namespace gaussgap
