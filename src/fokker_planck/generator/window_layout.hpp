#pragma once

#include <optional>

#include "fokker_planck/generator/outline.hpp"
#include "fokker_planck/generator/patch.hpp"
#include "grid/transfer.hpp"

namespace gaussgap::fokker_planck {

/// Gives each rank an equal share of the cells within an outline, wherever they are. A small box
/// uses fewer ranks, and a line uses one.
Partition divide_window(const Outline& outline, const Communicator& ranks);

/// Where a window's cells lie in each rank's arrays, and how they get there.
class WindowLayout {
 public:
  /// The `parts` fill `box`. Collective.
  WindowLayout(const Box& box, Partition parts, const Field& like);

  const Partition& parts() const { return parts_; }
  /// This rank's cells, which may be none.
  const Box& own() const { return parts_[rank_]; }
  /// Those, and a halo of `depth` layers of the cells around them.
  const Patch& patch() const { return patch_; }
  /// Whether any rank's patch has one.
  bool has_halo() const { return halo_.has_value(); }
  /// The number of products between two exchanges of the halo.
  Index depth() const { return depth_; }

  // All that follows is collective.

  /// Copy the window's cells between an array on the patch and a field divided as `like`.
  void load(const Field& field, double* array) const;
  void store(const double* array, Field& field) const;
  /// Brings an array's halo up to date.
  void exchange(double* array) const;

 private:
  Partition parts_;
  int rank_;
  Index depth_;
  Patch patch_;
  Transfer from_field_;
  std::optional<Transfer> halo_;
};

}  // namespace gaussgap::fokker_planck
