#include "sweep/execution.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "output/file.hpp"
#include "sweep/groups.hpp"
#include "sweep/retry.hpp"
#include "sweep/reuse.hpp"
#include "sweep/survey.hpp"
#include "sweep/work_directory.hpp"

namespace gaussgap {
namespace {

struct SurveyedStudy {
  Study study;
  Survey found;
};

/// One command's work on one result. All calls are collective.
class Job {
 public:
  Job(std::filesystem::path result, ExecutionOptions options, const Communicator& ranks)
      : result_(std::move(result)),
        directory_(work_directory_of(result_)),
        options_(std::move(options)),
        ranks_(ranks),
        io_ranks_(ranks) {
    ranks_.on_root([&] { defaults_version_ = defaults_version_for(result_, options_.resume); });
    defaults_version_ = ranks_.broadcast(defaults_version_);
  }

  Execution run(Study given) {
    const SurveyedStudy overridden = surveyed(std::move(given));
    const std::optional<SurveyedStudy> stored = without_repairs(overridden);
    const Study& study = stored ? stored->study : overridden.study;
    const Survey& found = stored ? stored->found : overridden.found;
    if (stored) repair_.study = &overridden.study;
    const int fewest_ranks =
        std::max(ranks_per_member_for(study, found, ranks_),
                 stored ? ranks_per_member_for(overridden.study, overridden.found, ranks_) : 1);
    if (options_.ranks_per_member == 0) options_.ranks_per_member = fewest_ranks;

    bool final = false;
    ranks_.on_root([&] {
      for (const auto& input : found.files) require_apart(result_, input);
      for (const auto& input : overridden.found.files) require_apart(result_, input);
      for (const auto& input : options_.earlier_results) require_apart(result_, input);
      final = result_is_final(result_, study, found.identity, options_.resume);
    });
    std::optional<Reuse> reuse;
    std::optional<WorkLock> lock;
    std::optional<Identity> admitted;
    if (!ranks_.any(final)) {
      if (reuses()) {
        reuse.emplace(options_.earlier_results, study, found, stored ? &overridden.found : nullptr,
                      io_ranks_);
      }
      lock.emplace(directory_, options_.resume.shard.value_or(Shard{}), ranks_);
      ranks_.on_root([&] { admitted = admit(result_, study, found.identity, options_.resume); });
    }
    if (ranks_.any(admitted.has_value())) {
      ranks_.on_root([&] {
        if (!options_.resume.retry_failed) return;
        retry_.emplace(directory_, options_.resume.shard.value_or(Shard{}), repair_.overrides);
      });
      Execution execution = complete(study, admitted.value_or(Identity{}), reuse, *lock);
      if (retry_ && !execution.stopped) retry_->end();
      return execution;
    }
    if (ranks_.is_root()) {
      fmt::print(stderr, "{} already holds the result of this case.\n", result_.string());
    }
    return {};
  }

 private:
  bool reuses() const { return !options_.earlier_results.empty(); }

  SurveyedStudy surveyed(Study study) {
    study.keep_defaults_of(defaults_version_);
    Survey found = survey(study, ranks_, targets_, reuses());
    found.identity.defaults_version = defaults_version_;
    return {std::move(study), std::move(found)};
  }

  /// The stored case, if that has the first overrides of the given one and not the rest.
  std::optional<SurveyedStudy> without_repairs(const SurveyedStudy& given) {
    const Names& overrides = given.study.overrides();
    if (!options_.resume.retry_failed || !given.study.is_sweep()) return std::nullopt;
    std::optional<Identity> stored;
    ranks_.on_root([&] { stored = identity_to_resume(result_, options_.resume); });
    const auto differs = [&](const SurveyedStudy& candidate) {
      bool any = false;
      ranks_.on_root([&] {
        any = stored &&
              !differences(*stored, candidate.found.identity, candidate.study.whole().root).empty();
      });
      return ranks_.any(any);
    };
    if (!differs(given)) return std::nullopt;
    // A repair cannot change which members there are.
    for (Index kept = std::ssize(overrides) - 1; kept >= 0 && !overrides_sweep(overrides[kept]);
         --kept) {
      try {
        std::optional<Study> shorter;
        ranks_.agree([&] { shorter = given.study.with_first_overrides(kept); });
        SurveyedStudy candidate = surveyed(std::move(*shorter));
        if (differs(candidate)) continue;
        repair_.overrides = fmt::to_string(fmt::join(std::span(overrides).subspan(kept), "; "));
        return candidate;
      } catch (const InputError&) {
        continue;  // The stored case was valid, so it is not this one.
      }
    }
    return std::nullopt;
  }

