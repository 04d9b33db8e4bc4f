#include "sweep/execution.hpp"

#include <algorithm>

#include "output/file.hpp"
#include "output/tape.hpp"
#include "sweep/dispatcher.hpp"
#include "sweep/progress.hpp"
#include "sweep/result_file.hpp"
#include "sweep/survey.hpp"

namespace gaussgap {
namespace {

/// The work of one group of ranks, over which it is collective.
Execution take_members(const Study& study, Index pending, Dispatcher& dispatcher,
                       MemberRunner& runner, const Communicator& group, Progress progress) {
  const auto report = [&](const Experiment& running) {
    const Index finished = dispatcher.finished();
    const double fraction =
        (static_cast<double>(finished) + running.fraction_done()) / static_cast<double>(pending);
    progress.update(fraction, [&] {
      return study.is_sweep() ? fmt::format("{} of {} members", finished, pending)
                              : fmt::format("t = {:.4g}", running.time());
    });
  };
  Execution execution;
  try {
    for (bool first = true; !execution.stopped; first = false) {
      const Index member = group.broadcast(group.is_root() ? dispatcher.next().value_or(-1) : -1);
      if (member < 0) return execution;
      // A job that is always short of time still gets somewhere.
      const auto outcome = !first && runner.must_stop() ? MemberRunner::Outcome::stopped
                                                        : runner.run(member, report);
      execution.bad_input |= outcome == MemberRunner::Outcome::bad_input;
      execution.stopped = outcome == MemberRunner::Outcome::stopped;
    }
  } catch (const StorageError&) {
    if (group.is_root()) dispatcher.close();
    throw;
  }
  if (group.is_root()) dispatcher.close();
  return execution;
}

/// Collective. The first rank knows the `identity`.
Workplace share_workplace(const std::filesystem::path& directory, const Identity& identity,
                          const Communicator& ranks) {
  std::vector<Index> members;
  ranks.on_root([&] { members = members_with_checkpoints(directory); });
  ranks.broadcast_resizing(members);
  return {directory,
          static_cast<std::uint32_t>(ranks.broadcast(Index{identity.stamp})),
          {members.begin(), members.end()}};
}

/// Collective. Computes the `members`, which the first rank knows, in groups of at least
/// `group_size` ranks. Its logs are closed when it returns, as NFS needs before they are removed.
Execution compute_members(const Study& study, std::vector<Index> members, const Workplace& work,
                          int group_size, TargetCache& targets, const Timing& timing,
                          const Communicator& ranks) {
  const Index pending = ranks.broadcast(std::ssize(members));
  const int groups = static_cast<int>(std::clamp<Index>(pending, 1, ranks.size() / group_size));
  const Communicator group =
      ranks.split(static_cast<int>(Index{ranks.rank()} * groups / ranks.size()));
  MemberRunner runner(study, work, group, targets, timing);
  Execution execution;
  {
    Dispatcher dispatcher(ranks, std::move(members), groups);
    ranks.agree([&] {
      execution =
          take_members(study, pending, dispatcher, runner, group, Progress(ranks.is_root()));
    });
  }
  return {ranks.any(execution.stopped), ranks.any(execution.bad_input), runner.take_interrupted()};
}

}  // namespace

Execution execute(Study study, const std::filesystem::path& result, const ExecutionOptions& options,
                  const Communicator& ranks) {
  std::int64_t defaults_version = 0;
  ranks.on_root([&] { defaults_version = defaults_version_for(result, options.resume); });
  study.keep_defaults_of(ranks.broadcast(defaults_version));
  TargetCache targets;
  Survey found = survey(study, ranks, targets);
  found.identity.defaults_version = defaults_version;
  const int fewest_ranks = ranks_per_member_for(study, found, ranks);
  const int group_size = options.ranks_per_member > 0 ? options.ranks_per_member : fewest_ranks;

  const std::filesystem::path directory = work_directory_of(result);
  ResumeOptions resume = options.resume;
  bool final = false;
  ranks.on_root([&] {
    for (const std::filesystem::path& input : found.files) require_apart(result, input);
    final = result_is_final(result, study, found.identity, resume);
  });
  std::optional<WorkLock> lock;
  std::optional<Identity> admitted;
  if (!ranks.any(final)) {
    lock.emplace(directory, resume.shard.value_or(Shard{}), ranks);
    ranks.on_root([&] { admitted = admit(result, study, found.identity, resume); });
  }
  if (!ranks.any(admitted.has_value())) {
    if (ranks.is_root())
      fmt::print(stderr, "{} already holds the result of this case.\n", result.string());
    return {};
  }
  const Identity identity = admitted.value_or(Identity{});

  // Damage to fields shows only in assembling, and takes one more round.
  constexpr int most_rounds = 3;
  for (int round = 0; round < most_rounds; ++round, resume.retry_failed = false) {
    std::vector<Index> members;
    ranks.on_root([&] {
      members = pending_members(directory, study, identity, resume);
      if (std::ssize(members) < study.size() && !resume.shard) {
        fmt::print(stderr, "Resuming: {} of {} members are left.\n", members.size(), study.size());
      }
    });
    Execution execution =
        compute_members(study, std::move(members), share_workplace(directory, identity, ranks),
                        group_size, targets, options.timing, ranks);
    if (resume.shard) {
      ranks.on_root([&] { lock->confirm(); });
      return execution;
    }
    const Record* interrupted =
        execution.interrupted && !study.is_sweep() ? &*execution.interrupted : nullptr;
    const bool lacks_members =
        assemble_result(result, {study, identity, *lock, interrupted, execution.stopped}, ranks);
    if (execution.stopped || !lacks_members) return execution;
  }
  throw StorageError("what is stored in {} is damaged again and again", directory.string());
}

}  // namespace gaussgap
