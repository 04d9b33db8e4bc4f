#include "sweep/work_directory.hpp"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <thread>

#include "base/errors.hpp"
#include "output/spool.hpp"
#include "output/tape.hpp"

namespace gaussgap {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view identity_name = "case.log";
constexpr std::string_view rewording_prefix = "case_";

template <class Item>
Item item_from(std::vector<double> values, std::int64_t format) {
  Tape tape(std::move(values), format);
  Item item;
  item.persist(tape);
  return item;
}

std::optional<Identity> identity_in(const fs::path& path) {
  std::optional<Identity> identity;
  scan_log(path, [&](Frame frame) {
    identity = item_from<Identity>(std::move(frame.values), frame.format);
  });
  return identity;
}

/// Returns false if there is such a file.
bool store_identity(const fs::path& path, Identity identity) {
  const Draft draft(path.parent_path() / "case", Communicator::self());
  Tape tape;
  identity.persist(tape);
  {
    LogWriter log(draft.path());
    // Twice, since all the work depends on it.
    log.append(tape.contents());
    log.append(tape.contents());
    log.sync();
  }
  return commit_new_file(draft.path(), path);
}

}  // namespace

void FinishedMember::persist(Tape& tape) {
  tape.keep(index);
  tape.keep(failed);
  record.persist(tape);
  if (tape.format() > 1) tape.keep(stamp);
}

FinishedMembers::FinishedMembers(fs::path directory, std::uint32_t stamp)
    : directory_(std::move(directory)), journals_(named_like(directory_, "members-")) {
  const std::vector<fs::path> marks = named_like(directory_, "damaged-");
  std::set<Index> without_fields;
  for (std::size_t journal = 0; journal < journals_.size(); ++journal) {
    const auto take = [&](Frame frame) {
      const auto member = item_from<FinishedMember>(std::move(frame.values), frame.format);
      const JournalEntry entry{journal, frame.offset, member.failed};
      if (member.stamp != stamp) return;
      if (!marks.empty() && std::ranges::binary_search(marks, damage_mark(entry))) return;
      if (!pieces_present(directory_, member.record)) {
        without_fields.insert(member.index);
        return;
      }
      JournalEntry& kept = entries_.try_emplace(member.index, entry).first->second;
      if (kept.failed) kept = entry;
    };
    for (const Index offset : scan_log(journals_[journal], take)) {
      losses_.push_back(fmt::format(
          "{} is damaged at byte {}. Only what was stored there has to be computed again.",
          journals_[journal].string(), offset));
    }
  }
  std::erase_if(without_fields, [&](Index member) { return entries_.contains(member); });
  for (const Index member : without_fields) {
    losses_.push_back(fmt::format(
        "The fields of member {} are missing or cut short, so it has to be computed again.",
        member));
  }
}

FinishedMember FinishedMembers::read(const JournalEntry& entry) const {
  std::int64_t format = 0;
  auto frame = read_frame(File(journals_[entry.journal], O_RDONLY), entry.offset, &format);
  if (!frame) throw StorageError("{} changed as it was read", journals_[entry.journal].string());
  return item_from<FinishedMember>(std::move(*frame), format);
}

void FinishedMembers::report_losses() const {
  for (const std::string& loss : losses_) fmt::print(stderr, "{}\n", loss);
}

fs::path FinishedMembers::damage_mark(const JournalEntry& entry) const {
  return directory_ /
         fmt::format("damaged-{}-{}", journals_[entry.journal].stem().string(), entry.offset);
}

bool FinishedMembers::set_aside_damaged() const {
  bool any = false;
  for (const auto& [member, entry] : entries_) {
    try {
      verify_pieces(directory_, read(entry).record);
    } catch (const StorageError& error) {
      File(damage_mark(entry), O_WRONLY | O_CREAT).sync();
      fmt::print(stderr, "Member {} has to be computed again: {}.\n", member, error.what());
      any = true;
    }
  }
  return any;
}

void Journal::append(FinishedMember& member) {
  // Names sort by time, so a member that fails again is shown with its latest reason.
  if (!log_) log_.emplace(directory_ / fmt::format("members-{}.log", unique_stamp()));
  Tape tape;
  member.persist(tape);
  log_->append(tape.contents());
  log_->sync();
}

fs::path work_directory_of(const fs::path& result) { return result.string() + ".work"; }

std::optional<Identity> stored_identity(const fs::path& directory) {
  const fs::path path = directory / identity_name;
  refresh_name(directory);
  if (!is_committed(path)) return std::nullopt;
  std::optional<Identity> identity = identity_in(path);
  if (!identity) {
    throw InputError(
        "{} is damaged, so the work beside it is of an unknown case. Delete that one "
        "file to resume with this case, or start afresh with --force",
        path.string());
  }
  for (const fs::path& later : named_like(directory, rewording_prefix)) {
    const std::optional<Identity> reworded = identity_in(later);
    if (reworded && reworded->stamp == identity->stamp) identity = reworded;
  }
  return identity;
}

Identity offer_identity(const fs::path& directory, Identity identity) {
  using namespace std::chrono_literals;
  // Far longer than another shard takes to fill the empty file with which it has claimed the name.
  constexpr auto time_to_fill = 5s;
  const fs::path path = directory / identity_name;
  identity.stamp = stamp_for(identity);
  for (auto waited = 0ms;; waited += 50ms) {
    if (auto stored = stored_identity(directory)) return *stored;
    if (waited == time_to_fill) fs::remove(path);
    if (store_identity(path, identity)) return identity;
    std::this_thread::sleep_for(50ms);
  }
}

void reword_identity(const fs::path& directory, const Identity& identity) {
  store_identity(directory / fmt::format("{}{}.log", rewording_prefix, unique_stamp()), identity);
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
  // Format 1 kept its locks in `lock` and `shard-*`.
  for (const char* prefix : {"members-", "checkpoint-", "fields-", "result-", "damaged-", "lock",
                             "shard-", "case_", "case"}) {
    for (const fs::path& path : named_like(directory, prefix)) fs::remove_all(path);
  }
}

}  // namespace gaussgap
