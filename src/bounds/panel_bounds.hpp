#pragma once

#include "bounds/forcing_panel.hpp"
#include "bounds/upper_curve.hpp"

namespace gaussgap {

/// The values that carry the bounds from one time to the next; infinite where none applies.
struct BoundState {
  double gronwall = INFINITY;
  double profile = INFINITY;
  double stein = INFINITY;
  double second_moment = INFINITY;  ///< of the exact flow, about the centre
  double restarted = INFINITY;
  double statistical = INFINITY;  ///< restarted too, but trusting sampled expectations
};

/// The solutions of the bounds' equations over one panel.
class PanelBounds {
 public:
  /// The panel lies in the flow's last step.
  PanelBounds(ForcingPanel panel, const BoundState& start, const LambertFlow& flow,
              const Hypotheses& hypotheses);

  const ForcingPanel& panel() const { return panel_; }
  /// While the moment bound is the smaller, the restarted ones may be given as infinite.
  BoundState at(double elapsed) const;

 private:
  class Solver;

  ForcingPanel panel_;
  UpperCurve gronwall_, profile_, stein_, second_moment_, restarted_, statistical_;
};

}  // namespace gaussgap
