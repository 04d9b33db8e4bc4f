#pragma once

#include <optional>
#include <string>

#include "fokker_planck/extent.hpp"
#include "fokker_planck/solver.hpp"
#include "target/wells.hpp"

// Boxes and cells that are chosen for the steady state and for the spectrum, and not for a flow.
namespace gaussgap::fokker_planck {

/// What the search for such a grid starts from.
struct StationaryRequest {
  std::shared_ptr<const Dynamics> dynamics;
  /// The boundaries, and a first guess of the box. Its cells are those of the flow.
  Grid grid;
  bool free = true;                     ///< whether the open walls may be moved
  std::optional<Extent> natural_walls;  ///< past which they may not
  /// What the cells must resolve, and a free box hold, however little mass ends there.
  std::vector<Well> wells;
  std::vector<Extent> cycles;
  /// Of the moments in W2 as a share of the spread, and of each rate as a share of itself.
  double tolerance = 0;
  SolverOptions options;
};

/// The grid on the same box, but with no spacing above `spacings`.
Grid with_spacings(Grid grid, const Vector& spacings);
/// The width of the narrowest well along each axis, with the other coordinates fixed.
Vector well_widths(const std::vector<Well>& wells, Index dimension);

struct SteadyGrid {
  /// A box that holds the steady state, with about the largest cells that give it.
  std::optional<Grid> grid;
  std::string why_missing;
  std::optional<Start> masses = {};  ///< as the search found them
};

/// For a drift, by solving on ever larger boxes and then ever finer cells. Collective.
SteadyGrid steady_grid(const StationaryRequest& request, const Communicator& ranks);

/// The slowest modes in the limit of small cells.
struct SpectrumLimit {
  /// They are NaN where they could not be found within the tolerance.
  Vector rates;
  Vector frequencies;
  Vector errors;      ///< of the rates: from the cells, and from walls that are free
  Vector box_errors;  ///< from the open walls alone
  /// The box that was used, with the largest cells that show the modes' shapes.
  std::optional<Grid> grid;
  std::string why_missing;
};

/// Extrapolates from ever finer cells. The request's box must hold the steady state. Collective.
SpectrumLimit spectrum_limit(const StationaryRequest& request, Index count,
                             const Communicator& ranks);

}  // namespace gaussgap::fokker_planck
