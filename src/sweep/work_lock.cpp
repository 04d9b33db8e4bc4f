#include "sweep/work_lock.hpp"

#include <chrono>
#include <thread>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

using Milliseconds = std::chrono::milliseconds;

/// Several heartbeats.
constexpr Milliseconds longest_silence{6000};
/// The ranks of a killed mpirun outlive it by a second or so.
constexpr Milliseconds longest_orphanhood{5000};
/// For a process that has just been killed.
constexpr Milliseconds time_to_end{100};
/// For a new name to show on another node.
constexpr Milliseconds time_to_appear{2000};

/// Asks until the answer is yes, and tells the question how long it has been.
void poll_until(const std::function<bool(Milliseconds)>& question) {
  const auto began = std::chrono::steady_clock::now();
  while (!question(
      std::chrono::duration_cast<Milliseconds>(std::chrono::steady_clock::now() - began))) {
    std::this_thread::sleep_for(Milliseconds(20));
  }
}

bool is_there_now(const std::filesystem::path& holder) {
  refresh_name(holder.parent_path());
  refresh_name(holder);
  std::error_code absent;
  return std::filesystem::exists(holder, absent);
}

void require_in_sight(const std::filesystem::path& holder) {
  poll_until([&](Milliseconds waited) {
    if (is_there_now(holder)) return true;
    if (waited < time_to_appear) return false;
    std::string node(MPI_MAX_PROCESSOR_NAME, '\0');
    int length = 0;
    MPI_Get_processor_name(node.data(), &length);
    throw InputError(
        "the node {} does not see {}. With -o, put the result on a file system that all nodes "
        "share",
        node.substr(0, length), holder.parent_path().string());
  });
}

}  // namespace

WorkLock::WorkLock(std::filesystem::path directory, const Shard& shard, const Communicator& ranks)
    : directory_(std::move(directory)) {
  try {
    ranks.on_root([&] {
      announce(shard);
      outlast_rivals(shard);
    });
    std::string name = holder_ ? holder_->path().filename().string() : "";
    ranks.broadcast(name);
    ranks.agree([&] {
      if (!ranks.is_root()) require_in_sight(directory_ / name);
    });
  } catch (const std::exception&) {
    release();
    throw;
  }
}

void WorkLock::announce(const Shard& shard) {
  // A job that is ending may remove the directory between these two steps.
  constexpr int most_attempts = 5;
  for (int attempt = 1; !holder_; ++attempt) {
    try {
      make_directory(directory_);
      holder_.emplace(directory_, shard);
    } catch (const StorageError&) {
      if (attempt == most_attempts) throw;
    }
  }
}

void WorkLock::outlast_rivals(const Shard& shard) const {
  std::vector<OtherHolder> rivals;
  for (const std::filesystem::path& path : named_like(directory_, holder_prefix)) {
    OtherHolder other(path);
    if (path != holder_->path() && other.shard().overlaps(shard))
      rivals.push_back(std::move(other));
  }
  poll_until([&](Milliseconds waited) {
    std::vector<OtherHolder> remaining;
    for (OtherHolder& rival : rivals) {
      const OtherHolder::Life life = rival.look();
      // Of two that start together, the later gives way.
      const Milliseconds patience = rival.path() > holder_->path() ? longest_silence
                                    : rival.is_orphaned()          ? longest_orphanhood
                                                                   : time_to_end;
      if (life == OtherHolder::Life::alive && waited > patience) {
        throw InputError(
            "another process is writing {}. If one command started both, its launcher gave them no "
            "common MPI job: use mpirun, or srun --mpi=pmix",
            directory_.stem().string());
      }
      if (life == OtherHolder::Life::gone ||
          (life == OtherHolder::Life::silent && waited > longest_silence)) {
        const Scratch dead(rival.path());
      } else {
        remaining.push_back(std::move(rival));
      }
    }
    rivals = std::move(remaining);
    return rivals.empty();
  });
}

void WorkLock::confirm() const {
  if (is_there_now(holder_->path())) return;
  throw InputError("another process has taken over {}, or removed it, while this one ran",
                   directory_.string());
}

void WorkLock::release() {
  if (!holder_) return;
  holder_.reset();
  std::error_code not_empty;
  std::filesystem::remove(directory_, not_empty);
}

}  // namespace gaussgap
