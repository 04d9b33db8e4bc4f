#include "sweep/checkpoints.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/errors.hpp"
#include "output/spool.hpp"
#include "output/tape.hpp"
#include "output/work_files.hpp"

namespace gaussgap {
namespace {

constexpr const char* state_name = "state.log";

}  // namespace

Checkpoints::Checkpoints(const std::filesystem::path& work_directory, Index member, bool stored,
                         Communicator ranks)
    : directory_(work_directory / fmt::format("{}{:06}", checkpoint_prefix, member)),
      ranks_(std::move(ranks)),
      directory_is_made_(stored) {
  if (!stored) return;
  refresh_name(directory_);
  ranks_.on_root([&] {
    for (const std::filesystem::path& entry : named_like(directory_, "")) {
      const Index number = std::atoll(entry.filename().c_str());
      if (number > 0) {
        numbers_.push_back(number);
      } else {
        const Scratch left_by_a_kill(entry);
      }
    }
    std::ranges::sort(numbers_);
  });
  ranks_.broadcast_resizing(numbers_);
}

std::filesystem::path Checkpoints::path_of(Index number) const {
  return directory_ / fmt::format("{:06}", number);
}

void Checkpoints::save(Record& record, const std::function<void(State&)>& persist) {
  const Index number = numbers_.empty() ? 1 : numbers_.back() + 1;
  if (!std::exchange(directory_is_made_, true)) {
    ranks_.on_root([&] {
      make_directory(directory_);
      sync_directory(directory_.parent_path());
    });
    refresh_name(directory_);
  }
  // It takes its number only when it is whole.
  const Draft draft(directory_ / "draft", ranks_);
  ranks_.on_root([&] { make_directory(draft.path()); });
  Spool spool(draft.path(), ranks_);
  Checkpoint checkpoint(spool);
  State fields(checkpoint);
  persist(fields);
  spool.sync();
  ranks_.on_root([&] {
    LogWriter state(draft.path() / state_name);
    state.append(checkpoint.frame(record).contents());
    state.sync();
    commit_file(draft.path(), path_of(number));
    for (std::size_t k = 0; k + 1 < numbers_.size(); ++k) {
      std::error_code ignored;
      std::filesystem::remove_all(path_of(numbers_[k]), ignored);
    }
  });
  if (!numbers_.empty()) numbers_ = {numbers_.back()};
  numbers_.push_back(number);
}

bool Checkpoints::restore(const std::function<bool(Checkpoint&)>& persist) const {
  for (auto number = numbers_.rbegin(); number != numbers_.rend(); ++number) {
    refresh_name(path_of(*number));
    try {
      std::vector<double> contents;
      std::int64_t format = 0;
      ranks_.on_root([&] {
        auto frame = read_frame(File(path_of(*number) / state_name, O_RDONLY), 0, &format);
        if (!frame) throw StorageError("its state is cut short or altered");
        contents = std::move(*frame);
      });
      ranks_.broadcast_resizing(contents);
      Spool spool(path_of(*number), ranks_);
      Checkpoint checkpoint(spool, Tape(std::move(contents), ranks_.broadcast(Index{format})));
      if (persist(checkpoint)) return true;
    } catch (const StorageError& error) {
      if (!ranks_.is_root()) continue;
      fmt::print(
          stderr, "The checkpoint {} is damaged ({}); {}.\n", path_of(*number).string(),
          error.what(),
          number + 1 != numbers_.rend() ? "using the previous one" : "starting again from t = 0");
    }
  }
  return false;
}

void Checkpoints::discard() const {
  std::error_code ignored;
  if (directory_is_made_) std::filesystem::remove_all(directory_, ignored);
}

std::vector<Index> members_with_checkpoints(const std::filesystem::path& work_directory) {
  std::vector<Index> members;
  for (const std::filesystem::path& entry : named_like(work_directory, checkpoint_prefix)) {
    members.push_back(std::atoll(entry.filename().c_str() + checkpoint_prefix.size()));
  }
  return members;
}

}  // namespace gaussgap
