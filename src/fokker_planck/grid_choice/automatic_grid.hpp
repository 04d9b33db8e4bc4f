#pragma once

#include "fokker_planck/analysis/gibbs.hpp"
#include "fokker_planck/grid_choice/subcell_features.hpp"
#include "fokker_planck/solver.hpp"

namespace gaussgap::fokker_planck {

/// The share of the grid's tolerance by which the tails past an open box may move the spread.
inline constexpr double most_tail_share = 1.0 / 4;

struct GridRequest {
  /// The box, or what it must hold at least if it is `free`, with each axis's boundary. The cells
  /// count only if `cells_given`.
  Grid grid;
  bool free = true;  ///< whether the open axes may be moved
  bool cells_given = false;
  /// Of the mean and covariance in W2, as a share of the density's spread.
  double tolerance = 1e-2;
  /// Lengths along each axis that the cells must resolve, and shorter ones that they should.
  Vector required_lengths;
  Vector desired_lengths;
  /// The cells up to which the grid aims far below the tolerance.
  double cheap_cells = 0;
};

struct GridChoice {
  Grid grid;
  /// The estimate of what GridRequest::tolerance limits, less the error of `features`; absent if
  /// the cells were given.
  std::optional<double> error;
  SubcellFeatures features = {};
  std::optional<Extent> walls = {};  ///< natural ones, which a chosen box must not cross
};

/// No grid within the limits of memory and size will do.
class NoGrid : public InputError {
 public:
  using InputError::InputError;
};

/// As a real, since a wished-for grid may be past any integer.
double cell_count(const Grid& grid);

/// The default of GridRequest::tolerance, and the cells that a grid may have without hesitation.
double default_grid_tolerance(Index dimension);
double comfortable_cells(Index dimension);

/// A box that holds a start. Collective.
Extent start_extent(const Start& start, const Communicator& ranks);

/// The narrow features that the flow meets on a grid that is given, found by one coarse run.
/// Collective.
SubcellFeatures scout_features(const std::shared_ptr<const Dynamics>& dynamics, const Start& start,
                               const Grid& grid, SolverOptions options, const Communicator& ranks);

/// Chooses the box, the cells or both by pilot runs on coarser grids. Collective.
GridChoice choose_grid(const std::shared_ptr<const Dynamics>& dynamics, const Start& start,
                       const GridRequest& request, SolverOptions options,
                       const Communicator& ranks);

}  // namespace gaussgap::fokker_planck
