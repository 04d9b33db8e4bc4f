#pragma once

#include <deque>
#include <optional>

#include "base/errors.hpp"
#include "fokker_planck/resolvent/aggregation.hpp"
#include "fokker_planck/resolvent/elimination.hpp"
#include "grid/field.hpp"

namespace gaussgap::fokker_planck {

/// Iterations cannot solve for a resolvent.
class NoConvergence : public ComputeError {
 public:
  using ComputeError::ComputeError;
};

/// Gauss-Seidel sweeps, back and forth, from masses p towards shift (shift I - A)^-1 p. They
/// subtract nothing, and so mend small masses from their neighbours. Collective.
void relax(const Links& links, double shift, int sweeps, Field& masses);

/// Sets the smoothers of a PCMG, unless PETSc's options name others. PETSc's own choice, by
/// Chebyshev's polynomials, diverges where the drift outweighs the diffusion. Collective.
void smooth_by_gauss_seidel(PC multigrid);

/// The levels of a PCMG for shift I - A. Each is a Markov chain of aggregates of the states of the
/// one above, so that it conserves mass and keeps the slow rates, and the coarsest is eliminated.
class Multigrid {
 public:
  /// Sets up a preconditioner, which this must outlive, for vectors of masses divided by `scales`.
  /// `matrix` is the links' shifted_matrix() for those. Collective.
  Multigrid(const Links& links, double shift, const Field& typical, std::span<const double> scales,
            Mat matrix, PC preconditioner);
  Multigrid(const Multigrid&) = delete;
  Multigrid& operator=(const Multigrid&) = delete;

 private:
  std::deque<Aggregation> levels_;  ///< from the finest down
  std::optional<Elimination> coarsest_;
};

}  // namespace gaussgap::fokker_planck
