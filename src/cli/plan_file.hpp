#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "transport/exact.hpp"

namespace gaussgap {

/// Two arrays of masses on one grid.
struct MassPair {
  Grid grid;
  std::vector<double> source;
  std::vector<double> target;
};

/// The file that `gaussgap w2 -o` writes. Local to a rank.
class PlanFile {
 public:
  /// Throws InputError if the file cannot be written there, or if that would replace anything but
  /// an earlier plan of the same pair and `force` is not set.
  PlanFile(const std::filesystem::path& path, const MassPair& pair, bool force);

  /// With the displacement interpolation at each of `times`.
  void write(const Grid& grid, const transport::ExactResult& result,
             std::span<const double> times) const;

 private:
  std::filesystem::path path_;
  std::string fingerprint_;
};

}  // namespace gaussgap
