#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "parallel/communicator.hpp"

namespace gaussgap {

/// Hands members to the groups as they become free: dear ones singly, and cheap ones in batches
/// that shrink towards the end.
///
/// A thread on the first rank answers requests, so that rank computes like any other. One-sided MPI
/// would need no thread, but between nodes it may wait for the target's next MPI call.
class Dispatcher {
 public:
  /// All of this matters on the first rank alone.
  struct Orders {
    std::vector<Index> members;
    Index most_failures = 0;  ///< at which no more members go out; 0 for no limit
    /// May be called from the thread.
    std::function<void(const std::string&)> on_first_failure = [](const std::string&) {};
  };

  /// Collective.
  Dispatcher(const Communicator& ranks, Orders orders, int groups);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  /// On the first rank, only after every group has made its last request.
  ~Dispatcher();

  // These are for a group's leader.

  /// Nothing when all members are taken or the dispatcher is closed.
  std::optional<Index> next();
  bool is_between_batches() const { return taken_ == batch_.size(); }
  /// Of the member that next() gave last.
  void report_failure(const std::string& words);
  /// No group is given another batch.
  void close();

  // These are for the first rank.

  /// As far as the groups have told, which they do with each batch and each failure.
  Index finished() const { return finished_; }
  Index failed() const { return failed_; }
  bool met_most_failures() const;

 private:
  struct Request;

  /// Whether the dispatcher is closed, and then the members.
  std::vector<Index> answer(const Request& request, const std::string& failure);
  std::vector<Index> ask(Request request, const std::string& failure = "");
  Index next_batch_size() const;
  void serve();

  Communicator ranks_;
  int groups_;

  std::vector<Index> batch_;
  std::size_t taken_ = 0;
  Index untold_ = 0;  ///< members taken since the last request
  double batch_began_ = 0;

  Orders orders_;
  std::mutex answering_;
  Index handed_out_ = 0;
  bool closed_ = false;
  std::atomic<Index> finished_ = 0;
  std::atomic<Index> failed_ = 0;
  std::atomic<bool> serving_ = true;
  std::thread server_;
};

}  // namespace gaussgap
