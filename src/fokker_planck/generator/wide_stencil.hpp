#pragma once

#include "fokker_planck/generator/rates.hpp"

namespace gaussgap::fokker_planck {

/// The fluxes of a diffusion that jumps to the nearest cells cannot follow to second order.
///
/// A full diffusion matrix is a sum of diffusions along directions of the grid, each of which takes
/// its share of the drift, with the usual rates. Along an axis without noise the drift is carried
/// by upwind differences of third order. Those have negative weights, as any of order above one
/// must. Everything here is local to a rank.
class WideStencil {
 public:
  /// A flux from each of some cells to the one at an offset from it. It is a sum over the cells at
  /// the multiples `terms` of the offset, whose coefficients lie in consecutive slots of Rates.
  struct Flux {
    enum class Kind {
      along_axis,  ///< as without a wide stencil
      fitted,      ///< a diffusion with its share of the drift
      carried      ///< the drift along an axis
    };

    Kind kind;
    Cell offset;
    Box cells;
    Index axis = 0;     ///< of all but a fitted flux
    double spread = 0;  ///< of a fitted flux: its diffusion, in squared offsets
    Vector push = {};   ///< and what takes the drift to its speed, in offsets
    Index first_slot = 0;

    Range terms() const { return kind == Kind::carried ? Range{-1, 3} : Range{0, 2}; }
  };

  /// The dynamics must outlive this. The others are as for a Generator.
  WideStencil(const Dynamics& dynamics, Grid grid, const Box& interior, RateScheme scheme);
  /// Whether a dynamics has a full diffusion matrix or, unless `first_order` will do, an axis
  /// without noise.
  static bool needed(const Dynamics& dynamics, bool first_order);

  const std::vector<Flux>& fluxes() const { return fluxes_; }
  /// The slot of the rate at which fitted fluxes take a cell's mass through absorbing walls.
  Index absorption_slot() const { return slots_ - 1; }
  Index slots() const { return slots_; }
  /// Whether the generator has negative entries off its diagonal.
  bool is_signed() const { return signed_; }
  /// The most cells along an axis between two that the generator links.
  Index longest_link() const;
  /// Whether fill() needs the rates along the axes.
  bool uses_axes() const { return !oblique_; }

  /// The cell so many offsets on, which may lie past the grid.
  static Cell along(Cell cell, const Flux& flux, Index multiple);
  bool on_grid(const Cell& cell) const { return within(Box::of(grid_), cell); }
  /// The cell beyond the nearest absorbing wall, if a fitted flux can reach that wall.
  std::optional<Cell> sink_of(const Cell& cell) const;

  /// `axes` holds the rates of the patch's cells and of those around them.
  void fill(Rates& rates, const Rates& axes, double time) const;

 private:
  class Drifts;

  void add_fitted(const Matrix& diffusion, const Matrix& to_slope, const Box& cells);
  void add_wall_layers(const Matrix& diffusion, const Matrix& to_slope);
  /// Whether a box holds a cell along each axis that is not periodic.
  bool within(const Box& box, const Cell& cell) const;
  /// The share of a jump after which it meets an absorbing wall, if that is the first wall.
  std::optional<double> absorbed_after(const Cell& cell, const Cell& to) const;
  void fill_fitted(const Flux& flux, const Drifts& drifts, Rates& rates) const;
  void fill_carried(const Flux& flux, const Drifts& drifts, Rates& rates) const;

  const Dynamics* dynamics_;
  Grid grid_;
  Box interior_;
  Box live_;  ///< all but the cells beyond absorbing walls
  RateScheme scheme_;
  bool oblique_ = false;
  bool signed_ = false;
  std::vector<Flux> fluxes_;
  Index reach_ = 2;
  Index slots_ = 0;
};

/// For each axis, whether the diffusion along it is zero everywhere.
std::vector<bool> noiseless_axes(const Dynamics& dynamics);

}  // namespace gaussgap::fokker_planck
