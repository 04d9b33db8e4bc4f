#pragma once

#include "bracket/map_path.hpp"
#include "bracket/subproblem.hpp"
#include "expectations/enclosed/enclosed_field.hpp"

namespace gaussgap::bracket {

/// A subproblem's own Gaussian flow, at any time. It only guides the fit. Local to a rank.
class GuideFlow {
 public:
  explicit GuideFlow(const Subproblem& problem);

  /// Where the flow fails it stands still.
  Moments at(double time) const;
  /// The longest step from `time` that cannot pass over a pulse of the drift.
  double longest_step(double time) const;

 private:
  LambertFlow flow_;
  std::vector<TimeSpan> spans_;
  std::vector<GaussianPath> paths_;  ///< one a span
};

}  // namespace gaussgap::bracket
