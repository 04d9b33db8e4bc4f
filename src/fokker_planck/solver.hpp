#pragma once

#include <memory>

#include "fokker_planck/start.hpp"
#include "grid/field.hpp"
#include "target/dynamics.hpp"

namespace gaussgap::fokker_planck {

/// The rate from a cell to its neighbour is B(z) / (beta dx^2), with z = beta (V' - V).
enum class RateScheme {
  scharfetter_gummel,  ///< B(z) = z / (exp(z) - 1)
  midpoint             ///< B(z) = exp(-z / 2)
};

enum class Propagator { automatic, uniformization, krylov, expokit, shift_invert };

struct SolverOptions {
  RateScheme rates = RateScheme::scharfetter_gummel;
  Propagator propagator = Propagator::automatic;
  double tolerance = 1e-9;  ///< in L1, over [0, horizon]
  double horizon = 1;       ///< the last time that will be asked for
};

/// The Fokker-Planck equation as a master equation on a grid. Every call is collective.
class Solver {
 public:
  Solver(std::shared_ptr<const Dynamics> dynamics, const Grid& grid, const Start& start,
         const SolverOptions& options, const Communicator& ranks);
  Solver(Solver&&) noexcept;
  Solver& operator=(Solver&&) noexcept;
  ~Solver();

  /// Moves on to `time`, which is not before time().
  void advance(double time);
  double time() const;
  /// The masses on the grid: never negative, and summing to 1.
  const Field& mass() const;
  void persist(State& state);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace gaussgap::fokker_planck
