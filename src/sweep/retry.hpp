#pragma once

#include <filesystem>
#include <string>

#include "sweep/journal.hpp"
#include "sweep/shard.hpp"

namespace gaussgap {

/// One pass over the failed members, which may take several jobs. A file in the work directory says
/// when it began. Without that, members that fail again would use up every job of a short queue.
/// For the first rank.
class Retry {
 public:
  /// Goes on with the shard's unfinished pass if that has the same overrides, or begins one.
  Retry(const std::filesystem::path& directory, const Shard& shard, const std::string& overrides);

  /// Whether a finished member has had its turn in this pass.
  bool has_tried(const FinishedMembers& finished, Index member) const;
  void end() const;

 private:
  bool has_overrides_;
  std::filesystem::path mark_;
  std::string began_;  ///< sorts as the stamps of journals do
};

}  // namespace gaussgap
