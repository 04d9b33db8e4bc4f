#pragma once

#include <memory>
#include <string>

#include "numerics/interval/interval.hpp"
#include "variational/lambert_flow.hpp"

namespace gaussgap::bracket {

/// Coordinates that move apart from all the others, or all of them.
struct Subproblem {
  std::shared_ptr<const Dynamics> dynamics;  ///< with a constant diffusion
  Gaussian flow_start;                       ///< of the Gaussian flow
  Gaussian path_start;
  /// At least W2 from that to the exact flow's start. The entropy bound needs it to be 0.
  double start_distance = 0;
  double horizon = 0;
  LambertOptions flow_options = {};
  /// The half-width aimed at, as a share of the distance.
  double tolerance = 0.05;
};

/// A path of laws near the exact flow of a subproblem, with a bound on how near.
class NearPath {
 public:
  virtual ~NearPath() = default;

  /// Holds W2 between `law` and the exact flow at `time`. Times must not fall. Collective.
  virtual Interval distance(double time, const Gaussian& law) = 0;
  /// What kind of path it is, or why there is none, as a clause.
  virtual std::string description() const = 0;
  virtual void persist(State& state) = 0;
};

}  // namespace gaussgap::bracket
