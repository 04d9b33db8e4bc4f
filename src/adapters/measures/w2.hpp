#pragma once

#include "adapters/methods/fokker_planck.hpp"

namespace gaussgap::w2 {

/// What other adapters may ask of [w2].
class W2Method : public Method {
 public:
  static constexpr std::string_view name = "w2";
  /// The times of its measurements.
  virtual Cadence cadence() const = 0;
  /// Whether the case wants any exact transport problems solved.
  virtual bool has_grid_values() const = 0;
};

/// Refuses a grid that is too large for the exact solver, naming `table`.
void check_size(const Grid& grid, const Problem& problem, std::string_view table);
/// What the exact solver needs on all ranks together; 0 until the grid is known.
double solver_bytes(const FokkerPlanckMethod& flow, const Communicator& ranks);

}  // namespace gaussgap::w2
