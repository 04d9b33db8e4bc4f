#pragma once

#include "fokker_planck/continuum/grid_ladder.hpp"
#include "fokker_planck/grid_choice/subcell_features.hpp"
#include "numerics/solve/richardson.hpp"

namespace gaussgap::fokker_planck {

/// The moments of a flow with the grid's error removed. Every call is collective.
class ContinuumMoments {
 public:
  struct Number {
    double value = NAN;
    double error = NAN;
  };
  struct Estimate {
    Moments value;
    Moments error;
    Number survival = {};
  };
  /// What the coarsest grid adds to the fit: the largest share of an entry's scale.
  struct Correction {
    double share;
    double spread;  ///< of the flow
  };

  /// At time 0. Adds the plan's grids to the ladder, which must outlive this.
  /// `tolerance` is that of the steps in time.
  ContinuumMoments(GridLadder& ladder, const LadderPlan& plan, const Start& start,
                   const SubcellFeatures& features, double tolerance);

  /// At the ladder's time. It must have caught up, and must not have failed, nor be waiting.
  Estimate estimate();
  Correction last_correction() const;
  /// Whether the errors of the grids are regular enough to be removed.
  bool extrapolates() const { return series_ != ErrorSeries::erratic; }
  /// The limit of a positive number that each grid gives, to which the narrow features add
  /// `subcell_error` of itself.
  Number limit_of(const std::function<double(const Solver&)>& number, double subcell_error) const;
  void persist(State& state);

 private:
  /// The finest, and then the others.
  const Solver& solver(Index level) const;
  /// Null for the flow's own grid.
  const GridLadder::Rung* rung(Index level) const;
  double ratio_to_finest(Index level) const;

  /// Gives the levels their ratios, and the errors from those that their axes do not share.
  Limit extrapolated(std::vector<Approximation> levels, const Vector& scales,
                     ErrorSeries series) const;

  const GridLadder& ladder_;
  std::vector<int> notches_;
  bool apart_;
  double tolerance_;
  ErrorSeries series_;
  Vector subcell_errors_;  ///< of each level, as shares of the spread
  Matrix start_errors_;    ///< of each level's moments, one a column
  double tail_error_ = 0;  ///< the largest so far, as a share of the spread
};

}  // namespace gaussgap::fokker_planck
