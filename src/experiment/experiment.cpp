#include "experiment/experiment.hpp"

#include <cmath>

#include "output/stored_record.hpp"

namespace gaussgap {
namespace {

using Switch = MethodKind::Switch;

Keys top_level_keys() {
  Keys keys{"title", "beta", "directory", "target", "start", "time", "sweep"};
  for (const MethodKind& kind : method_kinds()) {
    if (kind.switched != Switch::tableless) keys.push_back(kind.name);
  }
  return keys;
}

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
                       TargetCache& targets)
    : document_(std::move(document)),
      context_{ranks, Table(document_), Group(record_, spool, "", ranks.is_root())} {
  const Table& root = context_.root;
  root.allow_only(top_level_keys());
  if (root.has("title")) root.text("title");
  context_.dynamics = targets.target_of(document_);
  const bool timeless = is_timeless(root);
  if (!timeless || root.has("start")) {
    context_.start =
        root.table("start", {"mean", "covariance"}).gaussian(context_.dynamics->dimension());
  }
  if (!timeless) context_.schedule = Schedule(root.table("time", {"end", "record_every"}));
  make_methods();
  context_.schedule.settle();
}

Experiment::~Experiment() {
  // Later methods refer to earlier ones.
  while (!context_.methods.empty()) context_.methods.pop_back();
}

void Experiment::make_methods() {
  const Table& root = context_.root;
  // An adapter may look into another's table, so misspelt keys are found first.
  for (const MethodKind& kind : method_kinds()) {
    if (root.has(kind.name)) root.table(kind.name, kind.keys);
  }
  for (const MethodKind& kind : method_kinds()) {
    if (kind.switched == Switch::by_table && !root.has(kind.name)) continue;
    if (kind.needs_time && !root.has("time")) continue;
    if (kind.switched == Switch::by_default) root.ensure_table(kind.name);
    const Table table = kind.switched == Switch::tableless ? root : root.table(kind.name);
    if (auto method = kind.make(table, context_)) {
      context_.methods.push_back({kind.name, std::move(method)});
    }
  }
  if (context_.methods.empty()) throw InputError("the case switches no method on");
}

Footprint Experiment::footprint() const {
  Footprint total;
  for (const auto& [name, method] : context_.methods) {
    const Footprint one = method->footprint();
    total.output_bytes += one.output_bytes;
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
  for (const auto& [name, method] : context_.methods) {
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
                             context_.schedule.records().count());
  }
  return need;
}

double Experiment::fraction_done() const {
  return now_.last ? 1 : now_.time / context_.schedule.end();
}

void Experiment::begin() {
  const Potential* potential = context_.dynamics->potential();
  if (potential != nullptr && !potential->coordinate_names().empty()) {
    context_.output.set_texts("coordinate_name", potential->coordinate_names(), coordinate_axis);
  }
  now_ = {.time = 0, .recorded = true, .last = context_.schedule.end() == 0};
  for (const NamedMethod& named : context_.methods) named.method->start();
  observe();
  reserve_series();
}

void Experiment::resume(State& state) {
  context_.resumed = record_at_end(state);
  for (const NamedMethod& named : context_.methods) named.method->start();
  context_.resumed.reset();
  persist(state);
  reserve_series();
}

/// A series that grew by doubling could take twice its size.
void Experiment::reserve_series() {
  for (auto& [path, dataset] : record_.datasets) {
    if (!dataset.series || dataset.axes[0] != time_axis) continue;
    dataset.numbers.reserve(dataset.numbers.size() / dataset.shape[0] *
                            context_.schedule.records().count());
  }
}

void Experiment::save(State& state) {
  for (const NamedMethod& named : context_.methods) named.method->flush();
  persist(state);
}

void Experiment::persist(State& state) {
  state.keep(now_.time);
  state.keep(now_.last);
  for (const NamedMethod& named : context_.methods) named.method->persist(state);
  record_.persist(state);
}

void Experiment::step() {
  const double next_record = context_.schedule.records().next_after(now_.time);
  double next = pauses(context_.schedule).next_after(now_.time);
  for (const NamedMethod& named : context_.methods) {
    const double wanted = named.method->next_stop(now_.time);
    if (wanted > now_.time) next = std::min(next, wanted);
  }
  const bool recorded = next >= next_record || same_time(next, next_record);
  now_ = {recorded ? next_record : next, recorded,
          recorded && next_record == context_.schedule.end()};
  for (const NamedMethod& named : context_.methods) named.method->advance(now_.time);
  observe();
}

void Experiment::observe() {
  if (now_.recorded) {
    context_.output.append("time", now_.time);
    for (const NamedMethod& named : context_.methods) {
      if (now_.last) break;
      if (const auto reason = named.method->stop_reason()) {
        now_.last = true;
        context_.output.attribute("stop_reason", *reason);
        context_.output.note(fmt::format("Stopped at t = {:g}: {}", now_.time, *reason));
      }
    }
  }
  for (const NamedMethod& named : context_.methods) named.method->observe(now_);
}

void Experiment::finish() {
  for (const NamedMethod& named : context_.methods) named.method->flush();
  for (const NamedMethod& named : context_.methods) named.method->finish();
}

}  // namespace gaussgap
