#pragma once

#include <vector>

#include "target/wells.hpp"

namespace gaussgap::well_search {

/// The distinct wells that descents have reached so far.
class WellList {
 public:
  /// The dynamics must outlive the list.
  WellList(const Dynamics& dynamics, double time) : dynamics_(dynamics), time_(time) {}

  /// Descends, and keeps the well reached if it is new. `cell` is as for stable_zero.
  void descend_from(const Vector& seed, const Vector& cell = {});
  void add(Well well);
  /// Whether a point with this value of V is as good as the bottom of a well in the list.
  bool has_bottom_at(const Vector& point, double value) const;

  const Dynamics& dynamics() const { return dynamics_; }
  double time() const { return time_; }
  const std::vector<Well>& wells() const { return wells_; }
  double lowest_value() const { return lowest_; }
  double highest_value() const { return highest_; }
  /// How many gradients the descents have taken.
  double evaluations() const { return evaluations_; }

 private:
  const Dynamics& dynamics_;
  double time_;
  std::vector<Well> wells_;
  double lowest_ = INFINITY;
  double highest_ = -INFINITY;
  double evaluations_ = 0;
};

/// Whether a point is within one width of a well's place.
bool within_width(const Well& well, const Vector& point);

}  // namespace gaussgap::well_search
