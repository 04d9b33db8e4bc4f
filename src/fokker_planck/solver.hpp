#pragma once

#include <memory>

#include "fokker_planck/start.hpp"
#include "grid/field.hpp"
#include "parallel/errors.hpp"
#include "target/dynamics.hpp"

namespace gaussgap::fokker_planck {

class Domain;
class Generator;

/// The rate from a cell to its neighbour is B(z) / (beta dx^2), with z = beta (V' - V).
enum class RateScheme {
  scharfetter_gummel,  ///< B(z) = z / (exp(z) - 1)
  midpoint             ///< B(z) = exp(-z / 2)
};

enum class Propagator { automatic, uniformization, krylov, expokit, shift_invert };

struct SolverOptions {
  RateScheme rates = RateScheme::scharfetter_gummel;
  Propagator propagator = Propagator::automatic;
  double tolerance = 1e-9;     ///< in L1, over [0, horizon]
  double horizon = 1;          ///< the last time that will be asked for
  double most_outside = 1e-6;  ///< the mass that may lie past the open walls
  double memory_bytes = 4e9;   ///< on all ranks; implicit steps are taken only if they fit
};

/// More mass than is allowed lies outside an open box.
class Spill : public InputError {
 public:
  Spill(double when, double mass, Matrix by_wall)
      : InputError("about {:.2g} of the exact flow's mass is outside the box at t = {:.6g}", mass,
                   when),
        time(when),
        walls(std::move(by_wall)) {}

  double time;
  Matrix walls;  ///< the mass below and above the box, one row an axis
};

/// The memory that a Solver takes on all ranks together, apart from optional implicit steps.
double solver_bytes(const Dynamics& dynamics, const Grid& grid, Propagator propagator);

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
  /// The masses on the grid: never negative, and summing to 1.
  const Field& mass() const;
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

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace gaussgap::fokker_planck
