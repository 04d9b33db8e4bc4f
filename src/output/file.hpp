#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "parallel/communicator.hpp"

namespace gaussgap {

/// Sole owner of a file descriptor. Every failure is a StorageError that names the file.
class File {
 public:
  /// `flags` are those of open(2).
  File(std::filesystem::path path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  /// Closes unchecked: whoever writes calls sync(), which reports all that closing could.
  ~File();

  const std::filesystem::path& path() const { return path_; }
  Index size() const;
  /// Whether the file had that many bytes there.
  bool read_at(Index offset, std::span<std::byte> bytes) const;
  void write_at(Index offset, std::span<const std::byte> bytes) const;
  /// Claims disk space for the whole file, holes included.
  void reserve() const;
  void sync() const;

  /// Whether the lock was free. The kernel drops it when the process ends, however it ends.
  bool try_lock(bool exclusive) const;
  /// Whether its path still leads to this file.
  bool still_named() const;

 private:
  void check(bool succeeded, const char* action) const;

  std::filesystem::path path_;
  int descriptor_;
};

/// Makes the names in a directory durable.
void sync_directory(const std::filesystem::path& directory);
/// Renames a finished file or directory over `path`, so that a crash leaves the old file or the
/// new, whole.
void commit_file(const std::filesystem::path& finished, const std::filesystem::path& path);
/// Throws InputError if the two are one file: not even --force may destroy what is being read.
void require_apart(const std::filesystem::path& output, const std::filesystem::path& input);
/// A number that no other process, on any node, is likely to draw. A double holds it exactly.
Index unique_number();

/// Removes a file or a directory tree on leaving the scope, if it is still there.
class Scratch {
 public:
  explicit Scratch(std::filesystem::path path) : path_(std::move(path)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace gaussgap
