#pragma once

#include "fokker_planck/extent.hpp"
#include "grid/rows.hpp"

namespace gaussgap::fokker_planck {

/// Where a flow has been: the most mass that each bin of a coarse grid has held. Every rank holds
/// it alike.
class Presence {
 public:
  /// Empty, on a grid's box, with no more bins than it has cells.
  explicit Presence(const Grid& grid);
  /// Of masses that stay where they are. Collective.
  static Presence of(const Field& mass);

  /// Takes in the masses of one time. `interior` is the grid's cells among theirs. Collective.
  void visit(const Field& mass, const Box& interior);

  const Grid& bins() const { return bins_; }
  /// Of the bins' masses, normalised.
  Moments moments() const;
  /// The mass in a box, with each bin's spread evenly over it.
  double within(const Extent& box) const;

  /// Each bin given the most of its neighbours', since a coarse run leaves a bin empty where it
  /// happens to sample the top of a barrier.
  Presence dilated() const;
  /// Summed along the axes that are not in `kept`.
  Presence marginal(const std::vector<int>& kept) const;

 private:
  Grid bins_;
  std::vector<double> masses_;
};

/// The cells along each axis of the coarsest run that is worth making.
Index coarsest_cells(Index dimension);

}  // namespace gaussgap::fokker_planck
