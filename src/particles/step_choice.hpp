#pragma once

#include "target/dynamics.hpp"

namespace gaussgap {

/// The kinds of first-order step, which differ in what a fast rate does to them. The last four come
/// to rest in the right place whatever the step.
enum class Scheme {
  euler_maruyama,
  metropolis,
  explicit_law,
  implicit_law,
  explicit_point,
  implicit_point
};

struct StepRequest {
  Scheme scheme;
  double end;
  double interval;  ///< between the times at which the result is seen
  double longest;
  double shortest;  ///< the search ends once it is below this
};

/// The longest step, up to request.longest, with which the scheme errs by under a tenth over a few
/// relaxation times. It follows a few paths from `start` and measures the rates that they meet.
/// Local to a rank, and the same in every run.
double accurate_step(const Dynamics& dynamics, const Gaussian& start, const StepRequest& request);

}  // namespace gaussgap
