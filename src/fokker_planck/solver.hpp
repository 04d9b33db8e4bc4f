#pragma once

#include <cmath>
#include <functional>
#include <memory>

#include "base/errors.hpp"
#include "fokker_planck/start.hpp"
#include "grid/rows.hpp"
#include "target/dynamics.hpp"

namespace gaussgap::fokker_planck {

class Domain;
class Generator;

/// The rate from a cell to its neighbour is B(z) / (beta dx^2), with z = beta (V' - V).
enum class RateScheme {
  scharfetter_gummel,  ///< B(z) = z / (exp(z) - 1)
  midpoint             ///< B(z) = exp(-z / 2)
};

enum class PropagatorKind { automatic, uniformization, krylov, expokit, shift_invert };

/// Accuracy is judged from this share of the run on; earlier, a start may be too sharp for any
/// grid.
inline constexpr double judged_from = 1.0 / 128;

struct SolverOptions {
  RateScheme rates = RateScheme::scharfetter_gummel;
  PropagatorKind propagator = PropagatorKind::automatic;
  double tolerance = 1e-9;     ///< in L1, over [0, horizon]
  double horizon = 1;          ///< the last time that will be asked for
  double most_outside = 1e-6;  ///< the mass that may lie past the open walls; 1 allows any tail
  double memory_bytes = 4e9;   ///< on all ranks; implicit steps are taken only if they fit
  /// How far the second moment past the open walls may move the spread, as a share of it.
  double most_tail_error = HUGE_VAL;
  /// Keeps plain upwind rates along axes without noise, as work stored by earlier versions has
  /// them.
  bool first_order = false;
  /// If set, it sees the padded masses and the grid's cells among them after every step, and steps
  /// are too short for the flow to pass a place unseen. Collective.
  std::function<void(const Field&, const Box&)> observer = {};
};

/// More mass, or more of the variance, than is allowed lies outside an open box.
class Spill : public InputError {
 public:
  Spill(double when, const char* of_what, double share, double limit, Matrix by_wall)
      : InputError(
            "about {:.2g} of the exact flow's {} is outside the box at t = {:.6g}, and the "
            "limit is {:.2g}",
            share, of_what, when, limit),
        time(when),
        walls(std::move(by_wall)) {}

  double time;
  Matrix walls;  ///< what lies below and above the box, one row an axis
};

/// A Spill of the variance alone, as in a heavy tail.
class TailSpill : public Spill {
 public:
  using Spill::Spill;
};

/// The memory that a Solver takes on all ranks together, apart from optional implicit steps.
double solver_bytes(const Dynamics& dynamics, const Grid& grid, PropagatorKind propagator);

/// The Fokker-Planck equation as a master equation on a grid. Every call is collective.
class Solver {
 public:
  Solver(std::shared_ptr<const Dynamics> dynamics, const Grid& grid, const Start& start,
         const SolverOptions& options, const Communicator& ranks);
  Solver(Solver&&) noexcept;
  Solver& operator=(Solver&&) noexcept;
  ~Solver();

  /// Moves on to `time`, which is not before time(). Like the constructor, it may throw a Spill.
  void advance(double time);
  double time() const;
  /// The masses on the grid: never negative, and summing to 1. They are those of the survivors.
  const Field& mass() const;
  /// The logarithm of the share of the start that no wall has absorbed.
  double log_survival() const;
  /// Those of the survivors on the grid and its margins. The negative ripples of a signed stencil
  /// count too, since leaving them out would bias the moments.
  Moments whole_moments() const;
  void persist(State& state);

  // What follows is local, and speaks of the grid with its margins.

  /// The work so far, in nanoseconds of one typical core. It is a count, not a timing.
  double effort() const;
  const Domain& domain() const;
  const Generator& generator() const;
  const Field& padded_mass() const;
  /// The logarithms of exp(-beta V), normalised, if the rates are reversible; otherwise null.
  const Field* log_equilibrium() const;
  /// For each axis, the most mass that each layer has held. Empty if no axis is open.
  const std::vector<std::vector<double>>& visited() const;
  /// The most that the tails past the open walls have moved the spread, as a share of it.
  double tail_error() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace gaussgap::fokker_planck
