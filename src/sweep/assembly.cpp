#include "sweep/assembly.hpp"

#include <algorithm>

#include "output/spool.hpp"
#include "sweep/deadline.hpp"
#include "sweep/result_file.hpp"
#include "sweep/stacked_members.hpp"
#include "sweep/work_directory.hpp"

namespace gaussgap {
namespace {

/// What can be assembled within a few seconds of a queue's warning.
constexpr double most_bytes_in_haste = 64e6;
/// Of writing ahead, between which the first rank reports progress and heeds signals.
constexpr double seconds_in_a_turn = 0.05;

/// A member may have finished before the case got its present title.
void retitle(Record& member, const Value* title) {
  const auto stored = member.attributes[""].find("case");
  if (stored == member.attributes[""].end()) return;
  auto& text = std::get<std::string>(stored->second);
  if (title != nullptr ? text.find("title = " + inline_toml(*title)) != std::string::npos
                       : text.find("title = ") == std::string::npos) {
    return;
  }
  Value filled_case = parse_toml(text, "the stored case");
  filled_case.erase("title");
  if (title != nullptr) filled_case.put("title", *title);
  text = toml_document(filled_case);
}

}  // namespace

Assembly::Assembly(std::filesystem::path result, const Study& study, const Identity& identity,
                   const WorkLock& lock, const IoRanks& ranks)
    : result_(std::move(result)),
      directory_(work_directory_of(result_)),
      study_(study),
      identity_(identity),
      stamp_(static_cast<std::uint32_t>(ranks.all().broadcast(Index{identity.stamp}))),
      lock_(lock),
      ranks_(ranks) {
  begin_file();
  if (study.is_sweep() && study.keeps_members()) follower_.emplace(directory_);
}

void Assembly::begin_file() {
  file_.emplace(result_, directory_, ranks_.chosen());
  written_.clear();
}

/// Where locks do not reach between nodes, another job may have replaced the work.
void Assembly::confirm_own_work() const {
  lock_.confirm();
  const auto stored = stored_identity(directory_);
  if (stored && stored->stamp != stamp_) {
    throw InputError("another process has given {} to a different case while this one ran",
                     directory_.string());
  }
}

void Assembly::add_member(Index index, Record record) {
  if (!study_.sweeps("title")) retitle(record, study_.whole().root.find("title"));
  file_->add(member_place(index), record);
}

bool Assembly::write_ahead() {
  if (!follower_) return false;
  const double end = seconds_running() + seconds_in_a_turn;
  try {
    follower_->follow([&](FinishedMember member, const std::filesystem::path& journal, Index at) {
      // A failed member may yet be replaced.
      if (member.stamp == stamp_ && !member.failed && !written_.contains(member.index) &&
          pieces_present(directory_, member.record)) {
        add_member(member.index, std::move(member.record));
        written_[member.index] = {hash_value(journal), at};
      }
      return seconds_running() < end;
    });
  } catch (const std::exception&) {
    // finish() meets the same fault, and mends or reports it.
    follower_.reset();
    begin_file();
  }
  return seconds_running() >= end;
}

void Assembly::add_remaining_members(const FinishedMembers& finished) {
  const std::vector<JournalEntry>& entries = finished.entries();
  const auto still_stands = [&](const auto& written) {
    const Index member = written.first;
    return member < study_.size() && !entries[member].pending() &&
           written.second ==
               Origin{hash_value(finished.journal_of(member)), entries[member].offset};
  };
  if (!std::ranges::all_of(written_, still_stands)) begin_file();
  for (Index member = 0; member < study_.size(); ++member) {
    if (entries[member].pending() || written_.contains(member)) continue;
    add_member(member, finished.read(member));
  }
}

std::string Assembly::write_single_run(const FinishedMembers& finished, const Record* interrupted,
                                       bool with_data) {
  Record top;
  std::string status;
  ranks_.chosen().on_root([&] {
    Summary summary(study_);
    if (interrupted != nullptr) {
      summary.add(0, *interrupted);
      if (with_data) top = *interrupted;
    } else if (!finished.entries()[0].pending()) {
      top = finished.read(0);
      summary.add(0, top);
    }
    status = summary.status();
    std::move(summary).write(top);
    describe_result(top, identity_, status);
  });
  file_->commit(std::move(top), {}, [&] { confirm_own_work(); });
  return status;
}

std::string Assembly::write_sweep(const FinishedMembers& finished, bool with_data) {
  Record top;
  std::string status;
  const RowStack stack = stack_members(study_, finished, with_data, top, ranks_.chosen());
  ranks_.chosen().on_root([&] {
    if (study_.keeps_members()) top.attributes["/members"]["count"] = std::int64_t{study_.size()};
    if (study_.keeps_members() && with_data) {
      add_remaining_members(finished);
    } else {
      begin_file();
    }
    Summary summary(study_);
    for (Index member = 0; member < study_.size(); ++member) {
      const JournalEntry& entry = finished.entries()[member];
      if (entry.failed || entry.repaired) {
        summary.add_texts(member, finished.read(member));
      } else if (!entry.pending()) {
        summary.add_complete(member);
      }
    }
    status = summary.status();
    std::move(summary).write(top);
    for (const auto& named : stack.datasets) top.datasets.erase(named.first);
    describe_result(top, identity_, status);
  });
  file_->commit(std::move(top), stack, [&] { confirm_own_work(); });
  return status;
}

std::string Assembly::write(const Record* interrupted, bool with_data) {
  const FinishedMembers finished(directory_, stamp_, study_.size(), ranks_.chosen());
  if (std::exchange(reports_losses_, false)) finished.report_losses();
  return study_.is_sweep() ? write_sweep(finished, with_data)
                           : write_single_run(finished, interrupted, with_data);
}

void Assembly::merge() {
  reports_losses_ = true;
  finish();
}

bool Assembly::finish(const Record* interrupted, bool in_haste) {
  std::string status;
  ranks_.run([&](const Communicator& ranks) {
    bool too_large = false;
    ranks.on_root([&] {
      confirm_own_work();
      too_large =
          in_haste && study_.keeps_members() && bytes_held(directory_) > most_bytes_in_haste;
    });
    too_large = ranks.any(too_large);
    try {
      status = write(interrupted, !too_large);
    } catch (const StorageError&) {
      begin_file();
      // Reading all fields beforehand would double the cost of every sound result.
      const bool mended =
          FinishedMembers(directory_, stamp_, study_.size(), ranks).set_aside_damaged();
      // A stopped run's snapshots are judged once it has finished.
      const bool spares_snapshots = ranks.any(interrupted != nullptr) && !too_large;
      if (!mended && !spares_snapshots) throw;
      status = write(interrupted, !too_large && !spares_snapshots);
    }
  });
  ranks_.all().on_root([&] {
    // A sweep's failed members may be tried again, and the others are then copied from here.
    if (status == "complete" || (status == "failed" && !study_.is_sweep())) {
      discard_work(directory_);
    }
  });
  return ranks_.all().any(status == "partial");
}

}  // namespace gaussgap
