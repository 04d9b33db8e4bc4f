#pragma once

#include "fokker_planck/generator/window.hpp"
#include "fokker_planck/propagators/exponentials.hpp"

namespace gaussgap::fokker_planck {

/// exp(t A) as a Poisson mixture of the powers of a stochastic matrix, which keeps masses
/// non-negative. It works on a window that follows the mass, so a step costs the largest exit rate
/// of a cell that holds any, not that of the grid. Every call is collective.
class Uniformization final : public Exponentials {
 public:
  Uniformization(const Grid& grid, const Communicator& ranks, ErrorBudget budget, bool fixed_box);

  void restart(RateSource source) override;
  double step(Field& mass, double age, double duration, double most_jumps) override;
  void flush(Field& mass) override;
  void persist(State& state, Field& mass) override;

  double rate() const override { return rate_; }
  double work_rate() const override { return rate_ * work_; }
  double jumps() const override { return jumps_; }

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
