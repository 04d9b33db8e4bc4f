#pragma once

#include "experiment/target_cache.hpp"
#include "methods/method.hpp"

namespace gaussgap {

/// One member: its methods on their common clock. All but the constructor and the accessors are
/// collective.
class Experiment {
 public:
  /// Reads and checks the case, and computes nothing. `spool` may be null if it will not run.
  Experiment(Document document, const Communicator& ranks, Spool* spool, TargetCache& targets);
  Experiment(const Experiment&) = delete;
  Experiment& operator=(const Experiment&) = delete;
  ~Experiment();

  /// The case with its defaults and paths filled in.
  const Document& document() const { return document_; }
  Footprint footprint() const;
  Record& record() { return record_; }
  double time() const { return now_.time; }
  double fraction_done() const;
  bool at_end() const { return now_.last; }

  /// Starts at time 0.
  void begin();
  /// Starts where save() left off.
  void resume(State& state);
  void save(State& state);
  /// Moves to the next instant at which anything is due, and observes it.
  void step();
  void finish();

 private:
  void make_methods();
  void persist(State& state);
  void observe();

  Document document_;
  Record record_;
  Context context_;
  Instant now_;
};

}  // namespace gaussgap
