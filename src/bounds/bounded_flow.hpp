#pragma once

#include <vector>

#include "bounds/curvature_free.hpp"
#include "bounds/forcing_panel.hpp"
#include "bounds/step_curves.hpp"

namespace gaussgap {

/// Upper bounds on W2 between the Gaussian flow and the exact flow; infinite where one does not
/// apply, or has overflowed.
struct Bounds {
  double gronwall;
  double profile;
  double stein;
  double moment;
  double upper;        ///< the least of those, restarted as they go, and the curvature-free ones
  double statistical;  ///< the same, if sampled expectations are trusted
};

/// A Gaussian flow with its bounds. They are solved over each of the flow's own steps, so no value
/// depends on which times are asked for. Collective; the dynamics and hypotheses must outlive it.
class BoundedFlow {
 public:
  BoundedFlow(LambertFlow flow, const Hypotheses& hypotheses, const ExactStart& exact);

  /// Steps until `time` is covered. Times must not fall.
  void reach(double time);
  const LambertFlow& flow() const { return flow_; }
  /// At a time just reached, where the flow is at `law`.
  Bounds bounds(double time, const Gaussian& law) const;
  /// The best estimate of b there. The `interval` between the times asked for decides whether it is
  /// interpolated.
  double residual(double time, const Gaussian& law, double interval);

  /// Whether `upper` and the bounds before it have so far rested on no estimated integral.
  bool enclosed() const { return enclosed_; }
  /// Whether any expectation so far was sampled.
  bool sampled() const { return sampled_; }
  /// The largest relative error so far of a quadrature that could not meet the tolerance, or 0.
  double shortfall() const { return shortfall_; }

  void persist(State& state);

 private:
  double step_length() const;
  /// Whether any bound that rests on the forcing may still be finite.
  bool needs_forcing() const;
  void bound_last_step();
  void sample_panels();
  void note_quadrature(const Expectations& field, const Gaussian& law);

  LambertFlow flow_;
  const Hypotheses& hypotheses_;
  /// Stronger ones for the last step, if it has any. The curves point to them.
  std::shared_ptr<const Hypotheses> of_step_;
  CurvatureFreeBounds curvature_free_;
  BoundState at_step_begin_;
  std::vector<ForcingPanel> panels_;  ///< of the last step; empty until something needs them
  std::optional<StepCurves> curves_;
  bool enclosed_;
  bool can_enclose_ = true;  ///< until that has failed once
  bool sampled_ = false;
  double shortfall_ = 0;
};

}  // namespace gaussgap
