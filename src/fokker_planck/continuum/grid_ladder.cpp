#include "fokker_planck/continuum/grid_ladder.hpp"

#include <algorithm>
#include <cmath>

#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/faces.hpp"
#include "fokker_planck/generator/natural_walls.hpp"
#include "grid/coarsen.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// Moving the masses costs more accuracy than it gains, unless the cells will at some time be
/// longer than this share of the density's width.
constexpr double unresolved_coarseness = 0.65;
/// The move is made early, at this share, while the coarser grids still have a shape.
constexpr double zooming_coarseness = 0.4;
/// A new box is worth its cost if it is at most this share of the old along such an axis.
constexpr double zooming_share = 0.7;
/// The mass that a new box leaves out at each wall, and that may later pass its walls.
constexpr double zooming_tail = 1e-10;
constexpr double most_outside_zoom = 1e-5;
/// Each rank holds a whole grid while the masses move to a new box.
constexpr Index most_zooming_cells = Index{1} << 21;

Landmarks landmarks_of(const Solver& flow, const Start& start) {
  const Grid& grid = flow.domain().grid();
  const Vector mean = moments(flow.mass()).mean;
  const Vector reach = Extent::of(grid).width() / 2;
  Landmarks landmarks{natural_walls(flow.generator().dynamics(), {mean - reach, mean + reach}), {}};
  const auto* law = std::get_if<Gaussian>(&start);
  const auto* point = std::get_if<PointStart>(&start);
  for (Index k = 0; k < grid.dimension(); ++k) {
    std::optional<double>& place = landmarks.start.emplace_back();
    if (point != nullptr) place = point->position[k];
    if (law != nullptr && std::sqrt(law->covariance()(k, k)) < grid.axes[k].spacing()) {
      place = law->mean()[k];
    }
  }
  return landmarks;
}

/// One row an axis: its ends and its cells.
Matrix layout_of(const Grid& grid) {
  Matrix layout(grid.dimension(), 3);
  for (Index k = 0; k < grid.dimension(); ++k) {
    const Axis& axis = grid.axes[k];
    layout.row(k) << axis.lower, axis.upper, static_cast<double>(axis.cells);
  }
  return layout;
}

}  // namespace

GridLadder::GridLadder(const Solver& flow, std::shared_ptr<const Dynamics> dynamics,
                       const Start& start, SolverOptions options, bool may_zoom)
    : flow_(flow),
      dynamics_(std::move(dynamics)),
      start_(start),
      options_(std::move(options)),
      may_zoom_(may_zoom && flow.domain().grid().open() && !dynamics_->depends_on_time() &&
                flow.domain().grid().size() <= most_zooming_cells),
      landmarks_(landmarks_of(flow, start)) {}

Solver GridLadder::make_solver(const Grid& grid, const Start& start,
                               std::optional<double> ratio) const {
  SolverOptions options = options_;
  options.horizon -= origin_;
  options.most_outside = ratio ? 1 : most_outside_zoom;
  options.most_tail_error = HUGE_VAL;
  // The flow's own factors come first.
  options.memory_bytes /= 4 * std::pow(std::max(ratio.value_or(1), 1.0), 2);
  return {dynamics_, grid, start, options, flow_.domain().ranks()};
}

void GridLadder::include(int notches) {
  if (rungs_.contains({notches, false})) return;
  const CoarserGrid cells = coarser_grid(flow_.domain().grid(), notch_ratio(notches), landmarks_);
  rungs_.emplace(std::pair{notches, false},
                 Rung{cells, make_solver(cells.grid, start_, cells.ratio)});
}

void GridLadder::include(const LadderPlan& plan) {
  for (std::size_t level = 0; level < plan.notches.size(); ++level) {
    const int notches = plan.notches[level];
    if (!plan.apart) {
      if (notches != 0) include(notches);
      continue;
    }
    CoarserGrid cells = plan.grids[level];
    if (plan.blur) cells.grid = plan.blur->holding(cells.grid);
    const Start start = plan.blur ? plan.blur->on(cells.grid) : start_;
    rungs_.emplace(std::pair{notches, true},
                   Rung{cells, make_solver(cells.grid, start, cells.ratio)});
  }
}

LadderPlan GridLadder::plan(std::vector<int> notches) const {
  return {*dynamics_, start_, flow_.domain().grid(), landmarks_, std::move(notches)};
}

double GridLadder::effort() const {
  double sum = 0;
  for (const auto& [place, rung] : rungs_) sum += rung.solver.effort();
  return sum;
}

void GridLadder::advance(double time) {
  // Looks that are evenly spaced in the logarithm of time cost little, however long the run.
  constexpr double between_looks = 1.3;
  if (may_zoom_ && time_ > between_looks * last_look_) attempt(&GridLadder::look_for_closer_grid);
  time_ = time;
}

void GridLadder::catch_up() { attempt(&GridLadder::advance_grids); }

void GridLadder::advance_grids() {
  if (zoomed_) zoomed_->advance(time_ - origin_);
  for (auto& [place, rung] : rungs_) rung.solver.advance(time_ - origin_);
}

void GridLadder::look_for_closer_grid() {
  last_look_ = time_;
  if (zoomed_) zoomed_->advance(time_ - origin_);
  if (const std::optional<Grid> grid = closer_grid()) {
    advance_grids();
    zoom(*grid);
  } else if (target_ && zoomed_ && time_ < rest_time_) {
    look_for_rest();
  }
}

void GridLadder::attempt(void (GridLadder::*work)()) {
  if (rungs_.empty()) return;
  try {
    (this->*work)();
  } catch (const ComputeError& error) {
    why_failed_ = error.what();
  } catch (const InputError& error) {
    why_failed_ = error.what();
  }
  failed_ = !why_failed_.empty();
  if (!failed_) return;
  rungs_.clear();
  zoomed_.reset();
}

