#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sweep/survey.hpp"

namespace gaussgap {

/// What running a few members has shown.
struct Pilot {
  struct Trial {
    Index member = 0;
    double seconds = 0;   ///< extrapolated to its end, if it was cut short
    double fraction = 1;  ///< of its time that it covered
    std::string failure;
  };

  /// Spread evenly over the members, so that their mean stands for all.
  std::vector<Trial> sample;
  /// The one that needs most memory, unless that is in the sample.
  std::optional<Trial> largest;
  int ranks_per_member = 1;
  double peak_bytes = 0;  ///< of any rank
};

/// Collective. Runs each chosen member for about `seconds_each` at most, and stores nothing.
Pilot run_pilot(const Study& study, const Survey& found, double seconds_each, TargetCache& targets,
                const Communicator& ranks);

}  // namespace gaussgap
