#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "input/table.hpp"
#include "methods/schedule.hpp"
#include "output/record.hpp"
#include "target/dynamics.hpp"

namespace gaussgap {

class Field;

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

/// Where a method stands, in one of three forms. Pointers last until it advances.
struct Law {
  std::vector<double> weights;  ///< with `components`, a Gaussian or a mixture
  std::vector<Gaussian> components;
  const Matrix* particles = nullptr;  ///< this rank's, one a row; all weigh the same
  const Field* masses = nullptr;
};

/// The adapter between one table of a case file, its numerics and its group of the result.
///
/// Making one reads and checks its keys and does no more: `check` makes every member's on a single
/// rank, so it is quick, allocates nothing large, writes nothing and never communicates. The other
/// calls are collective, and go to the methods in the order of their stages:
///
///     start; observe(0); { next_stop; advance; observe } ...; flush; finish
///
/// All methods advance before any observes. A checkpoint is flush and then persist, after an
/// observation; resuming is start and then persist, and goes on with next_stop. What start() writes
/// is replaced by the restored record, and stored values are never computed again.
class Method {
 public:
  virtual ~Method() = default;

  virtual Footprint footprint() const = 0;
  /// Sets up the state at time 0.
  virtual void start() = 0;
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
  virtual void persist(State& state) = 0;

  /// Lets the distances from this method to the exact flow and to the target be measured. Local.
  virtual std::optional<Law> law() const { return std::nullopt; }
};

struct NamedMethod {
  std::string name;
  std::unique_ptr<Method> method;
};

/// What the methods of one member share. It outlives them.
struct Context {
  Communicator ranks;
  Table root;    ///< the whole case
  Group output;  ///< the top of the record: output.group("ula")
  std::shared_ptr<const Dynamics> dynamics;
  /// Both are there for every method that needs time.
  std::optional<Gaussian> start;
  Schedule schedule;
  /// Those made so far; all of them from start() on.
  std::vector<NamedMethod> methods;
  /// During the start() of a resume, what had been written before the checkpoint.
  std::optional<Record> resumed = {};

  template <class Adapter>
  Adapter* find() const {
    for (const NamedMethod& named : methods) {
      if (auto* adapter = dynamic_cast<Adapter*>(named.method.get())) return adapter;
    }
    return nullptr;
  }

  /// The potential, or an InputError saying that `table` needs one.
  const Potential& potential_for(const Table& table) const;
};

/// A method may use those of earlier stages. Within a stage the order is alphabetical.
enum class Stage { gaussian_flow, exact_flow, method, distance, commentary };

struct MethodKind {
  enum class Switch {
    by_table,    ///< made if the case has its table
    by_default,  ///< made in any case that has a clock; its table is added if absent
    tableless,   ///< the same, but has no table, and is given the top level in its place
  };

  std::string name;
  Stage stage = Stage::method;
  Keys keys;
  /// May return null, for a method that does not apply or is disabled.
  std::unique_ptr<Method> (*make)(const Table& table, Context& context) = nullptr;
  Switch switched = Switch::by_table;
  bool needs_time = true;
};

/// MethodKind::make for an adapter with the constructor (const Table&, Context&).
template <class Adapter>
std::unique_ptr<Method> make_adapter(const Table& table, Context& context) {
  return std::make_unique<Adapter>(table, context);
}

struct TargetKind {
  std::string name;
  Keys keys;  ///< besides `kind`
  /// Local to a rank. `beta` is the case's; a kind that replaces it looks at root.has("beta").
  std::shared_ptr<const Dynamics> (*make)(const Table& target, const Table& root,
                                          double beta) = nullptr;
};

/// An adapter registers itself in its own file, by a constant at namespace scope:
///
///     const Registration ula_registration(
///         MethodKind{.name = "ula", .keys = {"step"}, .make = make_adapter<UlaMethod>});
struct Registration {
  explicit Registration(MethodKind kind);
  explicit Registration(TargetKind kind);
};

/// In the order in which they run.
const std::vector<MethodKind>& method_kinds();
const std::vector<TargetKind>& target_kinds();

}  // namespace gaussgap
