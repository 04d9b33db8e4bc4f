#pragma once

#include "fokker_planck/generator/window.hpp"
#include "fokker_planck/propagators/propagator.hpp"

namespace gaussgap::fokker_planck {

/// exp(t A) as a Poisson mixture of the powers of a stochastic matrix, which keeps masses
/// non-negative. It works on a window that follows the mass, so a step costs the largest exit rate
/// of a cell that holds any, not that of the grid. Every call is collective.
class Uniformization {
 public:
  /// A `fixed_box` keeps the window's arrays on the whole grid, for a source that caches rates.
  Uniformization(const Grid& grid, const Communicator& ranks, ErrorBudget budget, bool fixed_box);

  /// Must be called before the first step, and when the rates or the field change from outside.
  void restart(RateSource source);
  /// Advances masses of some `age` by at most `duration`, in no more than `most_jumps` expected
  /// jumps, and returns the time covered. The field is up to date only after flush().
  double step(Field& mass, double age, double duration, double most_jumps = 4096);
  void flush(Field& mass);
  /// Restores the same window, so that the same steps follow. The masses come first.
  void persist(State& state, Field& mass);

  /// The jumps and the cells computed in a unit of time, and the jumps made so far.
  double rate() const { return rate_; }
  double work_rate() const { return rate_ * work_; }
  double jumps() const { return jumps_; }

 private:
  Significance significance(double time) const;
  Outline outline(const Field& mass, double time) const;
  void cover(const Field& mass);
  void plan(Field& mass, double time);
  void widen(const Window::Leak& leak);
  bool could_shrink(Field& mass, double time);

  Window window_;
  ErrorBudget budget_;
  bool fixed_box_;
  double cells_;
  RateSource source_;

  bool planned_ = false;
  bool flushed_ = true;
  Outline live_;
  double rate_ = 0;
  double work_ = 0;
  double total_ = 1;
  double roughness_ = 64;   ///< as fold_tail() has it; no masses have more
  double slack_ = 2;        ///< of the outline around the cells that matter
  double headroom_ = 1.15;  ///< of the rate over theirs
  double step_jumps_ = 64;
  double jumps_ = 0;
  double jumps_at_widening_ = 0;
  double jumps_at_review_ = 0;
};

}  // namespace gaussgap::fokker_planck
