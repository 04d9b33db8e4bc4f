#pragma once

#include <functional>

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
  /// Reads and checks the case, and computes nothing. `spool` may be null if it will not run. The
  /// methods in `failed` are left out, and with them those that cannot do without.
  Experiment(Document document, const Communicator& ranks, Spool* spool, TargetCache& targets,
             const Names& failed = {});
  Experiment(const Experiment&) = delete;
  Experiment& operator=(const Experiment&) = delete;
  ~Experiment();

  /// The case with its defaults and paths filled in.
  const Document& document() const { return document_; }
  /// Its output and description, over all methods.
  Footprint footprint() const;
  /// Of an experiment made on one rank.
  MemoryNeed memory_need() const;
  bool has_methods() const { return !methods_.empty(); }
  /// After an error, the method that threw it; empty if none did.
  std::string method_at_work() const { return at_work_ != nullptr ? at_work_->name : ""; }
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
  /// Completes the work that methods have put off.
  void flush();
  void finish();

 private:
  std::unique_ptr<Method> make_method(const MethodKind& kind, const Table& table,
                                      const Names& failed);
  void for_each_method(const std::function<void(Method&)>& call);
  void persist(State& state);
  void observe();
  void reserve_series();

  Document document_;
  Record record_;
  Table root_;
  Problem problem_;
  Group output_;
  Methods methods_;
  const MethodKind* at_work_ = nullptr;
  Instant now_;
};

}  // namespace gaussgap
