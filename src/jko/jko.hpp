#pragma once

#include <span>
#include <vector>

#include "base/state.hpp"
#include "grid/log_blur.hpp"

namespace gaussgap::fokker_planck {

struct JkoOptions {
  double step = 0.1;
  double beta = 1;
  /// Of each step's optimality conditions, in L1, relative to the mass that the step moves.
  double tolerance = 1e-6;
  Index most_iterations = 50000;  ///< in one step
};

/// The JKO scheme on a whole grid, on one rank: each step goes from mu to the minimiser of
///
///     W2(rho, mu)^2 / (2 step) + KL(rho | target) / beta.
///
/// The exact distance between cell centres would hold still any mass that should move less than
/// half a cell. So W2 is that between the smooth densities, taken as the Sinkhorn divergence with a
/// blur of about one cell, which is off by the fourth power of the blur.
class JkoScheme {
 public:
  /// `log_target` is -beta V at the cell centres, and may be minus infinity.
  JkoScheme(const Grid& grid, std::vector<double> log_target, std::span<const double> start,
            const JkoOptions& options);

  /// Returns the number of iterations. Throws ComputeError if they do not converge.
  Index step();
  /// Positive, or zero by underflow, and summing to 1.
  const std::vector<double>& masses() const { return masses_; }
  void persist(State& state);

 private:
  /// One sweep over the three scalings; returns how far they were from optimal.
  double sweep(std::span<const double> old_masses, std::span<const double> old_logs, double excess);

  JkoOptions options_;
  std::vector<double> log_target_;
  double temperature_;  ///< the variance of the blur
  LogBlur blur_;
  double overrelaxation_;

  std::vector<double> masses_;
  std::vector<double> logs_;
  // The plan from old to new is exp(arrival + departure) times the blur's kernel, and that from the
  // new masses to themselves has the scaling `self` on both sides.
  std::vector<double> arrival_;
  std::vector<double> departure_;
  std::vector<double> self_;
  // Their backward differences over the last steps, which predict the next.
  std::vector<double> arrival_trend_;
  std::vector<double> self_trend_;
  std::vector<double> blurred_;
};

}  // namespace gaussgap::fokker_planck
