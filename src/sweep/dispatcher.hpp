#pragma once

#include <atomic>
#include <optional>
#include <thread>
#include <vector>

#include "parallel/communicator.hpp"

namespace gaussgap {

/// Hands members to the groups as they become free.
///
/// A thread on the first rank answers requests, so that rank computes like any other. One-sided MPI
/// would need no thread, but between nodes it may wait for the target's next MPI call.
class Dispatcher {
 public:
  /// Collective. `members` matters on the first rank alone.
  Dispatcher(const Communicator& ranks, std::vector<Index> members, int groups);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  /// On the first rank, only after every group has made its last request.
  ~Dispatcher();

  /// For a group's leader. Nothing when all members are taken or the dispatcher is closed.
  std::optional<Index> next();
  /// For a group's leader: no group is given another member.
  void close();
  /// On the first rank, how many members have been run, judging by the requests.
  Index finished() const;

 private:
  Index answer(int request);
  Index ask(int request);
  void serve();

  Communicator ranks_;
  std::vector<Index> members_;
  int groups_;
  std::atomic<Index> requests_ = 0;
  std::atomic<bool> closed_ = false;
  std::atomic<bool> serving_ = true;
  std::thread server_;
};

}  // namespace gaussgap
