#pragma once

#include <map>
#include <string>
#include <utility>

#include "fokker_planck/continuum/ladder_plan.hpp"
#include "fokker_planck/solver.hpp"

namespace gaussgap::fokker_planck {

/// A flow repeated on coarser grids, from which its limit at spacing 0 is extrapolated.
///
/// If a flow contracts until its cells no longer resolve it, the ladder may zoom in: all its grids
/// move to a smaller box, with a finest one of their own. Calls that change it are collective.
class GridLadder {
 public:
  struct Rung {
    CoarserGrid cells;
    Solver solver;
  };

  /// `flow` is at time 0. It and `start` must outlive this.
  GridLadder(const Solver& flow, std::shared_ptr<const Dynamics> dynamics, const Start& start,
             SolverOptions options, bool may_zoom);

  /// Adds the grid that is so many notches coarser, at time 0, unless it is there. Throws
  /// InputError if the problem cannot be put on it.
  void include(int notches);
  /// The same for all the grids of a plan.
  void include(const LadderPlan& plan);
  LadderPlan plan(std::vector<int> notches) const;
  /// For a flow whose cells miss some feature, in a single well. Its grids then say nothing until
  /// they have zoomed in and long been at rest, in a law that is then checked against the
  /// `target`'s moments. `lasting_error`, a share of the spread, is added to what that shows.
  void await_rest(Moments target, double lasting_error) {
    target_ = std::move(target);
    lasting_error_ = lasting_error;
  }
  /// Drops every coarser grid.
  void clear() { rungs_.clear(); }
  /// Moves on to `time`, before the flow itself does. The grids follow only in catch_up(), since
  /// most times at which a run stops are not theirs, and short steps are dear.
  void advance(double time);
  /// Must precede any reading of the grids. In both, if a grid fails, all are dropped.
  void catch_up();
  void persist(State& state);
  /// Restores one grid from a checkpoint that holds its solver alone.
  void restore_alone(int notches, State& state);

  const Solver& finest() const { return zoomed_ ? *zoomed_ : flow_; }
  /// `apart` is as in LadderPlan.
  const Rung& rung(int notches, bool apart = false) const { return rungs_.at({notches, apart}); }
  /// Of all its rungs, as in Solver::effort.
  double effort() const;
  bool zoomed() const { return zoomed_.has_value(); }
  bool failed() const { return failed_; }
  /// Why it has failed, the first time that this is asked; otherwise empty.
  std::string take_failure() { return std::exchange(why_failed_, {}); }
  bool may_zoom() const { return may_zoom_; }
  /// Whether the grids cannot be trusted yet; see await_rest().
  bool waiting() const { return target_ && !error_at_rest(); }
  /// Once that wait is over: how far narrow features may move the moments, as a share of the
  /// spread. It takes the place of all errors that the flow has forgotten.
  std::optional<double> error_at_rest() const;
  const Landmarks& landmarks() const { return landmarks_; }
  /// The most second moment that zooming may have cut off.
  double moment_cut_off() const { return moment_cut_off_; }

 private:
  /// Without a ratio it is the finest grid of a smaller box, whose walls are watched.
  Solver make_solver(const Grid& grid, const Start& start, std::optional<double> ratio) const;
  /// The finest grid's cells on a box that holds the rest of the run, if that resolves it better.
  /// Gives up zooming if the present cells will do to the end.
  std::optional<Grid> closer_grid();
  void look_for_closer_grid();
  void advance_grids();
  /// Does some work on the grids, and drops them all if it fails.
  void attempt(void (GridLadder::*work)());
  void zoom(const Grid& grid);
  void look_for_rest();
  void keep_solver(State state, Solver& solver, std::optional<double> ratio) const;

  const Solver& flow_;
  std::shared_ptr<const Dynamics> dynamics_;
  const Start& start_;
  SolverOptions options_;
  bool may_zoom_;
  Landmarks landmarks_;
  std::map<std::pair<int, bool>, Rung> rungs_;  ///< by the arguments of rung()
  std::optional<Solver> zoomed_;
  double time_ = 0;
  double origin_ = 0;  ///< the time from which the solvers count theirs
  double last_look_ = 0;
  double moment_cut_off_ = 0;
  std::optional<Moments> target_;  ///< if it awaits rest
  double lasting_error_ = 0;
  double rest_time_ = HUGE_VAL;
  double error_at_rest_ = 0;
  bool failed_ = false;
  std::string why_failed_;
};

}  // namespace gaussgap::fokker_planck
