#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/scratch.hpp"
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
  /// Writes both parts in one call, so that with O_APPEND no other process of this node comes
  /// between them.
  void append(std::span<const std::byte> head, std::span<const std::byte> body) const;
  /// Lengthens the file by disk space that is then its own, where the file system can do that.
  void reserve(Index more_bytes) const;
  void sync() const;

  /// Whether it got the lock, which some file systems lack and others keep to one node. The lock
  /// lasts until this process closes any descriptor of the file, or ends.
  bool try_lock() const;
  bool locked_by_another() const;

 private:
  void check(bool succeeded, const char* action) const;

  std::filesystem::path path_;
  int descriptor_;
};

/// Makes this node ask the file server anew what a name leads to. A node caches that for up to a
/// minute, so it is needed before using a name that another node may have made or replaced.
void refresh_name(const std::filesystem::path& path);
/// The entries that begin with `prefix`, in order. None if there is no such directory.
std::vector<std::filesystem::path> named_like(const std::filesystem::path& directory,
                                              std::string_view prefix);
/// With its parents, unless it is there.
void make_directory(const std::filesystem::path& directory);
/// Makes the names in a directory durable.
void sync_directory(const std::filesystem::path& directory);
/// Renames a finished file or directory over `path`, so that a crash leaves the old file or the
/// new, whole.
void commit_file(const std::filesystem::path& finished, const std::filesystem::path& path);
/// Like commit_file(), but returns false, and changes nothing, if `path` exists. On some file
/// systems `path` is an empty file for a moment, which a kill may leave behind.
bool commit_new_file(const std::filesystem::path& finished, const std::filesystem::path& path);
/// Whether a file is there and not empty, by a fresh look.
bool is_committed(const std::filesystem::path& path);
/// Where a chain of symbolic links ends, whether or not a file is there yet; `path` itself if it is
/// no link. An output is renamed into place, which would replace a link and not what it leads to.
/// Throws InputError for a loop.
std::filesystem::path follow_links(const std::filesystem::path& path);
/// Throws InputError if the two are one file: not even --force may destroy what is being read.
void require_apart(const std::filesystem::path& output, const std::filesystem::path& input);
/// A number that no other process, on any node, is likely to draw. A double holds it exactly.
Index unique_number();
/// Like unique_number(), as text that sorts by time.
std::string unique_stamp();

/// A name, never used before, for what a group of ranks is about to write. The first rank alone
/// removes what is left there: on another node the name may still lead to what was renamed away.
class Draft {
 public:
  /// Collective. The name is `stem` with a suffix.
  Draft(const std::filesystem::path& stem, const Communicator& ranks);

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::optional<Scratch> scratch_;
};

}  // namespace gaussgap
