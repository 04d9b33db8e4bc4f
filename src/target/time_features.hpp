#pragma once

#include <memory>

#include "target/dynamics.hpp"

namespace gaussgap {

/// Says where steps in time must stop, so that no pulse or jump of a drift or a diffusion falls
/// between two samples, however brief it is. It reads the formulas by interval arithmetic, and has
/// nothing to say of dynamics without them. Its answers depend on their arguments alone, so they
/// are alike on every rank and after a restart. Local to a rank.
class TimeFeatures {
 public:
  /// Finds the features whose times do not depend on x. A Gaussian pulse exp(-(t / w)^2) is cut
  /// into stretches of about `coarseness` times w / 2, and a wave into as many radians: 4 suits a
  /// method that controls its error, and 0.25 one of low order with fixed steps.
  TimeFeatures(const Dynamics& dynamics, double coarseness);
  TimeFeatures(TimeFeatures&&) noexcept;
  ~TimeFeatures();

  /// Also finds those whose times depend on x, within a box and up to the time `end`. While one may
  /// be passing through the box, stretches are as short as it needs at a sample of points.
  void watch(const Vector& lower, const Vector& upper, double end);

  /// Whether stretch() never cuts a step short.
  bool empty() const;

  struct Stretch {
    double end;  ///< later than the start
    /// The formulas should be sampled between these times. They differ from the stretch's ends by
    /// little more than rounding, and lie on the inner side of a jump at either.
    double first;
    double last;
  };
  /// The longest stretch from `now` that hides nothing. Its end is `until` itself if it reaches it.
  Stretch stretch(double now, double until) const;

 private:
  class Search;
  std::unique_ptr<Search> search_;
};

}  // namespace gaussgap
