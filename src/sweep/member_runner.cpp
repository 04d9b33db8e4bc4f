#include "sweep/member_runner.hpp"

#include <algorithm>

#include "base/refutation.hpp"
#include "input/checksum.hpp"
#include "output/record_file.hpp"
#include "parallel/rendezvous.hpp"
#include "sweep/input_files.hpp"
#include "sweep/member_record.hpp"
#include "sweep/progress.hpp"
#include "target/library_potential.hpp"

namespace gaussgap {

MemberRunner::MemberRunner(const Study& study, Workplace work, Journal& journal, Communicator ranks,
                           TargetCache& targets, Timing timing)
    : study_(study),
      work_(std::move(work)),
      journal_(journal),
      ranks_(std::move(ranks)),
      rendezvous_(ranks_.split(0)),
      targets_(targets),
      timing_(timing),
      spool_(study.keeps_members() ? work_.directory : "", ranks_) {}

bool MemberRunner::must_stop(double seconds_needed) const {
  return ranks_.any(timing_.is_up(seconds_needed));
}

double MemberRunner::member_seconds() const { return seconds_running() - member_began_; }

bool MemberRunner::is_repair() const {
  return std::ranges::binary_search(work_.repair.members, member_);
}

std::uint32_t MemberRunner::repair_mark() const { return is_repair() ? crc_of(hash_.words) : 0; }

void MemberRunner::make_experiment() {
  experiment_.reset();
  ranks_.agree([&] {
    const Study& study = is_repair() ? *work_.repair.study : study_;
    auto all = std::make_unique<Experiment>(study.member(member_), ranks_, &spool_, targets_);
    if (ranks_.is_root()) {
      hash_ = hash_of(all->document());
      if (study_.keeps_members()) case_text_ = toml_document(all->document().root);
    }
    // The filled-in case keeps the recorded times that suited all methods.
    experiment_ = salvage_.empty() ? std::move(all)
                                   : std::make_unique<Experiment>(all->document(), ranks_, &spool_,
                                                                  targets_, salvage_.methods());
  });
}

void MemberRunner::persist(State& state) {
  double seconds = member_seconds();
  state.keep("seconds", seconds);
  if (state.restoring()) {
    member_began_ = seconds_running() - seconds;
    numbers_version_ = 0;
    salvage_ = {};
  }
  state.hint("numbers_version", numbers_version_);
  if (numbers_version_ != numbers_version) numbers_version_ = 0;
  state.keep("salvage", salvage_);
}

bool MemberRunner::resume(const Checkpoints& checkpoints) {
  const bool resumed = checkpoints.restore([&](Checkpoint& checkpoint) {
    State state(checkpoint);
    std::uint32_t stamp = 0;
    state.keep("stamp", stamp);
    if (stamp != work_.stamp) throw StorageError("it belongs to another case");
    persist(state);
    make_experiment();
    std::uint32_t repair = 0;
    state.hint("repair", repair);
    if (ranks_.any(ranks_.is_root() && repair != repair_mark())) return false;
    experiment_->resume(state, std::move(checkpoint.record));
    ranks_.agree([&] {
      if (!pieces_present(work_.directory, experiment_->record())) {
        throw StorageError("snapshots that it refers to are gone");
      }
    });
    return true;
  });
  if (!resumed) {
    member_began_ = seconds_running();
    numbers_version_ = numbers_version;
    salvage_ = {};
  } else if (ranks_.is_root() && !study_.is_sweep()) {
    fmt::print(stderr, "Resuming from the checkpoint at t = {:g}.\n", experiment_->time());
  }
  return resumed;
}

bool MemberRunner::attempt(Checkpoints& checkpoints, const OnStep& on_step) {
  if (!salvage_.empty() || !resume(checkpoints)) {
    make_experiment();
    if (!experiment_->has_methods()) return true;
    experiment_->begin();
  }
  // The member may have read them again, and would bear the hash of their earlier contents.
  ranks_.on_root([&] { require_unchanged(experiment_->document().files); });

  double saving_seconds = 0;
  double last_saved = seconds_running();
  on_step(*experiment_);
  while (!experiment_->at_end()) {
    if (timing_.member_seconds && ranks_.any(member_seconds() > *timing_.member_seconds)) {
      throw ComputeError("it was at t = {:g} when the {} of --member-time had passed",
                         experiment_->time(), duration_in_words(*timing_.member_seconds));
    }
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
      persist(state);
      std::uint32_t repair = repair_mark();
      state.hint("repair", repair);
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

bool MemberRunner::salvage(const std::exception& error) {
  std::string reason =
      dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
  if (const std::string remark = take_library_remark(ranks_); !remark.empty()) {
    reason += ". " + remark;
  }
  const std::string method = experiment_ ? experiment_->method_at_work() : "";
  salvage_.add(method, reason, dynamic_cast<const InputError*>(&error) != nullptr,
               experiment_ ? std::move(experiment_->record()) : Record{});
  experiment_.reset();
  return !method.empty() && dynamic_cast<const Refutation*>(&error) == nullptr;
}

Record MemberRunner::take_record(const std::string& status) {
  Record record;
  const bool finished = experiment_ && experiment_->at_end();
  if (experiment_) record = std::move(experiment_->record());
  experiment_.reset();
  if (!salvage_.empty()) salvage_.complete(record, finished);
  if (status != "complete") record.pad_series();
  const Group top(record, nullptr, "", true);
  if (!case_text_.empty()) top.attribute("case", case_text_);
  stamp_versions(top);
  top.attribute("status", status);
  top.attribute("seconds", member_seconds());
  top.attribute("report", record.report());
  if (status == "failed") top.attribute("reason", salvage_.reason());
  if (is_repair()) top.attribute(overrides_name, work_.repair.overrides);
  if (status == "complete" && numbers_version_ == numbers_version) {
    top.attribute(hash_name, hash_.text());
    list_series(record);
  }
  if (!study_.keeps_members()) keep_only_stacked(record);
  return record;
}

MemberRunner::Outcome MemberRunner::run(Index member, const OnStep& on_step) {
  member_ = member;
  member_began_ = seconds_running();
  case_text_.clear();
  salvage_ = {};
  Checkpoints checkpoints(work_.directory, member,
                          std::ranges::binary_search(work_.checkpointed, member), ranks_);
  for (bool goes_on = true; std::exchange(goes_on, false);) {
    try {
      if (attempt(checkpoints, on_step)) break;
      interrupted_ = take_record("partial");
      return Outcome::stopped;
    } catch (const std::exception& error) {
      meet_after_failure(rendezvous_, error.what());
      if (dynamic_cast<const StorageError*>(&error) != nullptr) throw;
      // Whoever runs a single case wants to hear at once of a fault that shows at once.
      const bool at_once = salvage_.empty() && experiment_ && experiment_->time() == 0;
      goes_on =
          salvage(error) && !(at_once && salvage_.began_with_bad_input() && !study_.is_sweep());
    }
  }
  const std::string remark = take_library_remark(ranks_);
  if (!remark.empty() && ranks_.is_root() && !std::exchange(remarked_, true)) {
    fmt::print(stderr, "{}\n", remark);
  }

  const bool failed = !salvage_.empty();
  FinishedMember finished{member, failed, take_record(failed ? "failed" : "complete"), work_.stamp};
  spool_.sync();
  ranks_.on_root([&] {
    journal_.append(finished);
    if (!checkpoints.exist()) return;
    journal_.sync();
    checkpoints.discard();
  });
  if (!failed) return Outcome::complete;
  return salvage_.began_with_bad_input() ? Outcome::bad_input : Outcome::failed;
}

}  // namespace gaussgap
