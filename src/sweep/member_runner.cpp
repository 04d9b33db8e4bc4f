#include "sweep/member_runner.hpp"

#include <algorithm>

#include "output/record_file.hpp"
#include "parallel/rendezvous.hpp"
#include "sweep/deadline.hpp"
#include "target/library_potential.hpp"

namespace gaussgap {

MemberRunner::MemberRunner(const Study& study, Workplace work, Communicator ranks,
                           TargetCache& targets, Timing timing)
    : study_(study),
      work_(std::move(work)),
      ranks_(std::move(ranks)),
      rendezvous_(ranks_.split(0)),
      targets_(targets),
      timing_(timing),
      spool_(work_.directory, ranks_),
      journal_(work_.directory) {}

bool MemberRunner::must_stop(double seconds_needed) const {
  return ranks_.any(stop_was_signalled() ||
                    seconds_running() + seconds_needed >= timing_.wall_seconds);
}

double MemberRunner::member_seconds() const { return seconds_running() - member_began_; }

void MemberRunner::make_experiment(Index member) {
  experiment_.reset();
  ranks_.agree([&] {
    experiment_ = std::make_unique<Experiment>(study_.member(member), ranks_, &spool_, targets_);
  });
}

bool MemberRunner::compute(Index member, Checkpoints& checkpoints,
                           const std::function<void(const Experiment&)>& on_step) {
  const bool resumed = checkpoints.restore([&](Checkpoint& checkpoint) {
    State state(checkpoint);
    std::uint32_t stamp = 0;
    state.keep("stamp", stamp);
    if (stamp != work_.stamp) throw StorageError("it belongs to another case");
    make_experiment(member);
    double earlier_seconds = 0;
    state.keep("seconds", earlier_seconds);
    experiment_->resume(state, std::move(checkpoint.record));
    ranks_.agree([&] {
      if (!pieces_present(work_.directory, experiment_->record())) {
        throw StorageError("snapshots that it refers to are gone");
      }
    });
    member_began_ -= earlier_seconds;
  });
  if (!resumed) {
    make_experiment(member);
    experiment_->begin();
  } else if (ranks_.is_root() && !study_.is_sweep()) {
    fmt::print(stderr, "Resuming from the checkpoint at t = {:g}.\n", experiment_->time());
  }

  double saving_seconds = 0;
  double last_saved = seconds_running();
  on_step(*experiment_);
  while (!experiment_->at_end()) {
    const double step_began = seconds_running();
    experiment_->step();
    if (experiment_->at_end()) break;
    on_step(*experiment_);
    const double now = seconds_running();
    const bool stopping = must_stop(now - step_began + saving_seconds);
    const double interval =
        timing_.checkpoint_seconds.value_or(std::max(30.0, 50 * saving_seconds));
    if (!stopping && !ranks_.any(now - last_saved >= interval)) continue;
    checkpoints.save(experiment_->record(), [&](State& state) {
      state.keep("stamp", work_.stamp);
      double seconds = member_seconds();
      state.keep("seconds", seconds);
      experiment_->save(state);
      spool_.sync();
    });
    if (stopping) return false;
    last_saved = seconds_running();
    saving_seconds = last_saved - now;
  }
  experiment_->finish();
  return true;
}

Record MemberRunner::take_record(const std::string& status) {
  Record record;
  const Group top(record, nullptr, "", true);
  if (experiment_) {
    record = std::move(experiment_->record());
    top.attribute("case", toml_document(experiment_->document().root));
  }
  experiment_.reset();
  if (status != "complete") record.pad_series();
  stamp_versions(top);
  top.attribute("status", status);
  top.attribute("seconds", member_seconds());
  top.attribute("report", record.report());
  return record;
}

MemberRunner::Outcome MemberRunner::run(Index member,
                                        const std::function<void(const Experiment&)>& on_step) {
  member_began_ = seconds_running();
  Outcome outcome = Outcome::complete;
  std::string reason;
  Checkpoints checkpoints(work_.directory, member,
                          std::ranges::binary_search(work_.checkpointed, member), ranks_);
  try {
    if (!compute(member, checkpoints, on_step)) {
      interrupted_ = take_record("partial");
      return Outcome::stopped;
    }
  } catch (const std::exception& error) {
    meet_after_failure(rendezvous_, error.what());
    if (dynamic_cast<const StorageError*>(&error) != nullptr) throw;
    outcome =
        dynamic_cast<const InputError*>(&error) != nullptr ? Outcome::bad_input : Outcome::failed;
    reason =
        dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
  }
  const std::string remark = take_library_remark(ranks_);
  if (!remark.empty() && outcome != Outcome::complete) {
    reason += ". " + remark;
  } else if (!remark.empty() && ranks_.is_root() && !std::exchange(remarked_, true)) {
    fmt::print(stderr, "{}\n", remark);
  }

  const bool failed = outcome != Outcome::complete;
  FinishedMember finished{member, failed, take_record(failed ? "failed" : "complete"), work_.stamp};
  if (failed) finished.record.attributes[""]["reason"] = reason;
  spool_.sync();
  ranks_.on_root([&] {
    journal_.append(finished);
    checkpoints.discard();
  });
  return outcome;
}

}  // namespace gaussgap
