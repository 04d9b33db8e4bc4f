#pragma once

#include "fokker_planck/grid_choice/rough_terms.hpp"

namespace gaussgap::fokker_planck {

/// A box, in space and then time, on which intervals show a term to be smooth at the box's own
/// scale, so that a few samples describe it.
struct SmoothPiece {
  Extent box;
  double copies = 1;  ///< how many it stands for, where there were too many to follow

  Vector centre() const { return (box.lower + box.upper) / 2; }
};

/// How much of a flow can be affected within a box.
class Exposure {
 public:
  /// `visits` is how many times over a bin's mass can be replaced during the run.
  Exposure(Presence presence, double horizon, double visits)
      : presence_(std::move(presence)), horizon_(horizon), visits_(visits) {}

  /// The bins' box, and the run's times.
  Extent whole() const;
  /// The length of a bin along an axis, or that of the run.
  double bin(Index variable) const;
  /// The mass in it, over the run on average.
  double mass(const Extent& box) const;
  /// The most mass that is in the bins around it at once, and that ever comes there.
  double mass_around(Extent box) const;
  double mass_passing(const Extent& box) const { return std::min(visits_ * mass_around(box), 1.0); }

 private:
  Presence presence_;
  double horizon_;
  double visits_;
};

/// Bisects the flow's box until each piece is smooth, and returns those that the flow reaches and
/// that are narrower than a bin along some axis.
std::vector<SmoothPiece> narrow_pieces(const RoughTerm& term, const Exposure& exposure);

/// A term is smooth over a length whose square, times its third derivative, is at most this many
/// times its first: five samples to a wave.
inline constexpr double smooth_ratio = 1.5;

}  // namespace gaussgap::fokker_planck
