#include "sweep/work_lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <charconv>
#include <chrono>
#include <csignal>
#include <thread>

#include "parallel/errors.hpp"

namespace gaussgap {
namespace {

/// The ranks of a killed mpirun outlive it by a second or so, and a requeued job must not take
/// them for a rival. The holder of a lock writes its launcher's process id there.
bool holder_is_orphaned(const File& lock) {
  pid_t launcher = 0;
  return lock.read_at(0, std::as_writable_bytes(std::span(&launcher, 1))) && launcher > 0 &&
         ::kill(launcher, 0) != 0 && errno == ESRCH;
}

}  // namespace

Shard Shard::parse(const std::string& text) {
  Shard shard;
  const char* const end = text.data() + text.size();
  const auto [slash, bad_index] = std::from_chars(text.data(), end, shard.index);
  if (bad_index == std::errc() && slash != end && *slash == '/') {
    const auto [rest, bad_count] = std::from_chars(slash + 1, end, shard.count);
    if (bad_count == std::errc() && rest == end && shard.count > 0 && shard.index >= 0 &&
        shard.index <= shard.count) {
      return {shard.index % shard.count, shard.count};
    }
  }
  throw InputError("--shard takes I/N, with I from 0 to N - 1 or from 1 to N, not `{}`", text);
}

WorkLock::WorkLock(std::filesystem::path directory, const std::optional<Shard>& shard)
    : directory_(std::move(directory)), whole_(acquire("lock", !shard)) {
  if (shard) shard_ = acquire(fmt::format("shard-{}-of-{}.lock", shard->index, shard->count), true);
}

std::unique_ptr<File> WorkLock::acquire(const std::string& name, bool exclusive) const {
  using namespace std::chrono_literals;
  const auto began = std::chrono::steady_clock::now();
  while (true) {
    std::error_code failure;
    std::filesystem::create_directories(directory_, failure);
    if (failure) throw StorageError("cannot make {}: {}", directory_.string(), failure.message());
    auto lock = std::make_unique<File>(directory_ / name, O_RDWR | O_CREAT);
    if (lock->try_lock(exclusive)) {
      // Its last holder may have removed it since it was opened.
      if (!lock->still_named()) continue;
      const pid_t launcher = ::getppid();
      lock->write_at(0, std::as_bytes(std::span(&launcher, 1)));
      return lock;
    }
    if (std::chrono::steady_clock::now() - began > (holder_is_orphaned(*lock) ? 5000ms : 100ms)) {
      throw InputError(
          "another process is writing {}. If one command started both, its launcher gave them no "
          "common MPI job: use mpirun, or srun --mpi=pmix",
          directory_.stem().string());
    }
    std::this_thread::sleep_for(20ms);
  }
}

WorkLock::~WorkLock() {
  if (shard_) return;
  std::error_code ignored;
  const std::filesystem::directory_iterator entries(directory_, ignored);
  if (std::distance(begin(entries), end(entries)) != 1) return;
  std::filesystem::remove(whole_->path(), ignored);
  // NFS keeps an open file in its directory under another name.
  whole_.reset();
  std::filesystem::remove(directory_, ignored);
}

}  // namespace gaussgap
