#include "experiment/experiment.hpp"

#include <cmath>

namespace gaussgap {
namespace {

using Switch = MethodKind::Switch;

/// Whether the case can do without [time] and [start]: it asks only for timeless methods.
bool is_timeless(const Table& root) {
  bool any = false;
  for (const MethodKind& kind : method_kinds()) {
    if (!root.has(kind.name)) continue;
    if (kind.needs_time && kind.switched == Switch::by_table) return false;
    any = any || !kind.needs_time;
  }
  return any && !root.has("time");
}

/// A run can stop only between instants, so there are always some fifty of them. They depend on
/// the case alone, which keeps a resumed run equal to an uninterrupted one.
Cadence pauses(const Schedule& schedule) {
  const double interval = std::min(schedule.record_every(), schedule.end());
  return {interval / std::ceil(49.5 * interval / schedule.end()), schedule.end()};
}

}  // namespace

Experiment::Experiment(Document document, const Communicator& ranks, Spool* spool,
                       TargetCache& targets, const Names& failed)
    : document_(std::move(document)),
      root_(Table(document_).with(case_keys())),
      problem_(root_, targets.target_of(document_), is_timeless(root_), ranks),
      output_(record_, spool, "", ranks.is_root()) {
  std::vector<double> steps;
  for (const MethodKind& kind : method_kinds()) {
    if (kind.switched == Switch::by_table && !root_.has(kind.name)) continue;
    if (kind.switched == Switch::by_default && root_.has("time")) root_.fill_default(kind.name, {});
    const Table table = root_.has(kind.name) ? root_.table(kind.name) : root_;
    if (kind.needs_time && !root_.has("time")) continue;
    auto method = make_method(kind, table, failed);
    if (!method) continue;
    if (const std::optional<double> step = method->step()) steps.push_back(*step);
    methods_.push_back({&kind, std::move(method)});
  }
  if (methods_.empty() && failed.empty()) throw InputError("the case switches no method on");
  problem_.schedule.settle(steps);
}

std::unique_ptr<Method> Experiment::make_method(const MethodKind& kind, const Table& table,
                                                const Names& failed) {
  if (failed.empty()) return kind.maker.make(table, problem_, output_, methods_);
  // A start in one of the grid's own forms is drawn from the grid's masses.
  const std::string grid = "fokker_planck";
  const bool lacks_start = std::ranges::count(failed, grid) > 0 &&
                           std::ranges::count(kind.maker.needs, grid) > 0 &&
                           problem_.grid->own_start && !problem_.gaussian_exact_start();
  if (lacks_start || std::ranges::count(failed, kind.name) > 0) return nullptr;
  try {
    return kind.maker.make(table, problem_, output_, methods_);
  } catch (const InputError&) {
    return nullptr;  // The case is valid, so it asks for a method that has failed.
  }
}

void Experiment::for_each_method(const std::function<void(Method&)>& call) {
  for (const auto& [kind, method] : methods_) {
    at_work_ = kind;
    call(*method);
  }
  at_work_ = nullptr;
}

Experiment::~Experiment() {
  // Later methods refer to earlier ones.
  while (!methods_.empty()) methods_.pop_back();
}

Footprint Experiment::footprint() const {
  Footprint total;
  for (const auto& [kind, method] : methods_) {
    const std::string& name = kind->name;
    const Footprint one = method->footprint();
    total.output_bytes += one.output_bytes;
    total.field_bytes += one.field_bytes;
    total.description += fmt::format("{}{}{}{}", total.description.empty() ? "" : "; ", name,
                                     one.description.empty() ? "" : ": ", one.description);
  }
  return total;
}

MemoryNeed Experiment::memory_need() const {
  // The record, its image in a journal or checkpoint, and that image's last enlargement.
  constexpr double copies_of_series = 3;
  MemoryNeed need;
  double largest = 0;
  for (const auto& [kind, method] : methods_) {
    const std::string& name = kind->name;
    const Footprint one = method->footprint();
    (one.divided ? need.divided : need.on_each_rank) += one.memory_bytes;
    need.on_first_rank += copies_of_series * (one.output_bytes - one.field_bytes);
    if (one.memory_bytes <= largest) continue;
    largest = one.memory_bytes;
    need.cause = one.memory_key.empty()
                     ? fmt::format("Most is for [{}], and grows with the size of `target`", name)
                     : fmt::format("Most is for [{}]: lower `{}`", name, one.memory_key);
  }
  if (need.on_first_rank > largest) {
    need.cause = fmt::format("Most is for the values at {} times: raise `time.record_every`",
                             problem_.schedule.records().count());
  }
  return need;
}

double Experiment::fraction_done() const {
  return now_.last ? 1 : now_.time / problem_.schedule.end();
}

void Experiment::begin() {
  const Potential* potential = problem_.dynamics->drift_potential();
  if (potential != nullptr && !potential->coordinate_names().empty()) {
    output_.set_texts("coordinate_name", potential->coordinate_names(), coordinate_axis);
  }
  now_ = {.time = 0, .recorded = true, .last = problem_.schedule.end() == 0};
  for_each_method(&Method::start);
  observe();
  reserve_series();
}

void Experiment::resume(State& state, Record earlier) {
  for_each_method([&](Method& method) {
    method.recall(earlier);
    method.start();
  });
  persist(state);
  record_ = std::move(earlier);
  reserve_series();
}

/// A series that grew by doubling could take twice its size.
void Experiment::reserve_series() {
  for (auto& [path, dataset] : record_.datasets) {
    if (!dataset.series || dataset.axes[0] != time_axis) continue;
    dataset.numbers.reserve(dataset.numbers.size() / dataset.shape[0] *
                            problem_.schedule.records().count());
  }
}

void Experiment::save(State& state) {
  flush();
  persist(state);
}

void Experiment::persist(State& state) {
  state.keep("time", now_.time);
  state.keep("last", now_.last);
  for (const auto& [kind, method] : methods_) {
    int version = state.restoring() ? 1 : kind->version;
    state.hint(kind->name + "/version", version);
    if (version > kind->version) {
      throw InputError("the checkpoint of [{}] is from a later gaussgap", kind->name);
    }
    State own = state.within(kind->name, version);
    method->persist(own);
  }
}

void Experiment::step() {
  const double next_record = problem_.schedule.records().next_after(now_.time);
  double next = pauses(problem_.schedule).next_after(now_.time);
  for (const NamedMethod& named : methods_) {
    const double wanted = named.method->next_stop(now_.time);
    if (wanted > now_.time) next = std::min(next, wanted);
  }
  const bool recorded = next >= next_record || same_time(next, next_record);
  now_ = {recorded ? next_record : next, recorded,
          recorded && next_record == problem_.schedule.end()};
  for_each_method([&](Method& method) { method.advance(now_.time); });
  observe();
}

void Experiment::observe() {
  if (now_.recorded) {
    output_.append("time", now_.time);
    for_each_method([&](Method& method) {
      const auto reason = now_.last ? std::nullopt : method.stop_reason();
      if (!reason) return;
      now_.last = true;
      output_.attribute("stop_reason", *reason);
      output_.note(fmt::format("Stopped at t = {:g}: {}", now_.time, *reason));
    });
  }
  for_each_method([&](Method& method) { method.observe(now_); });
}

void Experiment::flush() { for_each_method(&Method::flush); }

void Experiment::finish() {
  flush();
  for_each_method(&Method::finish);
}

}  // namespace gaussgap
