#include "experiment/schedule.hpp"

#include <cmath>
#include <numeric>

namespace gaussgap {
namespace {

constexpr double time_rounding = 1e-11;
constexpr double most_steps = 1e10;
constexpr double most_outputs = 1e7;
constexpr double default_records = 100;

bool divides(double step, double interval) {
  return same_time(std::round(interval / step) * step, interval);
}

double read_interval(const Table& table, std::string_view key, double end, double most) {
  const double interval = table.real(key);
  if (end / interval > most) {
    throw table.error(key, fmt::format("cuts time.end into {:g} parts, past the limit of {:g}",
                                       end / interval, most));
  }
  return interval;
}

}  // namespace

bool same_time(double first, double second) {
  return std::abs(first - second) <= time_rounding * std::min(first, second);
}

Index steps_until(double time, double step) {
  return static_cast<Index>(time / step * (1 + time_rounding));
}

bool Cadence::due(const Instant& instant) const {
  return instant.time == 0 || instant.last || (every_ && divides(*every_, instant.time));
}

double Cadence::next_after(double time) const {
  if (!every_) return end_;
  const double next = static_cast<double>(steps_until(time, *every_) + 1) * *every_;
  return next > end_ || same_time(next, end_) ? end_ : next;
}

Index Cadence::count() const {
  if (!every_) return 2;
  return steps_until(end_, *every_) + (divides(*every_, end_) ? 1 : 2);
}

Keys Schedule::keys() {
  return {
      Key::real("end", Limits::positive(), "The last time, which is always recorded").required(),
      interval_key("record_every", "recorded times", "end / 100, or near it if steps need that")};
}

Key Schedule::interval_key(std::string name, std::string_view between, std::string rule) {
  return Key::real(std::move(name), Limits::positive(),
                   fmt::format("The interval between {}", between))
      .by_rule(std::move(rule));
}

Schedule::Schedule(const Table& time) : table_(time), end_(time.real("end")) {
  if (time.has("record_every"))
    record_every_ = read_interval(time, "record_every", end_, most_outputs);
}

double Schedule::rough_interval() const {
  return table_->has("record_every") ? std::min(record_every_, end_) : end_ / default_records;
}

double Schedule::longest_default_step() const {
  const double interval = table_->has("record_every") ? std::min(record_every_, end_) : end_;
  return interval / std::ceil(interval / std::min(0.01, end_ / 100) * (1 - time_rounding));
}

double Schedule::step(const Table& table) const {
  const double step = read_interval(table, "step", end_, most_steps);
  for (const char* key : {"record_every", "end"}) {
    if (table_->has(key) && !divides(step, table_->real(key))) {
      throw table.error("step", fmt::format("must divide time.{}, but {} / {} is {:.12g}", key,
                                            table_->real(key), step, table_->real(key) / step));
    }
  }
  return step;
}

Cadence Schedule::cadence(const Table& table, std::string_view key,
                          std::optional<double> step) const {
  if (!table.has(key)) return {std::nullopt, end_};
  const double every = read_interval(table, key, end_, most_outputs);
  if (step && !divides(*step, every)) {
    throw table.error(key, fmt::format("must be a multiple of the step, {}", *step));
  }
  return {every, end_};
}

void Schedule::settle(const std::vector<double>& steps) {
  if (!table_ || table_->has("record_every")) return;
  Index common = 0;
  for (const double step : steps) common = std::gcd(common, steps_until(end_, step));
  const double parts = common > 0 ? static_cast<double>(common) : default_records;
  record_every_ = end_ * std::max(1.0, std::round(parts / default_records)) / parts;
  table_->fill("record_every", {record_every_});
}

}  // namespace gaussgap
