#pragma once

#include <functional>
#include <memory>

#include "fokker_planck/generator/patch.hpp"
#include "fokker_planck/solver.hpp"

namespace gaussgap::fokker_planck {

class WideStencil;

/// The jump rates between the cells of a patch. The rates of each line of cells lie together, so
/// that the kernel reads one stream.
class Rates {
 public:
  /// All rates zero.
  void reset(const Patch& patch) { reset(patch, 2 * patch.box().dimension + 1); }
  /// The same for a WideStencil, which gives the slots meanings of its own.
  void reset(const Patch& patch, Index slots) {
    patch_ = patch;
    slots_ = slots;
    values_.assign_zeros(patch.size() * slots_);
  }

  const Patch& patch() const { return patch_; }
  Index slots() const { return slots_; }
  std::span<double> all() { return {values_.data(), static_cast<std::size_t>(values_.size())}; }
  std::span<const double> all() const {
    return {values_.data(), static_cast<std::size_t>(values_.size())};
  }

  /// The slot of the rate into a cell from its neighbour below (side 0) or above (1).
  static Index inward(Index axis, int side) { return 1 + 2 * axis + side; }
  /// The slot of the sum of the rates out of a cell.
  static constexpr Index exit = 0;

  double& at(Index offset, Index slot) { return values_[place(offset, slot)]; }
  double at(Index offset, Index slot) const { return values_[place(offset, slot)]; }

 private:
  Index place(Index offset, Index slot) const {
    const Index lane = offset & (lanes - 1);
    return (offset - lane) * slots_ + slot * lanes + lane;
  }

  Patch patch_;
  Index slots_ = 0;
  AlignedArray values_;
};

/// Fills rates that are zero. Local to a rank, and may throw.
using RateSource = std::function<void(Rates&)>;

/// The master equation of a diffusion on a grid. It stores no rates, but computes those of any
/// patch on request.
class Generator {
 public:
  /// Outside `interior`, a face at which the dynamics is undefined is closed; inside, it is an
  /// InputError. `first_order` is as in SolverOptions. Collective.
  Generator(std::shared_ptr<const Dynamics> dynamics, Grid grid, const Box& interior,
            RateScheme scheme, const Communicator& ranks, bool first_order = false);

  const Dynamics& dynamics() const { return *dynamics_; }
  const Grid& grid() const { return grid_; }
  /// Whether the rates are in detailed balance with exp(-beta V). They are not if V takes
  /// different values at the two ends of a periodic axis, which tilts the circle, or if a wall
  /// absorbs.
  bool reversible() const {
    return dynamics_->potential() != nullptr && !tilted_ && !grid_.absorbs();
  }
  /// Null if mass jumps only between the nearest cells. Otherwise the rates have its slots.
  const WideStencil* wide() const { return wide_.get(); }
  /// Whether some rates are negative, so that masses can be too.
  bool is_signed() const;

  /// Adds the rates of all faces within the patch. Local to a rank.
  void fill(Rates& rates, double time) const;
  RateSource source(double time = 0) const {
    return [this, time](Rates& rates) { fill(rates, time); };
  }
  /// The rates among a field's local cells and the cells around them, unless it is wide.
  /// Collective.
  Rates local_rates(const Field& field, double time = 0) const;
  /// Throws InputError if a rate of these cells is undefined at time 0. Local to a rank.
  void verify(const Box& cells) const;

 private:
  class Chunk;

  void fill_axes(Rates& rates, double time) const;

  std::shared_ptr<const Dynamics> dynamics_;
  Grid grid_;
  Box interior_;
  RateScheme scheme_;
  std::optional<Matrix> diffusion_;
  std::shared_ptr<const WideStencil> wide_;
  bool tilted_ = false;
};

/// Throws InputError if the dynamics cannot be put on a grid with these rates.
void require_gridable(const Dynamics& dynamics, RateScheme scheme);

}  // namespace gaussgap::fokker_planck
