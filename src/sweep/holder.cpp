#include "sweep/holder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <fstream>
#include <mutex>
#include <sstream>

#include "base/errors.hpp"
#include "input/checksum.hpp"

namespace gaussgap {
namespace {

constexpr std::chrono::seconds time_between_beats{1};

std::string first_line_of(const std::filesystem::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

/// Equal for processes that can see each other by their ids. 0 if that cannot be told.
unsigned long node_number() {
  std::error_code unknown;
  const std::string node = first_line_of("/proc/sys/kernel/random/boot_id") +
                           std::filesystem::read_symlink("/proc/self/ns/pid", unknown).string();
  const bool ids_are_ours =
      std::filesystem::read_symlink("/proc/self", unknown) == std::to_string(::getpid());
  return ids_are_ours ? crc_of(node) : 0;
}

/// When a process started, which tells it from a later one with its id. Nothing if it has ended.
std::optional<long> start_of(long process) {
  // The fields of proc(5) that follow the program's name.
  constexpr int fields_between_state_and_start = 18;
  const std::string line = first_line_of(fmt::format("/proc/{}/stat", process));
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  char state = 0;
  fields >> state;
  std::string skipped;
  for (int k = 0; k < fields_between_state_and_start; ++k) fields >> skipped;
  long start = 0;
  return fields >> start && state != 'Z' ? std::optional(start) : std::nullopt;
}

/// All is in the name, which appears at once. Names sort by age.
std::string holder_name(const Shard& shard) {
  return fmt::format("{}{}-{}-{}-{}-{}-{}-{}", holder_prefix, unique_stamp(), shard.index,
                     shard.count, node_number(), ::getpid(), start_of(::getpid()).value_or(0),
                     ::getppid());
}

void beat_until_stopped(const std::stop_token& stop, const File& file) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  for (Index beat = 1;
       !sleeper.wait_for(lock, stop, time_between_beats, [&] { return stop.stop_requested(); });
       ++beat) {
    try {
      file.write_at(0, std::as_bytes(std::span(&beat, 1)));
      file.sync();
    } catch (const StorageError&) {
      continue;  // The job meets the same fault, and reports it.
    }
  }
}

}  // namespace

OwnHolder::OwnHolder(const std::filesystem::path& directory, const Shard& shard)
    : name_(directory / holder_name(shard)),
      file_(name_.path(), O_RDWR | O_CREAT | O_EXCL),
      heartbeat_(beat_until_stopped, std::cref(file_)) {
  file_.try_lock();
}

OtherHolder::OtherHolder(std::filesystem::path path) : path_(std::move(path)) {
  std::string name = path_.filename().string().substr(holder_prefix.size());
  std::ranges::replace(name, '-', ' ');
  std::string stamp;
  unsigned long node = 0;
  std::istringstream(name) >> stamp >> stamp >> shard_.index >> shard_.count >> node >> process_ >>
      started_ >> launcher_;
  shard_.count = std::max<Index>(1, shard_.count);
  on_this_node_ = node != 0 && node == node_number();
}

OtherHolder::Life OtherHolder::look() {
  Index beat = 0;
  try {
    // Only opening a file makes NFS read it anew.
    const File file(path_, O_RDONLY);
    if (file.locked_by_another()) return Life::alive;
    file.read_at(0, std::as_writable_bytes(std::span(&beat, 1)));
  } catch (const StorageError&) {
    if (!is_committed(path_)) return Life::gone;
    throw;
  }
  if (on_this_node_) return start_of(process_) == started_ ? Life::alive : Life::gone;
  if (!first_beat_) first_beat_ = beat;
  return beat != first_beat_ ? Life::alive : Life::silent;
}

bool OtherHolder::is_orphaned() const { return on_this_node_ && !start_of(launcher_); }

}  // namespace gaussgap
