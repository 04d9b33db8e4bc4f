#include "sweep/groups.hpp"

#include <algorithm>

#include "parallel/petsc_log.hpp"
#include "sweep/dispatcher.hpp"
#include "sweep/progress.hpp"

namespace gaussgap {
namespace {

/// The work of one group of ranks, over which it is collective.
struct GroupWork {
  const Study& study;
  Index pending;
  Dispatcher& dispatcher;
  MemberRunner& runner;
  Assembly* assembly;  ///< if this group is the first rank alone, and writes ahead
  const Communicator& group;
  Progress& progress;

  std::string place_in_words(double time) const {
    if (study.is_sweep()) {
      const Index failed = dispatcher.failed();
      return fmt::format("{} of {} members{}", dispatcher.finished(), pending,
                         failed > 0 ? fmt::format(", {} failed", failed) : "");
    }
    const std::string reason = runner.reason();
    return fmt::format("t = {:.4g}{}", time,
                       reason.empty() ? "" : fmt::format(", after a failure ({:.60})", reason));
  }

  void report(double member_fraction, double time) const {
    const double done = static_cast<double>(dispatcher.finished()) + member_fraction;
    progress.update(done / static_cast<double>(pending), [&] { return place_in_words(time); });
  }

  Index next_member() const {
    if (assembly != nullptr && dispatcher.is_between_batches()) {
      while (!runner.must_stop() && assembly->write_ahead()) report(0, 0);
    }
    return group.broadcast(group.is_root() ? dispatcher.next().value_or(-1) : -1);
  }

  Execution take_members() const {
    using Outcome = MemberRunner::Outcome;
    const MemberRunner::OnStep on_step = [&](const Experiment& running) {
      report(running.fraction_done(), running.time());
    };
    Execution execution;
    try {
      for (bool first = true; !execution.stopped; first = false) {
        const Index member = next_member();
        if (member < 0) return execution;
        // A job that is always short of time still gets somewhere.
        const Outcome outcome =
            !first && runner.must_stop() ? Outcome::stopped : runner.run(member, on_step);
        execution.bad_input |= outcome == Outcome::bad_input;
        execution.stopped = outcome == Outcome::stopped;
        if (outcome == Outcome::complete || execution.stopped || !study.is_sweep()) continue;
        if (group.is_root()) {
          dispatcher.report_failure(fmt::format("{}: {}", study.describe(member), runner.reason()));
        }
        // A member that fails as it starts makes no step.
        report(0, 0);
      }
    } catch (const StorageError&) {
      if (group.is_root()) dispatcher.close();
      throw;
    }
    if (group.is_root()) dispatcher.close();
    return execution;
  }
};

}  // namespace

Execution compute_in_groups(const Study& study, std::vector<Index> members, const Workplace& work,
                            const ExecutionOptions& options, TargetCache& targets,
                            Assembly* assembly, const Communicator& ranks) {
  const Index pending = ranks.broadcast(std::ssize(members));
  const int groups =
      static_cast<int>(std::clamp<Index>(pending, 1, ranks.size() / options.ranks_per_member));
  const Communicator group =
      ranks.split(static_cast<int>(Index{ranks.rank()} * groups / ranks.size()));
  Journal journal(work.directory, ranks);
  MemberRunner runner(study, work, journal, group, targets, options.timing);
  Progress progress(ranks.is_root());
  const auto announce = [&](const std::string& words) {
    progress.remark("The first failure is " + words);
  };
  Dispatcher dispatcher(ranks, {std::move(members), options.most_failures, announce}, groups);
  const bool writes_ahead = ranks.is_root() && groups > 1 && group.size() == 1;
  Execution execution;
  ranks.agree([&] {
    const LoggedEvent event(LogEvent::sweep_members);
    execution = GroupWork{study, pending, dispatcher, runner, writes_ahead ? assembly : nullptr,
                          group, progress}
                    .take_members();
    journal.sync();
  });
  return {ranks.any(execution.stopped), ranks.any(dispatcher.met_most_failures()),
          ranks.any(execution.bad_input), runner.take_interrupted()};
}

}  // namespace gaussgap
