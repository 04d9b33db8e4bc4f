#pragma once

#include <optional>
#include <string>

#include "fokker_planck/functionals.hpp"
#include "fokker_planck/solver.hpp"
#include "methods/method.hpp"

namespace gaussgap {

class GridTarget;

/// What other adapters may ask of [fokker_planck]: `context.find<FokkerPlanckMethod>()`.
class FokkerPlanckMethod : public Method {
 public:
  // These are valid from construction on, and local.

  /// The grid, if the case gives both its box and its cells. Otherwise start() chooses them.
  virtual std::optional<Grid> given_grid() const = 0;
  /// Whether every axis is open, so that the flow is the one on R^d.
  virtual bool open() const = 0;
  /// Whether the propagator keeps the tails well enough for divergences() after time 0.
  virtual bool tails_hold() const = 0;
  /// std::get_if<Gaussian> tells whether the start is a Gaussian.
  virtual const fokker_planck::Start& initial() const = 0;

  // These are valid after start(), and local.

  virtual const Grid& grid() const = 0;
  /// The masses at the current instant, divided as Field(grid(), ranks) is.
  virtual const Field& mass() const = 0;
  /// The logarithms of the target's masses, which sum to 1; null if the grid has no target.
  virtual const Field* log_target() const = 0;
  /// How far features narrower than a cell may move the flow, as a share of its spread. Comparing
  /// grids does not show this error.
  virtual double subcell_error() const = 0;
  /// A clause for the user, if this grid or one of twice its spacing misses so much that no error
  /// can be estimated from them; otherwise empty.
  virtual const std::string& why_unresolved() const = 0;
  virtual const GridTarget& target() const = 0;

  // These are collective, and computed on first use. The first two speak of the current instant,
  // so they belong in observe().

  virtual const Moments& moments() = 0;
  /// From the target, where there is one, and from the Gaussian flow, where it is enabled.
  virtual const fokker_planck::Divergences& divergences() = 0;
  /// The smallest eigenvalue of hess V over the cell centres; for a drift, of minus the symmetric
  /// part of its Jacobian at time 0. A sample, so no bound may use it.
  virtual double grid_alpha() = 0;
  /// A new solver of the same problem at time 0, on any grid. Its open walls are not watched.
  virtual fokker_planck::Solver companion(const Grid& grid) const = 0;
};

}  // namespace gaussgap
