#pragma once

#include "experiment/method.hpp"
#include "experiment/target_cache.hpp"

namespace gaussgap {

/// The memory that a member takes at its peak, besides the program and its target.
struct MemoryNeed {
  double on_each_rank = 0;
  double divided = 0;
  double on_first_rank = 0;
  std::string cause;  ///< what takes most, and the key that lowers it

  double total() const { return on_each_rank + divided + on_first_rank; }
};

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
  /// Its output and description, over all methods.
  Footprint footprint() const;
  /// Of an experiment made on one rank.
  MemoryNeed memory_need() const;
  Record& record() { return record_; }
  double time() const { return now_.time; }
  double fraction_done() const;
  bool at_end() const { return now_.last; }

  /// Starts at time 0.
  void begin();
  /// Starts where save() left off.
  void resume(State& state, Record earlier);
  void save(State& state);
  /// Moves to the next instant at which anything is due, and observes it.
  void step();
  void finish();

 private:
  void persist(State& state);
  void observe();
  void reserve_series();

  Document document_;
  Record record_;
  Table root_;
  Problem problem_;
  Group output_;
  Methods methods_;
  Instant now_;
};

}  // namespace gaussgap
