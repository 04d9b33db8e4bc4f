#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>

#include "experiment/experiment.hpp"
#include "output/spool.hpp"
#include "sweep/checkpoints.hpp"
#include "sweep/study.hpp"
#include "sweep/work_directory.hpp"

namespace gaussgap {

struct Timing {
  double wall_seconds = std::numeric_limits<double>::infinity();
  /// By default every 30 seconds, or less often if that would cost over 2% of the time.
  std::optional<double> checkpoint_seconds;
};

/// What all groups know of the work directory as they begin.
struct Workplace {
  std::filesystem::path directory;
  std::uint32_t stamp = 0;          ///< of its Identity
  std::vector<Index> checkpointed;  ///< the members, in order
};

/// Runs members on one group of ranks, and stores each as it ends. All calls are collective.
class MemberRunner {
 public:
  enum class Outcome { complete, failed, bad_input, stopped };

  MemberRunner(const Study& study, Workplace work, Communicator ranks, TargetCache& targets,
               Timing timing);

  /// Calls `on_step` after each instant. Throws StorageError, which is no fault of the member's.
  Outcome run(Index member, const std::function<void(const Experiment&)>& on_step);
  /// Whether a signal has come, or `seconds_needed` more would pass the wall time.
  bool must_stop(double seconds_needed = 0) const;
  /// What the last member had recorded, if it was stopped.
  std::optional<Record> take_interrupted() { return std::move(interrupted_); }

 private:
  void make_experiment(Index member);
  /// Returns whether the member reached its end.
  bool compute(Index member, Checkpoints& checkpoints,
               const std::function<void(const Experiment&)>& on_step);
  Record take_record(const std::string& status);
  double member_seconds() const;

  const Study& study_;
  Workplace work_;
  Communicator ranks_;
  Communicator rendezvous_;  ///< used only after a failure
  TargetCache& targets_;
  Timing timing_;
  Spool spool_;
  Journal journal_;
  std::unique_ptr<Experiment> experiment_;
  double member_began_ = 0;
  bool remarked_ = false;
  std::optional<Record> interrupted_;
};

}  // namespace gaussgap
