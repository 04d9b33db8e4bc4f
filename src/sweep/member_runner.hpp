#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "experiment/experiment.hpp"
#include "output/spool.hpp"
#include "sweep/checkpoints.hpp"
#include "sweep/deadline.hpp"
#include "sweep/journal.hpp"
#include "sweep/member_hash.hpp"
#include "sweep/salvage.hpp"
#include "sweep/study.hpp"

namespace gaussgap {

/// The failed members that run under more overrides than the rest.
struct Repair {
  const Study* study = nullptr;
  std::string overrides;       ///< in words
  std::vector<Index> members;  ///< in order
};

/// What all groups know of the work directory as they begin.
struct Workplace {
  std::filesystem::path directory;
  std::uint32_t stamp = 0;          ///< of its Identity
  std::vector<Index> checkpointed;  ///< the members, in order
  Repair repair;
};

/// Runs members on one group of ranks, and stores each as it ends. All calls are collective.
class MemberRunner {
 public:
  enum class Outcome { complete, failed, bad_input, stopped };
  using OnStep = std::function<void(const Experiment&)>;

  MemberRunner(const Study& study, Workplace work, Journal& journal, Communicator ranks,
               TargetCache& targets, Timing timing);

  /// Calls `on_step` after each instant. Throws StorageError, which is no fault of the member's.
  Outcome run(Index member, const OnStep& on_step);
  /// Whether a signal has come, or `seconds_needed` more would pass the wall time.
  bool must_stop(double seconds_needed = 0) const;
  /// What has failed so far in the latest member; empty if nothing has. Local.
  std::string reason() const { return salvage_.reason(); }
  /// What the last member had recorded, if it was stopped.
  std::optional<Record> take_interrupted() { return std::move(interrupted_); }

 private:
  bool is_repair() const;
  /// Marks a checkpoint, since a repair's overrides and files are no part of the stamp.
  std::uint32_t repair_mark() const;
  void make_experiment();
  void persist(State& state);
  bool resume(const Checkpoints& checkpoints);
  /// Returns false if it had to stop early.
  bool attempt(Checkpoints& checkpoints, const OnStep& on_step);
  /// Returns whether other methods may still finish.
  bool salvage(const std::exception& error);
  Record take_record(const std::string& status);
  double member_seconds() const;

  const Study& study_;
  Workplace work_;
  Journal& journal_;
  Communicator ranks_;
  Communicator rendezvous_;  ///< used only after a failure
  TargetCache& targets_;
  Timing timing_;
  Spool spool_;
  bool remarked_ = false;
  std::optional<Record> interrupted_;

  // Of the member in hand.
  Index member_ = 0;
  double member_began_ = 0;
  std::unique_ptr<Experiment> experiment_;
  std::string case_text_;
  MemberHash hash_;
  std::int64_t numbers_version_ = 0;  ///< of the program that began it; 0 if several had a part
  Salvage salvage_;
};

}  // namespace gaussgap
