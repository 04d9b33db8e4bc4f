#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "particles/cloud.hpp"
#include "target/time_features.hpp"
#include "target/wells.hpp"

namespace gaussgap {

/// Finds where a path could go, and end far from its fellows, that a sample of paths says too
/// little about: wells with hardly any particle in their basins, and regions from which the drift
/// carries a path away. The dynamics must outlive it.
class UnsampledRegions {
 public:
  /// Surveys the wells, of a drift that changes at several times up to `end`. Local to a rank.
  UnsampledRegions(const Dynamics& dynamics, const Vector& start, const TimeFeatures& features,
                   double end);

  struct Place {
    std::string name;
    Vector point;
  };
  /// Collective. One such place for the particles at `time`, among the points that `counts`
  /// accepts.
  std::optional<Place> find(const Cloud& cloud, double time,
                            const std::function<bool(const Vector&)>& counts) const;

 private:
  struct Survey {
    double from;  ///< the time from which it counts
    double time;
    std::vector<Well> wells;
  };

  const Dynamics* dynamics_;
  double end_;
  std::vector<Survey> surveys_;
};

}  // namespace gaussgap
