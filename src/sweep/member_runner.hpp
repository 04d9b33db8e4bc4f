#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>

#include "experiment/experiment.hpp"
#include "output/spool.hpp"
#include "sweep/study.hpp"
#include "sweep/work_directory.hpp"

namespace gaussgap {

struct Timing {
  double wall_seconds = std::numeric_limits<double>::infinity();
  /// By default every 30 seconds, or less often if that would cost over 2% of the time.
  std::optional<double> checkpoint_seconds;
};

/// Runs members on one group of ranks, and stores each as it ends. All calls are collective.
class MemberRunner {
 public:
  enum class Outcome { complete, failed, bad_input, stopped };

  MemberRunner(const Study& study, std::filesystem::path work_directory, Communicator ranks,
               TargetCache& targets, Timing timing);

  /// Calls `on_step` after each instant. Throws StorageError, which is no fault of the member's.
  Outcome run(Index member, const std::function<void(const Experiment&)>& on_step);
  /// Whether a signal has come, or `seconds_needed` more would pass the wall time.
  bool must_stop(double seconds_needed = 0) const;
  /// What the last member had recorded, if it was stopped.
  const Record* interrupted() const { return interrupted_ ? &*interrupted_ : nullptr; }

 private:
  void make_experiment(Index member);
  /// Returns whether the member reached its end.
  bool compute(Index member, const std::function<void(const Experiment&)>& on_step);
  Record take_record(const std::string& status);
  double member_seconds() const;

  const Study& study_;
  std::filesystem::path directory_;
  Communicator ranks_;
  Communicator rendezvous_;  ///< used only after a failure
  TargetCache& targets_;
  Timing timing_;
  Spool spool_;
  Journal journal_;
  std::unique_ptr<Experiment> experiment_;
  double member_began_ = 0;
  std::optional<Record> interrupted_;
};

}  // namespace gaussgap
