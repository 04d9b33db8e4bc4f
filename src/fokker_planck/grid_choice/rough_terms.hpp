#pragma once

#include "fokker_planck/grid_choice/presence.hpp"
#include "target/dynamics.hpp"

namespace gaussgap::fokker_planck {

/// A part of a potential, a drift, a diffusion or a start that is no polynomial of low degree, and
/// so could hide something between two cell centres.
struct RoughTerm {
  /// How a bump or a dip that the cells miss acts on the flow.
  enum class Action {
    energy,  ///< as a barrier or a well, exponentially in its height
    weight,  ///< a dip gathers mass as a well does, but a bump bars nothing
    force    ///< in proportion to its height
  };

  /// Its value, and then its first three derivatives in each of `variables`.
  Formula formula;
  /// Those that it uses: the axes rising, and then perhaps time, which is numbered after them all.
  std::vector<int> variables;
  const char* whose;  ///< such as "the potential"
  Action action;
  /// What a unit of it is worth, in kT or in shares of the spread, against diffusion and over the
  /// whole run. They differ only for a force.
  double unit;
  double unit_over_run;

  static Index derivative(Index position, Index order) { return 3 * position + order; }
};

/// The largest diagonal of D at a point, at the run's start, middle and end.
Vector typical_diffusion(const Dynamics& dynamics, const Vector& point, double horizon);

/// Whether rough_terms() finds any. `start` is the U of a start exp(-U), or null.
bool has_rough_terms(const Dynamics& dynamics, const Potential* start);
/// Summands that use the same variables make one term. `flow` gives the place and the scale.
std::vector<RoughTerm> rough_terms(const Dynamics& dynamics, const Potential* start,
                                   const Moments& flow, double horizon);

}  // namespace gaussgap::fokker_planck
