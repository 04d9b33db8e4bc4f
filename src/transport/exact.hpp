#pragma once

#include <memory>
#include <span>
#include <vector>

#include "grid/grid.hpp"
#include "parallel/communicator.hpp"

/// The exact optimal transport between two arrays of masses on one grid, for the cost |x - y|^2
/// between cell centres (the shorter way round on a periodic axis).
namespace gaussgap::transport {

constexpr Index max_dimension = 4;
constexpr Index max_cells = Index{1} << 26;

struct EarlierPlan;

/// What one solve of a series leaves for the next, which is faster if its masses are similar.
using WarmStart = std::shared_ptr<const EarlierPlan>;

struct ExactOptions {
  bool plan = false;
  bool potentials = false;
  bool barycentric_map = false;
  /// The solve fails once a rank has made this many simplex pivots for each cell of the grid.
  double max_pivots_per_cell = 1e4;
  /// Three or more ranks divide even the last pivots of a grid with more cells than this, which
  /// saves memory and costs some time. They never do if one of the arrays is asked for.
  Index most_cells_on_one_rank = Index{1} << 19;
  /// If given, a solve on one rank may start from this, and replaces it. The distance is the same,
  /// but where several plans are optimal another may be found.
  WarmStart* warm_start = nullptr;
};

/// Mass moved between two cells, each named by its row-major index.
struct Shipment {
  Index source = 0;
  Index target = 0;
  double mass = 0;
};

struct ExactResult {
  double w2_squared = 0;
  /// The optimum for the unrounded masses and spacings is within this of w2_squared.
  double gap = 0;

  /// Sorted by source, then target; the masses sum to 1.
  std::vector<Shipment> plan;
  /// Kantorovich potentials on every cell, empty ones too: source_potential[i] +
  /// target_potential[j] <= |x_i - x_j|^2, with equality on the plan.
  std::vector<double> source_potential;
  std::vector<double> target_potential;
  /// cells x dimension: the mean destination of each cell's mass, not wrapped on a periodic axis.
  /// A cell without mass (less than about 1e-18) gets the destination that the potentials imply.
  std::vector<double> barycentric_map;
};

/// Solves on this rank alone. Each array is row-major and is normalised to sum to 1.
/// Throws InputError for negative, non-finite, all-zero or mismatched masses, and ComputeError if
/// the work cap is reached or the optimality certificate fails.
ExactResult solve_exact(const Grid& grid, std::span<const double> source,
                        std::span<const double> target, const ExactOptions& options = {});

/// Collective. Divides one problem among the ranks. Only the root's masses are read. Every rank
/// gets w2_squared and gap, which equal the serial ones; the arrays are on the root alone.
ExactResult solve_exact(const Communicator& ranks, const Grid& grid, std::span<const double> source,
                        std::span<const double> target, const ExactOptions& options = {});

/// The cells whose masses this rank gives to solve_divided().
Range own_cells(const Communicator& ranks, const Grid& grid);

/// Collective. The same, when each rank has the masses of its own_cells().
ExactResult solve_divided(const Communicator& ranks, const Grid& grid,
                          std::span<const double> source, std::span<const double> target,
                          const ExactOptions& options = {});

/// How many of `ranks` should share each problem, when `problems` of `cells` cells each are ready
/// to be solved at once. Between 1 and `ranks`.
int ranks_per_problem(Index cells, Index problems, int ranks);

}  // namespace gaussgap::transport
