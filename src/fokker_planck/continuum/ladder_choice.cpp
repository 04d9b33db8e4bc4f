#include "fokker_planck/continuum/ladder_choice.hpp"

#include <algorithm>
#include <cmath>

#include "fokker_planck/continuum/continuum_moments.hpp"
#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/rates.hpp"
#include "fokker_planck/grid_choice/automatic_grid.hpp"
#include "grid/coarsen.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// In 1 to 4 dimensions: the error that is aimed for at the default tolerance, as a share of each
/// entry's scale, and the most work that it is worth, in the units of Solver::effort.
constexpr std::array<double, max_grid_dimension> continuum_aims{1e-4, 1e-4, 1e-4, 1e-3};
constexpr std::array<double, max_grid_dimension> most_ladder_effort{1e8, 1e9, 2e10, 5e10};
/// The finest grid has at most so many times the comfortable cells.
constexpr double most_ladder_cells = 8;
/// The error is seldom above the fit's last correction, and falls by 4 or more with each notch once
/// the drift is weak across a cell. Both get some room.
constexpr double correction_safety = 2;
constexpr double fall_by_notch = 3;
/// A trial is trusted for grids that are so many notches finer.
constexpr int furthest_forecast = 3;
/// Grids in steps of two notches err as close ones do that begin so many notches coarser.
constexpr double wide_steps_loss = 1.5;

struct LadderTrial {
  double correction;  ///< the largest over the judged times
  double effort;
  bool extrapolates;
};

/// Nothing if it fails.
std::optional<LadderTrial> try_ladder(const Solver& flow,
                                      const std::shared_ptr<const Dynamics>& dynamics,
                                      const Start& start, const SolverOptions& options,
                                      int finest) {
  GridLadder ladder(flow, dynamics, start, options, /*may_zoom=*/false);
  std::optional<ContinuumMoments> moments;
  try {
    moments.emplace(ladder, ladder.plan(close_notches(finest)), start, SubcellFeatures(),
                    options.tolerance);
  } catch (const InputError&) {
    return std::nullopt;
  }
  std::vector<ContinuumMoments::Correction> corrections;
  for (const double share : {judged_from, 1. / 32, 1. / 8, 1. / 4, 1. / 2, 3. / 4, 1.}) {
    ladder.advance(share * options.horizon);
    ladder.catch_up();
    if (ladder.failed()) return std::nullopt;
    corrections.push_back(moments->last_correction());
  }
  // As for the grid's own tolerance, the spread is the present one, or the final one if larger.
  double largest = 0;
  for (const auto& [share, spread] : corrections) {
    largest = std::max(largest, share * std::min(spread / corrections.back().spread, 1.0));
  }
  return LadderTrial{largest, ladder.effort(), moments->extrapolates()};
}

/// The coarsest trial that is worth making.
int first_trial(const Grid& grid) {
  constexpr int coarsest = 9;
  constexpr double fewest_cells = 6;
  const auto dimension = static_cast<double>(grid.dimension());
  const double typical = std::pow(cell_count(grid), 1 / dimension);
  const auto fewest = static_cast<double>(std::ranges::min(grid.shape()));
  const auto useful = static_cast<double>(coarsest_cells(grid.dimension()));
  int notch = coarsest;
  while (notch > 2 && typical < useful * notch_ratio(notch + 3)) --notch;
  while (notch > 1 && fewest < fewest_cells * notch_ratio(notch + 3)) --notch;
  return notch;
}

/// The finest notch whose grids are affordable, given a trial's effort; 1 if not even notch 0 is.
int finest_affordable(const Solver& flow, const SolverOptions& options, int tried, double effort) {
  const Grid& grid = flow.domain().grid();
  const Index dimension = grid.dimension();
  const auto affordable = [&](int notch) {
    const Grid finest = coarsened(grid, notch_ratio(notch));
    const double growth = std::pow(notch_ratio(tried - notch), dimension + 2);
    // With the coarser grids and the flow, and as much again for everything else.
    const double bytes = 6 * solver_bytes(flow.generator().dynamics(), finest, options.propagator);
    return effort * growth <= most_ladder_effort[dimension - 1] && bytes <= options.memory_bytes &&
           (notch == 0 || cell_count(finest) <= most_ladder_cells * comfortable_cells(dimension));
  };
  int notch = 1;
  while (affordable(notch - 1)) --notch;
  return notch;
}

}  // namespace

std::vector<int> close_notches(int finest) { return {finest, finest + 1, finest + 2, finest + 3}; }

std::optional<int> needed_notch(const Solver& flow, const std::shared_ptr<const Dynamics>& dynamics,
                                const Start& start, const SolverOptions& options,
                                const std::vector<int>& usual, double grid_tolerance) {
  // The fit through close grids multiplies the errors of the steps in time about so much.
  constexpr double noise_gain = 300;
  const Grid& grid = flow.domain().grid();
  const double aim =
      std::max(continuum_aims[grid.dimension() - 1] *
                   std::pow(grid_tolerance / default_grid_tolerance(grid.dimension()), 2),
               noise_gain * options.tolerance);
  if (dynamics->regularity().kinks) return std::nullopt;
  const bool wide = usual != close_notches(0);
  for (int tried = first_trial(grid);;) {
    const std::optional<LadderTrial> trial = try_ladder(flow, dynamics, start, options, tried);
    if (!trial) return std::nullopt;
    const double shortfall =
        std::log(correction_safety * trial->correction / aim) / std::log(fall_by_notch);
    const double trusted = std::min<double>(tried - wide_steps_loss, furthest_forecast);
    if (wide && tried + 3 >= usual.back() && shortfall <= trusted) return std::nullopt;
    const int affordable = finest_affordable(flow, options, tried, trial->effort);
    if (affordable > 0 || std::isnan(shortfall)) return std::nullopt;
    const auto needed =
        static_cast<int>(std::clamp(std::floor(tried - shortfall), 1. * affordable, 0.));
    if (tried - needed <= furthest_forecast || tried == 1) {
      if (!trial->extrapolates) return std::nullopt;
      return wide || needed < 0 ? std::optional(needed) : std::nullopt;
    }
    tried = std::max({tried - 2, needed + furthest_forecast, 1});
  }
}

}  // namespace gaussgap::fokker_planck
