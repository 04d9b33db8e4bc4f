#include "sweep/journal.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "base/errors.hpp"
#include "output/spool.hpp"
#include "output/tape.hpp"
#include "output/work_files.hpp"
#include "parallel/petsc_log.hpp"
#include "sweep/deadline.hpp"
#include "sweep/member_record.hpp"

namespace gaussgap {
namespace {

constexpr double seconds_between_syncs = 1;
/// Far below a process's usual limit of 1,024 files.
constexpr std::size_t most_open_journals = 128;

FinishedMember member_from(std::vector<double> values, std::int64_t format) {
  Tape tape(std::move(values), format);
  FinishedMember member;
  member.persist(tape);
  return member;
}

/// Collective. The ranks that reach a directory through the same mount on the same node.
Communicator ranks_of_one_client(const std::filesystem::path& directory,
                                 const Communicator& ranks) {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks.get(), MPI_COMM_TYPE_SHARED, ranks.rank(), MPI_INFO_NULL, &node);
  int size = 0;
  MPI_Comm_size(node, &size);
  struct stat status {};
  const bool known = ::stat(directory.c_str(), &status) == 0;
  using DeviceAndRank = std::array<std::int64_t, 2>;
  const DeviceAndRank own{known ? static_cast<std::int64_t>(status.st_dev) : -1 - ranks.rank(),
                          ranks.rank()};
  std::vector<DeviceAndRank> all(size);
  MPI_Allgather(own.data(), 2, MPI_INT64_T, all.data(), 2, MPI_INT64_T, node);
  MPI_Comm_free(&node);
  const auto first = std::ranges::find(all, own[0], [](const auto& other) { return other[0]; });
  return ranks.split(static_cast<int>((*first)[1]));
}

}  // namespace

void FinishedMember::persist(Tape& tape) {
  tape.keep(index);
  tape.keep(failed);
  record.persist(tape);
  if (tape.format() > 1) tape.keep(stamp);
}

Journal::Journal(const std::filesystem::path& directory, const Communicator& ranks) {
  // Names sort by time, so a member that fails again is shown with its latest reason.
  std::string name = fmt::format("{}{}.log", journal_prefix, unique_stamp());
  if (ranks.size() > 1) ranks_of_one_client(directory, ranks).broadcast(name);
  path_ = directory / name;
}

void Journal::append(FinishedMember& member) {
  if (!log_) log_.emplace(path_, LogWriter::Writers::of_one_node);
  Tape tape;
  member.persist(tape);
  log_->append(tape.contents());
  if (seconds_running() >= next_sync_) sync();
}

void Journal::sync() {
  next_sync_ = seconds_running() + seconds_between_syncs;
  if (log_) log_->sync();
}

std::vector<Index> FinishedMembers::list_journals() {
  std::vector<std::string> names;
  std::vector<Index> sizes;
  Tape outgoing;
  ranks_.on_root([&] {
    for (const std::filesystem::path& path : named_like(directory_, journal_prefix)) {
      names.push_back(path.filename());
      sizes.push_back(File(path, O_RDONLY).size());
    }
    keep_item(outgoing, names);
    keep_item(outgoing, sizes);
  });
  Tape incoming(ranks_.concatenate(outgoing.contents()));
  keep_item(incoming, names);
  keep_item(incoming, sizes);
  for (const std::string& name : names) journals_.push_back(directory_ / name);
  return sizes;
}

