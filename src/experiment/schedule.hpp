#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "input/table.hpp"

namespace gaussgap {

inline constexpr double never = std::numeric_limits<double>::infinity();

/// A time at which every method stands still to be observed.
struct Instant {
  double time = 0;
  bool recorded = false;  ///< whether it is in /time
  bool last = false;      ///< at `end`, or at an earlier recorded time if a stopping rule fired
};

/// The multiples of an interval, with the first and last instants: `every`, `save_every`.
class Cadence {
 public:
  /// With no interval, only the first and last instants are due.
  Cadence(std::optional<double> every, double end) : every_(every), end_(end) {}

  bool due(const Instant& instant) const;
  /// For Method::next_stop.
  double next_after(double time) const;
  /// How many instants are due.
  Index count() const;

 private:
  std::optional<double> every_;
  double end_;
};

/// The common clock, from [time].
class Schedule {
 public:
  /// A case without [time], which only [posterior] allows: one instant, at 0.
  Schedule() = default;
  explicit Schedule(const Table& time);

  static Keys keys();
  /// Declares a key for cadence().
  static Key interval_key(std::string name, std::string_view between, std::string rule);

  double end() const { return end_; }

  /// About what record_every() will be.
  double rough_interval() const;
  /// The default step where the target is mild; read_step() takes a whole part of it.
  double longest_default_step() const;
  /// Reads a method's `step`, which must divide `end` and `record_every`; the default of the latter
  /// adapts to it.
  double step(const Table& table) const;
  /// Reads an optional interval such as `save_every`. A stepped method gives its step, which must
  /// divide the interval.
  Cadence cadence(const Table& table, std::string_view key, std::optional<double> step = {}) const;

  /// Called once every method has been made; what follows is valid only after that.
  void settle(const std::vector<double>& steps);
  double record_every() const { return record_every_; }
  Cadence records() const { return {record_every_, end_}; }

 private:
  std::optional<Table> table_;
  double end_ = 0;
  double record_every_ = 1;
};

/// How many whole steps a stepped method has taken at `time`.
Index steps_until(double time, double step);
/// Whether two times differ by no more than the rounding of a multiple of an interval.
bool same_time(double first, double second);

}  // namespace gaussgap
