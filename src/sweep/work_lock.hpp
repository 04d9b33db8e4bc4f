#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "output/file.hpp"

namespace gaussgap {

/// The members whose index leaves this remainder.
struct Shard {
  Index index = 0;
  Index count = 1;

  /// From "I/N". I may count from 0 or from 1, since N/N is 0/N.
  static Shard parse(const std::string& text);
  bool holds(Index member) const { return member % count == index; }
};

/// The right to write in a work directory, which it makes: alone, or as one of several shards.
class WorkLock {
 public:
  /// Throws InputError if another process has that right.
  WorkLock(std::filesystem::path directory, const std::optional<Shard>& shard);
  WorkLock(const WorkLock&) = delete;
  WorkLock& operator=(const WorkLock&) = delete;
  /// Removes the directory if nothing but the lock is left in it.
  ~WorkLock();

 private:
  std::unique_ptr<File> acquire(const std::string& name, bool exclusive) const;

  std::filesystem::path directory_;
  std::unique_ptr<File> whole_;
  std::unique_ptr<File> shard_;
};

}  // namespace gaussgap
