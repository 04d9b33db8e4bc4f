#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "grid/field.hpp"
#include "transport/exact.hpp"

namespace gaussgap::w2 {

/// Measurements of one kind that wait until there is one for every rank, and are then made side by
/// side. Each gives a row of numbers, and the rows are delivered in order, alike on every rank.
/// Every call is collective.
class Queue {
 public:
  /// Runs on a team whose root alone has the data, and whose root's row counts.
  using Task = std::function<std::vector<double>(const Communicator& team)>;
  using Sink = std::function<void(std::span<const double> row)>;

  /// A task holds a few arrays of `cells` numbers. If it is `divisible`, ranks that would be idle
  /// join its team; otherwise its team is one rank.
  Queue(Communicator ranks, Index cells, bool divisible, Index row_size, Sink sink);

  /// The rank on which the next task's data must be.
  int owner() const { return static_cast<int>(std::ssize(tasks_) % ranks_.size()); }
  /// The whole field on owner(), and nothing elsewhere.
  std::vector<double> collect(const Field& field) const { return field.gather(owner()); }
  /// What this rank's last transport problem left for its next.
  std::shared_ptr<transport::WarmStart> warm_start() const { return warm_start_; }

  /// A failure of the task will name `time`.
  void push(double time, Task task);
  /// Delivers a row of NaN in its turn.
  void skip();
  void flush();

 private:
  struct Pending {
    double time = 0;
    Task task;
    Index row = 0;
  };

  /// Runs the tasks from `first` on, at most one a rank, and stores their rows on their owners.
  void run_round(Index first, std::vector<double>& rows) const;

  Communicator ranks_;
  Index cells_;
  bool divisible_;
  Index row_size_;
  Sink sink_;
  Index capacity_;
  std::vector<Pending> tasks_;
  std::vector<bool> skipped_;  ///< one a row
  std::shared_ptr<transport::WarmStart> warm_start_ = std::make_shared<transport::WarmStart>();
};

/// Masses on a grid that are made only when, and where, they are needed.
using LazyMasses = std::function<std::vector<double>()>;

LazyMasses held(std::vector<double> masses);
/// A Gaussian sampled at the cell centres and normalised.
LazyMasses sampled(const Gaussian& law, const Grid& grid);

/// The exact transport problem, for `queue`. Its row is W2, and the certified uncertainty of W2's
/// square.
Queue::Task exact_distance(Grid grid, LazyMasses source, LazyMasses target, const Queue& queue);

/// The exponentials of logarithms that were collected, which may be none.
std::vector<double> exponentials(std::vector<double> logarithms);

}  // namespace gaussgap::w2
