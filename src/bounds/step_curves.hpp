#pragma once

#include "bounds/forcing.hpp"
#include "expectations/enclosed/enclosed_field.hpp"

namespace gaussgap {

/// The values that carry the bounds from one time to the next; infinite where none applies.
struct BoundState {
  double gronwall = INFINITY;
  double profile = INFINITY;
  double stein = INFINITY;
  double second_moment = INFINITY;  ///< of the exact flow, about the centre
  double restarted = INFINITY;
  double statistical = INFINITY;  ///< restarted too, but trusting sampled expectations
  double entropy = INFINITY;      ///< KL from the Gaussian to the exact flow
};

/// The solutions of the bounds' equations over one step of a flow, with time counted from its
/// beginning. They grow a slab at a time, under a Forcing that holds throughout the slab.
class StepCurves {
 public:
  /// The step begins at the dynamics' time `begin`. `path` is the step, or empty if no forcing is
  /// enclosed along it. The hypotheses must outlive this.
  StepCurves(const BoundState& start, double begin, double length, GaussianPath path,
             const Hypotheses& hypotheses);

  /// A `statistical` forcing serves only the bound of that name.
  void extend(double to, const Forcing& forcing, bool statistical = false);
  /// Allows for a jump of the Gaussian by this distance. The entropy allows for none, so for it the
  /// jump is spread over the next `length` of time.
  void add(double distance, double length);
  /// Whether the entropy is still low enough to give a bound.
  bool has_entropy() const { return std::isfinite(entropy_.last()); }

  /// The least distance among those whose growth is still open to the forcing, or infinity.
  double least_distance(const Forcing& forcing) const;
  BoundState at(double elapsed) const;

 private:
  /// The Stein bound, or the profile bound where only that applies.
  const UpperCurve& best() const { return hypotheses_->stein() ? stein_ : profile_; }
  /// The moment bound.
  double ceiling(double elapsed) const;
  void extend_square(UpperCurve& square, double from, double to, const Forcing& forcing,
                     bool stein) const;
  void extend_restarted(UpperCurve& square, double to, const Forcing& forcing) const;

  const Hypotheses* hypotheses_;
  GaussianPath path_;
  std::vector<double> variance_;  ///< the trace of the path's covariance
  double length_;
  double now_ = 0;
  double joining_speed_ = 0;
  UpperCurve gronwall_, second_moment_, entropy_;
  UpperCurve profile_, stein_, restarted_, statistical_;  ///< of the squares
};

}  // namespace gaussgap
