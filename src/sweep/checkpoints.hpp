#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "output/checkpoint.hpp"

namespace gaussgap {

/// The checkpoints of one member: the latest two. All calls are collective over its group.
class Checkpoints {
 public:
  /// `stored` says whether the member has any, which spares most members a look at the disk.
  Checkpoints(const std::filesystem::path& work_directory, Index member, bool stored,
              Communicator ranks);

  /// The record is read once `persist` has run.
  void save(Record& record, const std::function<void(State&)>& persist);
  /// Restores the latest checkpoint that is whole, and says so in the log if it passes one over.
  /// Returns whether there was one. `persist` may be called again after it has failed, or has
  /// returned false for a checkpoint that is of no use.
  bool restore(const std::function<bool(Checkpoint&)>& persist) const;
  bool exist() const { return directory_is_made_; }
  /// On the first rank.
  void discard() const;

 private:
  std::filesystem::path path_of(Index number) const;

  std::filesystem::path directory_;
  Communicator ranks_;
  bool directory_is_made_;
  std::vector<Index> numbers_;  ///< rising
};

/// In order. Local to a rank.
std::vector<Index> members_with_checkpoints(const std::filesystem::path& work_directory);

}  // namespace gaussgap
