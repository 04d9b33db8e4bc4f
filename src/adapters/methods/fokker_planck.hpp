#pragma once

#include <optional>
#include <string>

#include "experiment/method.hpp"
#include "fokker_planck/analysis/functionals.hpp"
#include "fokker_planck/solver.hpp"

namespace gaussgap {

class GridTarget;
namespace fokker_planck {
class GridLadder;
}

/// What other adapters may ask of [fokker_planck].
class FokkerPlanckMethod : public Method {
 public:
  static constexpr std::string_view name = "fokker_planck";

  // These are valid from construction on, and local.

  /// The grid, if the case gives both its box and its cells. Otherwise start() chooses them.
  virtual std::optional<Grid> given_grid() const = 0;
  /// Whether every axis is open, so that the flow is the one on R^d.
  virtual bool open() const = 0;
  /// Whether the propagator keeps the tails well enough for divergences() after time 0.
  virtual bool keeps_tails() const = 0;
  /// Of its time stepping, in L1.
  virtual double tolerance() const = 0;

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
  /// The same flow on coarser grids. Others may add to them in their own start().
  virtual fokker_planck::GridLadder& ladder() = 0;
};

}  // namespace gaussgap
