#pragma once

#include <filesystem>
#include <optional>

#include "sweep/holder.hpp"

namespace gaussgap {

/// The right to write in a work directory, which it makes: alone, or beside shards that have other
/// members. The first rank holds it for all.
class WorkLock {
 public:
  /// Collective. Throws InputError if another job has that right, or a rank cannot see the
  /// directory.
  WorkLock(std::filesystem::path directory, const Shard& shard, const Communicator& ranks);
  WorkLock(const WorkLock&) = delete;
  WorkLock& operator=(const WorkLock&) = delete;
  ~WorkLock() { release(); }

  /// On the first rank. Throws InputError if another job took this one for dead.
  void confirm() const;

 private:
  void announce(const Shard& shard);
  void outlast_rivals(const Shard& shard) const;
  /// Removes the directory too if that leaves it empty.
  void release();

  std::filesystem::path directory_;
  std::optional<OwnHolder> holder_;
};

}  // namespace gaussgap
