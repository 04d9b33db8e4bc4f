#pragma once

#include "experiment/method.hpp"
#include "fokker_planck/solver.hpp"
#include "variational/lambert_flow.hpp"

namespace gaussgap {

/// The keys of [fokker_planck], read and checked.
struct FokkerPlanckCase : GivenGrid {
  FokkerPlanckCase(const Table& table, const Problem& problem, const LambertOptions* gaussian_flow);
  static Keys declared();
  /// In a resumed run, an attribute that /fokker_planck had been given.
  template <class Type>
  std::optional<Type> stored(const std::string& name) const {
    return resumed->attribute<Type>("/fokker_planck", name);
  }

  const LambertOptions* gaussian_flow;  ///< null if it is disabled
  const Record* resumed = nullptr;      ///< as in Method::recall
  double grid_tolerance = 0;
  fokker_planck::SolverOptions options;
  const fokker_planck::Start& start;
  Cadence snapshots;
  bool continuum = true;
  bool exit_time = false;
  bool steady_state = false;
  bool currents = false;
  bool save_operator = false;
  Index eigenvalues = 0;
};

}  // namespace gaussgap
