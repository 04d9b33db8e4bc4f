#include "sweep/work_directory.hpp"

#include <fcntl.h>

#include <algorithm>
#include <chrono>

#include "output/spool.hpp"
#include "output/tape.hpp"
#include "parallel/errors.hpp"

namespace gaussgap {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view identity_name = "case.log";

std::vector<fs::path> named_like(const fs::path& directory, std::string_view prefix) {
  std::vector<fs::path> paths;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(directory, absent)) {
    if (entry.path().filename().string().starts_with(prefix)) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

FinishedMember member_from(std::vector<double> frame) {
  Tape tape(std::move(frame));
  FinishedMember member;
  member.persist(tape);
  return member;
}

}  // namespace

void FinishedMember::persist(State& state) {
  state.keep(index);
  state.keep(failed);
  record.persist(state);
}

FinishedMembers::FinishedMembers(const fs::path& directory)
    : journals_(named_like(directory, "members-")) {
  for (std::size_t journal = 0; journal < journals_.size(); ++journal) {
    const File log(journals_[journal], O_RDONLY);
    Index offset = 0;
    while (auto frame = read_frame(log, offset)) {
      const Index start = std::exchange(offset, offset + frame_bytes(std::ssize(*frame)));
      const FinishedMember member = member_from(std::move(*frame));
      if (!pieces_present(directory, member.record)) continue;
      const JournalEntry entry{journal, start, member.failed};
      JournalEntry& kept = entries_.try_emplace(member.index, entry).first->second;
      if (kept.failed) kept = entry;
    }
  }
}

FinishedMember FinishedMembers::read(const JournalEntry& entry) const {
  auto frame = read_frame(File(journals_[entry.journal], O_RDONLY), entry.offset);
  if (!frame) throw StorageError("{} changed as it was read", journals_[entry.journal].string());
  return member_from(std::move(*frame));
}

void Journal::append(FinishedMember& member) {
  if (!log_) {
    // Names sort by time, so a member that fails again is shown with its latest reason.
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    log_.emplace(directory_ /
                 fmt::format("members-{:016x}-{:013x}.log", now.count(), unique_number()));
  }
  Tape tape;
  member.persist(tape);
  log_->append(tape.contents());
  log_->sync();
}

fs::path work_directory_of(const fs::path& result) { return result.string() + ".work"; }

std::optional<Identity> stored_identity(const fs::path& directory) {
  const fs::path path = directory / identity_name;
  if (!fs::exists(path)) return std::nullopt;
  std::int64_t format = 0;
  auto frame = read_frame(File(path, O_RDONLY), 0, &format);
  if (!frame) {
    throw InputError(
        "{} is damaged, so the work beside it is of an unknown case. Delete that one "
        "file to resume with this case, or start afresh with --force",
        path.string());
  }
  Tape tape(std::move(*frame), nullptr, format);
  Identity identity;
  identity.persist(tape);
  return identity;
}

void offer_identity(const fs::path& directory, Identity identity) {
  if (fs::exists(directory / identity_name)) return;
  const Scratch draft(directory / fmt::format("case-{:013x}.tmp", unique_number()));
  Tape tape;
  identity.persist(tape);
  LogWriter log(draft.path());
  log.append(tape.contents());
  log.sync();
  // A link, unlike a rename, never replaces.
  std::error_code failure;
  fs::create_hard_link(draft.path(), directory / identity_name, failure);
  if (failure && failure != std::errc::file_exists) {
    throw StorageError("cannot write in {}: {}", directory.string(), failure.message());
  }
  sync_directory(directory);
}

bool holds_progress(const fs::path& directory) {
  return !named_like(directory, "members-").empty() ||
         !named_like(directory, "checkpoint-").empty();
}

double bytes_held(const fs::path& directory) {
  double bytes = 0;
  for (const char* prefix : {"members-", "fields-"}) {
    for (const fs::path& path : named_like(directory, prefix))
      bytes += static_cast<double>(fs::file_size(path));
  }
  return bytes;
}

void discard_drafts(const fs::path& directory) {
  for (const fs::path& path : named_like(directory, "result-")) fs::remove(path);
}

void discard_work(const fs::path& directory) {
  // The identity goes last, so that a kill leaves no work without it.
  for (const char* prefix : {"members-", "checkpoint-", "fields-", "result-", "shard-", "case"}) {
    for (const fs::path& path : named_like(directory, prefix)) fs::remove_all(path);
  }
}

}  // namespace gaussgap
