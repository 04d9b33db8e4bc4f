#pragma once

#include <functional>

#include "target/dynamics.hpp"
#include "target/transitions.hpp"

namespace gaussgap {

/// Checks that a Gaussian has not passed a barrier between two stages of a step without feeling it,
/// nor a moving pulse passed the Gaussian. A formula shows where there is nothing to feel, and
/// strides there may have any length. Without one, every stride is a few standard deviations.
class StrideCheck {
 public:
  /// Collective.
  StrideCheck(const Dynamics& dynamics, const Communicator& ranks);

  /// As in OdeSystem, with `time` on the dynamics' clock. Local to a rank.
  double trusted_share(double time, double size, const std::function<Moments(double)>& path) const;

 private:
  class Step;

  Transitions transitions_;
  bool blind_;
};

}  // namespace gaussgap
