#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <thread>

#include "output/file.hpp"
#include "sweep/shard.hpp"

// A job that writes in a work directory keeps a file there, which others judge by three signs of
// life: its lock, its process if that is on their node, and a count in it that rises. No one of
// them would do, since many file systems have no locks or keep them to one node.
namespace gaussgap {

inline constexpr std::string_view holder_prefix = "holder-";

/// This process's own file, which lasts as long as the object.
class OwnHolder {
 public:
  OwnHolder(const std::filesystem::path& directory, const Shard& shard);

  const std::filesystem::path& path() const { return name_.path(); }

 private:
  // NFS keeps a file that is removed while open, so it is closed first.
  Scratch name_;
  File file_;
  std::jthread heartbeat_;
};

/// Another job's file.
class OtherHolder {
 public:
  enum class Life { alive, gone, silent };

  explicit OtherHolder(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  const Shard& shard() const { return shard_; }
  /// `silent` is a job on another node that has given no sign since the first look.
  Life look();
  /// Whether it is a rank on this node whose launcher has ended.
  bool is_orphaned() const;

 private:
  std::filesystem::path path_;
  Shard shard_;
  bool on_this_node_ = false;
  long process_ = 0;
  long started_ = 0;
  long launcher_ = 0;
  std::optional<Index> first_beat_;
};

}  // namespace gaussgap