FinishedMembers::FinishedMembers(std::filesystem::path directory, std::uint32_t stamp,
                                 Index members, Communicator ranks)
    : directory_(std::move(directory)), ranks_(std::move(ranks)), entries_(members) {
  const std::vector<Index> sizes = list_journals();
  const Range mine = ranks_.share(std::reduce(sizes.begin(), sizes.end()));
  std::vector<double> found;
  std::set<Index> without_fields;
  ranks_.agree([&] {
    const LoggedEvent event(LogEvent::sweep_scan);
    const std::vector<std::filesystem::path> marks = named_like(directory_, damage_prefix);
    Index before = 0;
    for (std::int32_t journal = 0; journal < std::ssize(journals_); before += sizes[journal++]) {
      const Range part{std::max<Index>(0, mine.begin - before),
                       std::min(sizes[journal], mine.end - before)};
      if (part.size() <= 0) continue;
      const auto take = [&](Frame frame) {
        const FinishedMember member = member_from(std::move(frame.values), frame.format);
        if (member.stamp != stamp || member.index >= members) return;
        const JournalEntry entry{.journal = journal, .offset = frame.offset};
        if (!marks.empty() && std::ranges::binary_search(marks, damage_mark(entry))) return;
        if (!pieces_present(directory_, member.record)) {
          without_fields.insert(member.index);
          return;
        }
        const bool repaired = text_of(member.record, overrides_name) != nullptr;
        for (const Index number :
             {member.index, Index{journal}, frame.offset, Index{member.failed}, Index{repaired}}) {
          found.push_back(static_cast<double>(number));
        }
      };
      for (const Index offset : scan_log(journals_[journal], take, part)) {
        losses_.push_back(fmt::format(
            "{} is damaged at byte {}. Only what was stored there has to be computed again.",
            journals_[journal].string(), offset));
      }
    }
  });
  found = ranks_.concatenate(found);
  for (auto next = found.begin(); next != found.end(); next += 5) {
    JournalEntry& kept = entries_[static_cast<Index>(next[0])];
    if (!kept.pending() && !kept.failed) continue;
    kept = {static_cast<std::int32_t>(next[1]), next[3] != 0, next[4] != 0,
            static_cast<Index>(next[2])};
  }
  for (const Index member : without_fields) {
    if (!entries_[member].pending()) continue;
    losses_.push_back(fmt::format(
        "The fields of member {} are missing or cut short, so it has to be computed again.",
        member));
  }
}

const std::filesystem::path& FinishedMembers::journal_of(Index member) const {
  return journals_.at(entries_[member].journal);
}

Record FinishedMembers::read(Index member) const {
  const JournalEntry& entry = entries_[member];
  if (opened_.size() == most_open_journals) opened_.clear();
  const File& log = opened_.try_emplace(entry.journal, journal_of(member), O_RDONLY).first->second;
  std::int64_t format = 0;
  auto frame = read_frame(log, entry.offset, &format);
  if (!frame) throw StorageError("{} changed as it was read", log.path().string());
  return member_from(std::move(*frame), format).record;
}

void FinishedMembers::report_losses() const {
  for (const std::string& loss : losses_) fmt::print(stderr, "{}\n", loss);
}

std::filesystem::path FinishedMembers::damage_mark(const JournalEntry& entry) const {
  return directory_ / fmt::format("{}{}-{}", damage_prefix,
                                  journals_[entry.journal].stem().string(), entry.offset);
}

bool FinishedMembers::set_aside_damaged() const {
  bool any = false;
  ranks_.agree([&] {
    const Range mine = ranks_.share(std::ssize(entries_));
    for (Index member = mine.begin; member < mine.end; ++member) {
      if (entries_[member].pending()) continue;
      try {
        verify_pieces(directory_, read(member));
      } catch (const StorageError& error) {
        File(damage_mark(entries_[member]), O_WRONLY | O_CREAT).sync();
        fmt::print(stderr, "Member {} has to be computed again: {}.\n", member, error.what());
        any = true;
      }
    }
  });
  return ranks_.any(any);
}

void JournalFollower::follow(const Take& take) {
  for (const std::filesystem::path& journal : named_like(directory_, journal_prefix)) {
    const File log(journal, O_RDONLY);
    Index& offset = offsets_[journal];
    std::int64_t format = 0;
    while (auto values = read_frame(log, offset, &format)) {
      const Index start = std::exchange(offset, offset + frame_bytes(std::ssize(*values)));
      if (!take(member_from(std::move(*values), format), journal, start)) return;
    }
  }
}

}  // namespace gaussgap
