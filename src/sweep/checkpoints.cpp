#include "sweep/checkpoints.hpp"

#include <fcntl.h>

#include <algorithm>

#include "output/spool.hpp"
#include "output/tape.hpp"
#include "parallel/errors.hpp"

namespace gaussgap {
namespace {

constexpr const char* state_name = "state.log";

std::filesystem::path checkpoint_directory(const std::filesystem::path& work_directory,
                                           Index member) {
  return work_directory / fmt::format("checkpoint-{:06}", member);
}

}  // namespace

Checkpoints::Checkpoints(const std::filesystem::path& work_directory, Index member,
                         Communicator ranks)
    : directory_(checkpoint_directory(work_directory, member)), ranks_(std::move(ranks)) {
  std::vector<double> numbers;
  if (ranks_.is_root()) {
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(directory_, absent)) {
      const Index number = std::atoll(entry.path().filename().c_str());
      if (number > 0) numbers.push_back(static_cast<double>(number));
    }
    std::ranges::sort(numbers);
  }
  broadcast_resizing(ranks_, numbers);
  numbers_.assign(numbers.begin(), numbers.end());
}

std::filesystem::path Checkpoints::path_of(Index number) const {
  return directory_ / fmt::format("{:06}", number);
}

void Checkpoints::save(const std::function<void(State&)>& persist) {
  const Index number = numbers_.empty() ? 1 : numbers_.back() + 1;
  // It takes its number only when it is whole.
  const Scratch draft(directory_ / "draft");
  ranks_.on_root([&] {
    std::error_code failure;
    std::filesystem::remove_all(draft.path(), failure);
    std::filesystem::create_directories(draft.path(), failure);
    if (failure) throw StorageError("cannot make {}: {}", draft.path().string(), failure.message());
  });
  Spool spool(draft.path(), ranks_);
  Tape tape(&spool);
  persist(tape);
  spool.sync();
  ranks_.on_root([&] {
    LogWriter state(draft.path() / state_name);
    state.append(tape.contents());
    state.sync();
    commit_file(draft.path(), path_of(number));
    sync_directory(directory_.parent_path());
    for (std::size_t k = 0; k + 1 < numbers_.size(); ++k) {
      std::error_code ignored;
      std::filesystem::remove_all(path_of(numbers_[k]), ignored);
    }
  });
  if (!numbers_.empty()) numbers_ = {numbers_.back()};
  numbers_.push_back(number);
}

bool Checkpoints::restore(const std::function<void(State&)>& persist) const {
  for (auto number = numbers_.rbegin(); number != numbers_.rend(); ++number) {
    try {
      std::vector<double> contents;
      std::int64_t format = 0;
      ranks_.on_root([&] {
        auto frame = read_frame(File(path_of(*number) / state_name, O_RDONLY), 0, &format);
        if (!frame) throw StorageError("its state is cut short or altered");
        contents = std::move(*frame);
      });
      broadcast_resizing(ranks_, contents);
      Spool spool(path_of(*number), ranks_);
      Tape tape(std::move(contents), &spool, ranks_.broadcast(Index{format}));
      persist(tape);
      if (!tape.exhausted()) throw StorageError("it holds more than this case's state");
      return true;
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

void discard_checkpoints(const std::filesystem::path& work_directory, Index member) {
  std::error_code ignored;
  std::filesystem::remove_all(checkpoint_directory(work_directory, member), ignored);
}

}  // namespace gaussgap
