#pragma once

#include <memory>
#include <string>

#include "adapters/methods/fokker_planck_target.hpp"
#include "comparison/queue.hpp"

namespace gaussgap::w2 {

/// The exact transport problem from masses on the flow's grid, or on a widening of it, to the
/// target's. For `queue`, whose row is W2 with what the box leaves out. Collective.
Queue::Task distance_to_target(const GridTarget& target, const Grid& grid, LazyMasses masses,
                               const Queue& queue);

/// W2 on R^d between Gaussians and the law exp(-beta V). It does not use the flow's grid, which
/// need neither hold nor resolve the target.
class TargetDistance {
 public:
  /// `grid` is the flow's, and sets how much work a distance may take. Collective.
  TargetDistance(const GridTarget& target, const Dynamics& dynamics, const Grid& grid,
                 const Communicator& ranks);

  /// Why no distance can be given; empty if they can.
  const std::string& why_missing() const { return why_missing_; }
  /// The row is the distance and its error, to which `other_errors` are added.
  Queue::Task to(const Gaussian& gaussian, double other_errors) const;

 private:
  class Estimates;

  std::shared_ptr<const Estimates> estimates_;
  std::string why_missing_;
};

}  // namespace gaussgap::w2
