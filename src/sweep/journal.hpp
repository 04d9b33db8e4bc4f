#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>

#include "output/log.hpp"
#include "output/record.hpp"

namespace gaussgap {

/// A member that has run to its end or to a failure.
struct FinishedMember {
  Index index = 0;
  bool failed = false;
  Record record;
  std::uint32_t stamp = 0;  ///< of its Identity

  void persist(Tape& tape);
};

/// Where a rank stores finished members. The ranks of a node share one file, so that a large job
/// makes few, and still no two nodes write to one.
class Journal {
 public:
  /// Collective.
  Journal(const std::filesystem::path& directory, const Communicator& ranks);

  /// The member survives a kill from now on. Syncing, which a crash of the node asks for, is put
  /// off if the last was under a second ago.
  void append(FinishedMember& member);
  /// Must follow the last member.
  void sync();

 private:
  std::filesystem::path path_;
  std::optional<LogWriter> log_;
  double next_sync_ = 0;
};

/// Where a FinishedMember lies.
struct JournalEntry {
  std::int32_t journal = -1;
  bool failed = false;
  bool repaired = false;
  Index offset = 0;

  bool pending() const { return journal < 0; }
};

/// The members that the journals of a work directory hold at one moment. Needs no lock.
class FinishedMembers {
 public:
  /// Collective, and each rank reads a part. Finds those with the `stamp` of their Identity whose
  /// fields are there.
  FinishedMembers(std::filesystem::path directory, std::uint32_t stamp, Index members,
                  Communicator ranks);

  /// One a member.
  const std::vector<JournalEntry>& entries() const { return entries_; }
  const std::filesystem::path& journal_of(Index member) const;
  Record read(Index member) const;
  /// Says in the log what this rank found damaged or missing.
  void report_losses() const;
  /// Collective. Reads all fields. Members with a damaged one no longer count as finished from now
  /// on, and the log says so. Returns whether there were any.
  bool set_aside_damaged() const;

 private:
  /// Collective. Returns the journals' sizes.
  std::vector<Index> list_journals();
  std::filesystem::path damage_mark(const JournalEntry& entry) const;

  std::filesystem::path directory_;
  Communicator ranks_;
  std::vector<std::filesystem::path> journals_;
  std::vector<std::string> losses_;
  std::vector<JournalEntry> entries_;
  mutable std::map<std::int32_t, File> opened_;
};

/// Follows the journals of a work directory while they grow.
class JournalFollower {
 public:
  using Take = std::function<bool(FinishedMember, const std::filesystem::path& journal, Index at)>;

  explicit JournalFollower(std::filesystem::path directory) : directory_(std::move(directory)) {}

  /// Hands over the members that are new, until `take` returns false. It never gets past damage.
  void follow(const Take& take);

 private:
  std::filesystem::path directory_;
  std::map<std::filesystem::path, Index> offsets_;
};

}  // namespace gaussgap