std::optional<Grid> GridLadder::closer_grid() {
  const Field& mass = finest().mass();
  const Vector found = coarseness(mass);
  if (found.maxCoeff() < zooming_coarseness) return std::nullopt;
  Grid grid = mass.grid();
  Extent needed = extent_of_marginals(grid, marginals(mass), zooming_tail);
  const Extent box = Extent::of(grid);
  const auto worthwhile = [&] {
    return (found.array() >= zooming_coarseness &&
            needed.width().array() <= zooming_share * box.width().array())
        .any();
  };
  if (!worthwhile()) return std::nullopt;

  // A coarse run shows where the flow will go.
  constexpr double scouting_ratio = 2;
  Solver scout = make_solver(coarser_grid(grid, scouting_ratio, landmarks_).grid,
                             start_from(finest().mass()), scouting_ratio);
  double coarsest = found.maxCoeff();
  for (int halvings = 6; halvings >= 0; --halvings) {
    scout.advance(std::ldexp(options_.horizon - time_, -halvings));
    needed.include(extent_of_marginals(scout.domain().padded(), scout.visited(), zooming_tail));
    if (!worthwhile()) return std::nullopt;
    coarsest = std::max(coarsest, coarseness(scout.mass()).maxCoeff() / scouting_ratio);
  }
  may_zoom_ = target_ || coarsest >= unresolved_coarseness;
  if (!may_zoom_) return std::nullopt;
  for (Index k = 0; k < grid.dimension(); ++k) {
    Axis& axis = grid.axes[k];
    const double spare = axis.spacing();
    axis.lower = std::max(axis.lower, needed.lower[k] - spare);
    axis.upper = std::min(axis.upper, needed.upper[k] + spare);
  }
  return confined(grid, landmarks_.natural_walls);
}

void GridLadder::zoom(const Grid& grid) {
  const Vector width = Extent::of(finest().domain().grid()).width();
  moment_cut_off_ += 2 * static_cast<double>(width.size()) * zooming_tail * width.squaredNorm();
  origin_ = time_;
  zoomed_ = make_solver(grid, start_from(finest().mass()), std::nullopt);
  // Each grid goes on from its own masses, so that their differences still show the earlier error.
  for (auto& [place, rung] : rungs_) {
    rung.cells = coarser_grid(grid, rung.cells.ratio, landmarks_);
    rung.solver = make_solver(rung.cells.grid, start_from(rung.solver.mass()), rung.cells.ratio);
  }
}

void GridLadder::look_for_rest() {
  constexpr double resting_distance = 1e-7;
  const Field* logarithms = zoomed_->log_equilibrium();
  if (logarithms == nullptr) return;
  Field equilibrium = *logarithms;
  vector_math::exp(equilibrium.values());
  if (l1_distance(zoomed_->padded_mass(), equilibrium) > resting_distance) return;
  // The target's moments were found without this grid, so they show what its cells miss.
  constexpr double safety = 2;
  error_at_rest_ = safety * bures_distance(moments(equilibrium), *target_) /
                   std::sqrt(target_->covariance.trace());
  rest_time_ = time_;
}

std::optional<double> GridLadder::error_at_rest() const {
  // Long cells hold a flow back in a narrow valley, and hardly hasten it where nothing bars the
  // way.
  constexpr double most_haste = 2;
  if (!target_ || failed_ || time_ < most_haste * rest_time_) return std::nullopt;
  return lasting_error_ + error_at_rest_;
}

void GridLadder::keep_solver(State state, Solver& solver, std::optional<double> ratio) const {
  Grid grid = solver.domain().grid();
  Matrix layout = layout_of(grid);
  state.keep("layout", layout);
  if (state.restoring() && (origin_ > 0 || layout != layout_of(grid))) {
    for (Index k = 0; k < grid.dimension(); ++k) {
      grid.axes[k].lower = layout(k, 0);
      grid.axes[k].upper = layout(k, 1);
      grid.axes[k].cells = static_cast<Index>(layout(k, 2));
    }
    solver = make_solver(grid, PointStart{(layout.col(0) + layout.col(1)) / 2}, ratio);
  }
  state.keep("solver", solver);
}

void GridLadder::persist(State& state) {
  state.keep("failed", failed_);
  if (failed_) rungs_.clear();
  if (rungs_.empty()) return;
  state.keep("may_zoom", may_zoom_);
  state.keep("time", time_);
  state.keep("origin", origin_);
  state.keep("last_look", last_look_);
  state.keep("moment_cut_off", moment_cut_off_);
  state.keep("rest_time", rest_time_);
  state.keep("error_at_rest", error_at_rest_);
  if (origin_ > 0) {
    if (!zoomed_) zoomed_ = make_solver(flow_.domain().grid(), start_, std::nullopt);
    keep_solver(state.within("zoomed"), *zoomed_, std::nullopt);
  }
  for (auto& [place, rung] : rungs_) {
    State own = state.within(fmt::format("{}{}", place.second ? "apart" : "notch", place.first));
    own.keep("ratio", rung.cells.ratio);
    own.keep("mismatch", rung.cells.mismatch);
    keep_solver(own, rung.solver, rung.cells.ratio);
    rung.cells.grid = rung.solver.domain().grid();
  }
}

void GridLadder::restore_alone(int notches, State& state) {
  const double ratio = notch_ratio(notches);
  const Grid grid = coarsened(flow_.domain().grid(), ratio);
  Rung& rung = rungs_.at({notches, false});
  rung.cells = {grid, ratio};
  rung.solver = make_solver(grid, start_, ratio);
  rung.solver.persist(state);
  time_ = rung.solver.time();
  may_zoom_ = false;
}

}  // namespace gaussgap::fokker_planck
