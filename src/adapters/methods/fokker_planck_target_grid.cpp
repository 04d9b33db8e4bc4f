// The part of GridTarget that searches for the target, and fits grids to it.

#include <algorithm>
#include <cmath>

#include "adapters/methods/fokker_planck_target.hpp"
#include "fokker_planck/analysis/steady_state.hpp"
#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/grid_choice/automatic_grid.hpp"

namespace gaussgap {

using fokker_planck::Extent;

const std::vector<Well>& GridTarget::wells() const {
  if (wells_) return *wells_;
  problem_.ranks.agree(
      [&] { wells_ = find_wells(*problem_.dynamics, {problem_.start->mean()}).found; });
  std::erase_if(*wells_, [&](const Well& well) {
    for (Index k = 0; k < keys_.grid.dimension(); ++k) {
      const Axis& axis = keys_.grid.axes[k];
      if (well.place[k] < axis.lower && !axis.open(0)) return true;
      if (well.place[k] > axis.upper && !axis.open(1)) return true;
    }
    return false;
  });
  return *wells_;
}

const fokker_planck::GibbsLaw& GridTarget::law() const {
  if (law_) return *law_;
  const std::vector<Well>& seeds = wells();
  const Dynamics& dynamics = *problem_.dynamics;
  problem_.ranks.agree([&] {
    law_ = fokker_planck::best_gibbs_law(*dynamics.potential(), dynamics.beta(), seeds, keys_.grid);
  });
  return *law_;
}

const fokker_planck::Attractors& GridTarget::attractors(const Grid& grid) const {
  if (attractors_) return *attractors_;
  const std::vector<Well>& known = wells();
  problem_.ranks.agree(
      [&] { attractors_ = fokker_planck::find_attractors(*problem_.dynamics, grid, known); });
  return *attractors_;
}

std::optional<Vector> GridTarget::place_outside(const Grid& grid) const {
  std::vector<Vector> points;
  for (const Well& well : wells()) points.push_back(well.place);
  if (problem_.dynamics->potential() == nullptr) {
    for (const Extent& cycle : attractors(grid).cycles) {
      points.insert(points.end(), {cycle.lower, cycle.upper});
    }
  }
  const auto found = std::ranges::find_if(points, [&](const Vector& point) {
    return !fokker_planck::within_open_walls(grid, point.transpose(), 0);
  });
  return found == points.end() ? std::nullopt : std::optional(*found);
}

fokker_planck::StationaryRequest GridTarget::request(const Grid& grid) const {
  return {
      problem_.dynamics,    grid,         !keys_.box_given,
      natural_walls_,       wells(),      attractors_ ? attractors_->cycles : std::vector<Extent>(),
      keys_.grid_tolerance, keys_.options};
}

std::optional<Grid> GridTarget::grid_for_gibbs(const Grid& grid) {
  const Dynamics& dynamics = *problem_.dynamics;
  Grid needed = grid;
  if (!keys_.box_given) {
    const std::optional<Extent> box = fokker_planck::gibbs_extent(
        *dynamics.potential(), dynamics.beta(), Extent::of(grid), problem_.ranks, wells());
    if (!box) return std::nullopt;
    needed = box->divided(grid.shape());
  }
  for (Axis& axis : needed.axes) axis.cells = keys_.box_given ? 1 : grid.dimension() > 2 ? 16 : 32;
  return fokker_planck::with_spacings(
      needed, fokker_planck::well_widths(fokker_planck::heavy_wells(wells()), grid.dimension()));
}

std::optional<Grid> GridTarget::grid_for_drift(const Grid& grid) {
  if (attractors(grid).escape) return std::nullopt;
  fokker_planck::StationaryRequest wanted = request(grid);
  wanted.free = wanted.free || place_outside(grid);
  try {
    try {
      steady_grid_ = fokker_planck::steady_grid(wanted, problem_.ranks);
    } catch (const InputError&) {
      // The dynamics is undefined somewhere beyond the flow's box, whose margins then decide.
      if (!std::exchange(wanted.free, false)) throw;
      steady_grid_ = fokker_planck::steady_grid(wanted, problem_.ranks);
    }
  } catch (const fokker_planck::NoSteadyState& error) {
    steady_grid_.why_missing = error.what();
  }
  why_missing_ = steady_grid_.why_missing;
  return steady_grid_.grid;
}

void GridTarget::find_spectrum(const Grid& holding) {
  // The eigensolver scales by the root of the steady state, which underflows soon after this.
  constexpr double highest_well = 900;
  spectrum_.emplace();
  for (const Well& well : wells()) {
    if (!(well.log_mass < wells().front().log_mass - highest_well)) continue;
    spectrum_->why_missing = fmt::format("the well near {} lies over {} kT above another",
                                         format_point(well.place), highest_well);
    return;
  }
  try {
    spectrum_ = fokker_planck::spectrum_limit(request(holding), keys_.eigenvalues, problem_.ranks);
  } catch (const fokker_planck::NoSteadyState& error) {
    spectrum_->why_missing = error.what();
  }
}

std::optional<Grid> GridTarget::merged(Grid grid, const Grid& needed, double growth) const {
  const double room =
      std::max(fokker_planck::cell_count(grid), fokker_planck::comfortable_cells(grid.dimension()));
  const auto* start = std::get_if<Gaussian>(&keys_.start);
  for (Index k = 0; k < grid.dimension(); ++k) {
    Axis& axis = grid.axes[k];
    const double lower = keys_.box_given ? axis.lower : std::min(axis.lower, needed.axes[k].lower);
    const double upper = keys_.box_given ? axis.upper : std::max(axis.upper, needed.axes[k].upper);
    if (keys_.cells_given) {
      if (!required() && upper - lower >= 1.5 * (axis.upper - axis.lower)) return std::nullopt;
      axis = {lower, upper, axis.cells, axis.boundary};
      continue;
    }
    double parts = std::max(axis.spacing() / needed.axes[k].spacing(), 1.0);
    // An odd number of parts keeps a start that is narrower than a cell on a centre.
    if (start != nullptr && std::sqrt(start->covariance()(k, k)) < axis.spacing() / parts) {
      parts = 2 * std::ceil((parts - 1) / 2) + 1;
    }
    const double spacing = axis.spacing() / parts;
    axis.lower -= spacing * std::ceil((axis.lower - lower) / spacing);
    axis.cells =
        static_cast<Index>(std::min(std::ceil((upper - axis.lower) / spacing - 1e-6), 1e15));
    if (!keys_.box_given) axis.upper = axis.lower + spacing * static_cast<double>(axis.cells);
  }
  return fokker_planck::cell_count(grid) <= growth * room ? std::optional(grid) : std::nullopt;
}

Grid GridTarget::fitted(const Grid& grid, const std::optional<Extent>& natural_walls) {
  natural_walls_ = natural_walls;
  const Dynamics& dynamics = *problem_.dynamics;
  if (grid_given() || dynamics.depends_on_time() || grid.absorbs()) return grid;
  if (dynamics.potential() == nullptr && !required()) return grid;
  const std::optional<Grid> needed =
      dynamics.potential() != nullptr ? grid_for_gibbs(grid) : grid_for_drift(grid);
  if (!needed) return grid;
  // A flow's time grows faster than its cells, but on a line both are small.
  const double growth = !required() ? 4 : grid.dimension() == 1 ? 100 : 25;
  const std::optional<Grid> holding = merged(grid, *needed, growth);
  if (!holding && required()) {
    why_missing_ = "a grid for both the flow and the steady state takes too many cells";
  }
  if (keys_.eigenvalues == 0) return holding.value_or(grid);

  find_spectrum(keys_.box_given ? grid : *needed);
  std::optional<Grid> showing;
  if (holding && spectrum_->grid) showing = merged(*holding, *spectrum_->grid, growth / 5);
  shows_modes_ = showing.has_value();
  return showing.value_or(holding.value_or(grid));
}

}  // namespace gaussgap
