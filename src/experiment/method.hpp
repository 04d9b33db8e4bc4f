#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "comparison/laws.hpp"
#include "experiment/problem.hpp"
#include "output/record.hpp"

namespace gaussgap {

/// What `gaussgap check` prints of a method, over all ranks together.
struct Footprint {
  double memory_bytes = 0;
  double output_bytes = 0;
  std::string description;  ///< such as "128 x 128 cells"; may be empty
  /// The part of the output that is written at once, by set_field and append_field. The rest waits
  /// in the first rank's memory, which the experiment counts.
  double field_bytes = 0;
  std::string memory_key;  ///< the dotted key that lowers memory_bytes, if one does
  bool divided = false;    ///< whether memory_bytes is shared out among ranks, or each holds it
};

/// Of one mean and one covariance.
inline double moment_bytes(const Problem& problem) {
  const auto dimension = static_cast<double>(problem.dynamics->dimension());
  return 8 * dimension * (dimension + 1);
}

/// The adapter between one table of a case file, its numerics and its group of the result.
///
/// Making one reads and checks its keys and does no more: `check` makes every member's on a single
/// rank, so it is quick, allocates nothing large, writes nothing and never communicates. The other
/// calls are collective, and go to the methods in the order of their stages:
///
///     start; observe(0); { next_stop; advance; observe } ...; flush; finish
///
/// All methods advance before any observes. A checkpoint is flush and then persist, after an
/// observation; resuming is recall, start and persist, and goes on with next_stop. What start()
/// writes is replaced by the restored record, and stored values are never computed again.
class Method {
 public:
  virtual ~Method() = default;

  virtual Footprint footprint() const { return {}; }
  /// If it takes steps of a fixed size, which the recorded times must then suit.
  virtual std::optional<double> step() const { return std::nullopt; }
  /// What had been written before the checkpoint, which lasts through start().
  virtual void recall(const Record& /*earlier*/) {}
  /// Sets up the state at time 0.
  virtual void start() {}
  /// The next time after `now`, if any, at which this method must observe besides recorded ones.
  virtual double next_stop(double /*now*/) const { return never; }
  /// Moves on to `time`, which any method may have asked for. A stepped method takes the steps
  /// that fit (steps_until), and stands exactly at every recorded time.
  virtual void advance(double /*time*/) {}
  /// Asked at recorded times, before observing: a reason makes this instant the last.
  virtual std::optional<std::string> stop_reason() { return std::nullopt; }
  /// Appends one row to each series along /time if the instant is recorded, and what else is due.
  virtual void observe(const Instant& /*instant*/) {}
  /// Completes and writes any deferred work.
  virtual void flush() {}
  /// Writes final values, and the method's lines of the closing summary.
  virtual void finish() {}
  virtual void persist(State& /*state*/) {}

  /// Lets the distances from this method to the exact flow and to the target be measured. Local.
  virtual std::optional<Law> law() const { return std::nullopt; }
};

struct MethodKind;

struct NamedMethod {
  const MethodKind* kind;
  std::unique_ptr<Method> method;
};

/// Those of one member, in the order in which they run.
using Methods = std::vector<NamedMethod>;

/// Within a stage the order is alphabetical.
enum class Stage { gaussian_flow, exact_flow, method, distance, commentary };

/// How an adapter is made, and the methods that it is handed, which must run before it.
struct Maker {
  std::unique_ptr<Method> (*make)(const Table&, const Problem&, const Group& top, Methods& made);
  std::vector<std::string_view> needs;
};

struct MethodKind {
  enum class Switch {
    by_table,    ///< made if the case has its table
    by_default,  ///< made in any case that has a clock; its table is added if absent
    tableless,   ///< the same, but has no table, and is given the top level in its place
  };

  std::string name;
  std::string description = {};
  Stage stage = Stage::method;
  Keys keys = {};
  Maker maker;
  Switch switched = Switch::by_table;
  bool needs_time = true;
  /// Of its fields in a checkpoint. Raise it when they change, and read the old ones under
  /// State::version().
  int version = 1;
};

/// The method of the name `Needed::name`, or null if the case has none. Methods stands for all.
template <class Needed>
Needed* needed_method(Methods& made) {
  if constexpr (std::is_same_v<Needed, Methods>) {
    return &made;
  } else {
    const auto found = std::ranges::find(made, Needed::name,
                                         [](const NamedMethod& named) { return named.kind->name; });
    return found == made.end() ? nullptr : static_cast<Needed*>(found->method.get());
  }
}

/// For an adapter with the constructor (table, problem, top of the record, Needed*...). If it has
/// a static applies(table, problem, Needed*...), it is made only where that is true.
template <class Adapter, class... Needed>
Maker maker() {
  Maker made_by{[](const Table& table, const Problem& problem, const Group& top,
                   [[maybe_unused]] Methods& made) -> std::unique_ptr<Method> {
    if constexpr (requires { &Adapter::applies; }) {
      if (!Adapter::applies(table, problem, needed_method<Needed>(made)...)) return nullptr;
    }
    return std::make_unique<Adapter>(table, problem, top, needed_method<Needed>(made)...);
  }};
  (
      [&] {
        if constexpr (!std::is_same_v<Needed, Methods>) made_by.needs.push_back(Needed::name);
      }(),
      ...);
  return made_by;
}

struct TargetKind {
  std::string name;
  std::string description;
  Keys keys;  ///< besides `kind`
  /// Local to a rank. `beta` is the case's; a kind that replaces it looks at root.has("beta").
  std::shared_ptr<const Dynamics> (*make)(const Table& target, const Table& root,
                                          double beta) = nullptr;
};

/// An adapter registers itself in its own file, by a constant at namespace scope.
struct Registration {
  explicit Registration(MethodKind kind);
  explicit Registration(TargetKind kind);
};

/// In the order in which they run.
const std::vector<MethodKind>& method_kinds();
const std::vector<TargetKind>& target_kinds();
/// The keys of the top level: the problem's, and a table for each method.
const Keys& case_keys();

}  // namespace gaussgap
