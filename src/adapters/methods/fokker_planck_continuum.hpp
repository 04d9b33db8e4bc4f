#pragma once

#include "adapters/methods/fokker_planck_target.hpp"
#include "fokker_planck/continuum/continuum_moments.hpp"

namespace gaussgap {

/// What [fokker_planck] says of the flow itself, with the grid's error removed. Every call is
/// collective.
class ContinuumSeries {
 public:
  /// At time 0. The first three must outlive this.
  ContinuumSeries(const FokkerPlanckCase& keys, const Problem& problem,
                  const fokker_planck::Solver& flow, Group output);
  // The moments refer to the ladder.
  ContinuumSeries(ContinuumSeries&&) = delete;

  /// The notches of the other grids that the moments on `grid` usually take. Local.
  static std::vector<int> notches(const FokkerPlanckCase& keys, const Problem& problem,
                                  const Grid& grid);

  /// For cells that miss a feature: lets the series wait for the flow to come to rest, if nothing
  /// but the cells could hold it back, and returns whether they do.
  bool await_rest(const fokker_planck::SubcellFeatures& features, const GridTarget& target);
  /// `why_unresolved` is empty, or says why the coarser grids are of no use.
  void begin(const fokker_planck::SubcellFeatures& features, const std::string& why_unresolved);

  fokker_planck::GridLadder& ladder() { return ladder_; }
  /// At time 0. Writes the mean exit time of the flow's own grid, and its limit.
  void write_exit_time() const;
  /// Appends a row to each series.
  void record();
  std::string describe_survival();
  void persist(State& state);

 private:
  /// Those that the flow's own grid takes: the usual ones, unless chosen cells need finer ones.
  std::vector<int> chosen_notches(std::vector<int> usual) const;
  /// Brings the grids to the flow's time, and returns whether the series has a value there.
  bool catch_up();
  void leave_out(const std::string& reason) const;

  const FokkerPlanckCase& keys_;
  const Problem& problem_;
  const fokker_planck::Solver& flow_;
  Group output_;
  fokker_planck::GridLadder ladder_;
  std::optional<fokker_planck::ContinuumMoments> moments_;
};

}  // namespace gaussgap
