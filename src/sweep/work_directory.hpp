#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "output/log.hpp"
#include "output/record.hpp"
#include "sweep/identity.hpp"

namespace gaussgap {

/// A member that has run to its end or to a failure.
struct FinishedMember {
  Index index = 0;
  bool failed = false;
  Record record;
  std::uint32_t stamp = 0;  ///< of its Identity

  void persist(Tape& tape);
};

/// Where a FinishedMember lies.
struct JournalEntry {
  std::size_t journal = 0;
  Index offset = 0;
  bool failed = false;
};

/// The members that the journals of a work directory hold at one moment. Needs no lock.
class FinishedMembers {
 public:
  /// Those with the `stamp` of their Identity, and whose fields are there.
  FinishedMembers(std::filesystem::path directory, std::uint32_t stamp);

  const std::map<Index, JournalEntry>& entries() const { return entries_; }
  FinishedMember read(const JournalEntry& entry) const;
  /// Says in the log what was damaged or missing.
  void report_losses() const;
  /// Reads all fields. Members with a damaged one no longer count as finished from now on, and the
  /// log says so. Returns whether there were any.
  bool set_aside_damaged() const;

 private:
  std::filesystem::path damage_mark(const JournalEntry& entry) const;

  std::filesystem::path directory_;
  std::vector<std::filesystem::path> journals_;
  std::vector<std::string> losses_;
  std::map<Index, JournalEntry> entries_;
};

/// One group's finished members, each durable when append() returns.
class Journal {
 public:
  explicit Journal(std::filesystem::path directory) : directory_(std::move(directory)) {}

  void append(FinishedMember& member);

 private:
  std::filesystem::path directory_;
  std::optional<LogWriter> log_;
};

/// OUT.h5.work, which holds all that a run has done until its result is whole.
std::filesystem::path work_directory_of(const std::filesystem::path& result);

/// As it was last given. Nothing if the directory has none yet.
std::optional<Identity> stored_identity(const std::filesystem::path& directory);
/// Stores an identity unless there is one, as there is when another shard came first. Returns the
/// one that stands.
Identity offer_identity(const std::filesystem::path& directory, Identity identity);
/// Stores the same case in other words, such as a new title.
void reword_identity(const std::filesystem::path& directory, const Identity& identity);

/// Whether the directory holds a finished member or a checkpoint.
bool holds_progress(const std::filesystem::path& directory);
double bytes_held(const std::filesystem::path& directory);
/// Removes the unfinished results that kills have left.
void discard_drafts(const std::filesystem::path& directory);
/// Removes what this program put there, but for the lock.
void discard_work(const std::filesystem::path& directory);

}  // namespace gaussgap
