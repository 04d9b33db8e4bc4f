#pragma once

#include <filesystem>
#include <optional>

#include "output/record_file.hpp"
#include "sweep/identity.hpp"
#include "sweep/io_ranks.hpp"
#include "sweep/journal.hpp"
#include "sweep/study.hpp"
#include "sweep/work_lock.hpp"

namespace gaussgap {

/// Writes a result from the finished members in its work directory.
class Assembly {
 public:
  /// Collective. The first rank knows the `identity`. All that is given must outlive it.
  Assembly(std::filesystem::path result, const Study& study, const Identity& identity,
           const WorkLock& lock, const IoRanks& ranks);

  /// On the first rank, while other groups compute: writes into /members, for a fraction of a
  /// second, those that have finished. HDF5 lets only one rank do that, so it would otherwise all
  /// be left to the end. Returns whether more are likely to be waiting.
  bool write_ahead();

  /// Collective, and the last call. Removes the work directory once no rerun can need it. Members
  /// with damaged fields are pending again. Returns whether any member is pending.
  ///
  /// `interrupted` is what a single run had recorded when it was stopped, on the first rank. A
  /// large result that is written `in_haste` gets only its summary.
  bool finish(const Record* interrupted = nullptr, bool in_haste = false);
  /// The same for work that this job has not looked at, so it says in the log what is damaged.
  void merge();

 private:
  /// Where in the journals a member lay.
  using Origin = std::pair<std::size_t, Index>;

  void begin_file();
  void confirm_own_work() const;
  void add_member(Index index, Record record);
  void add_remaining_members(const FinishedMembers& finished);
  /// These three are collective over the I/O ranks, and return the first rank's status.
  std::string write_single_run(const FinishedMembers& finished, const Record* interrupted,
                               bool with_data);
  std::string write_sweep(const FinishedMembers& finished, bool with_data);
  std::string write(const Record* interrupted, bool with_data);

  std::filesystem::path result_;
  std::filesystem::path directory_;
  const Study& study_;
  const Identity& identity_;
  std::uint32_t stamp_;
  const WorkLock& lock_;
  const IoRanks& ranks_;
  bool reports_losses_ = false;
  std::optional<RecordFile> file_;
  std::optional<JournalFollower> follower_;
  std::map<Index, Origin> written_;
};

}  // namespace gaussgap