  /// On the first rank, the members that this job is to compute. `work` learns which are repairs.
  std::vector<Index> pending_members(const Study& study, Workplace& work, bool reports) const {
    std::vector<Index> pending;
    work.repair = repair_;
    io_ranks_.run([&](const Communicator& ranks) {
      const FinishedMembers finished(directory_, work.stamp, study.size(), ranks);
      if (reports) finished.report_losses();
      Index failed_again = 0;
      for (Index member = 0; member < study.size() && ranks.is_root(); ++member) {
        if (!options_.resume.shard.value_or(Shard{}).holds(member)) continue;
        const JournalEntry& entry = finished.entries()[member];
        const bool retries = entry.failed && options_.resume.retry_failed;
        const bool retried = retries && !retry_->has_tried(finished, member);
        if (retries && !retried) ++failed_again;
        if (entry.pending() || retried) pending.push_back(member);
        if (retried && repair_.study != nullptr) work.repair.members.push_back(member);
      }
      if (reports && failed_again > 0) {
        fmt::print(stderr, "Going on with a retry, in which {} members have failed again.\n",
                   failed_again);
      }
    });
    ranks_.on_root([&] { work.checkpointed = members_with_checkpoints(directory_); });
    ranks_.broadcast_resizing(work.checkpointed);
    ranks_.broadcast_resizing(work.repair.members);
    return pending;
  }

  void announce(const Study& study, const std::vector<Index>& pending, const Repair& repair) const {
    if (!ranks_.is_root()) return;
    if (std::ssize(pending) < study.size() && !options_.resume.shard) {
      fmt::print(stderr, "Resuming: {} of {} members are left.\n", pending.size(), study.size());
    }
    if (!repair.members.empty()) {
      fmt::print(stderr, "Trying {} failed members again; they alone get {}.\n",
                 repair.members.size(), repair.overrides);
    }
  }

  /// The first rank knows the `identity`.
  Execution complete(const Study& study, const Identity& identity,
                     const std::optional<Reuse>& reuse, const WorkLock& lock) {
    Workplace work{directory_, static_cast<std::uint32_t>(ranks_.broadcast(Index{identity.stamp}))};
    // Damage to fields shows only in assembling, and takes one more round.
    constexpr int most_rounds = 3;
    for (int round = 0; round < most_rounds; ++round, options_.resume.retry_failed = false) {
      std::vector<Index> members = pending_members(study, work, true);
      announce(study, members, work.repair);
      Execution execution;
      if (reuse) {
        execution.stopped = !reuse->copy(members, work, options_.timing);
        members = pending_members(study, work, false);
      }
      std::optional<Assembly> assembly;
      if (!options_.resume.shard) assembly.emplace(result_, study, identity, lock, io_ranks_);
      if (!execution.stopped) {
        execution = compute_in_groups(study, std::move(members), work, options_, targets_,
                                      assembly ? &*assembly : nullptr, ranks_);
      }
      if (!assembly) {
        ranks_.on_root([&] { lock.confirm(); });
        return execution;
      }
      const Record* interrupted =
          execution.interrupted && !study.is_sweep() ? &*execution.interrupted : nullptr;
      const bool lacks_members = assembly->finish(interrupted, execution.stopped);
      if (execution.stopped || execution.met_most_failures || !lacks_members) return execution;
    }
    throw StorageError("what is stored in {} is damaged again and again", directory_.string());
  }

  std::filesystem::path result_;
  std::filesystem::path directory_;
  ExecutionOptions options_;
  const Communicator& ranks_;
  IoRanks io_ranks_;
  std::int64_t defaults_version_ = 0;
  TargetCache targets_;
  std::optional<Retry> retry_;  ///< on the first rank
  Repair repair_;               ///< without its members
};

}  // namespace

Execution execute(Study study, const std::filesystem::path& result, const ExecutionOptions& options,
                  const Communicator& ranks) {
  return Job(result, options, ranks).run(std::move(study));
}

}  // namespace gaussgap
