// On two ranks: the seconds in which the dispatcher answers one request for one member.
#include "sweep/dispatcher.hpp"

#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "parallel/runtime.hpp"
#include "sweep/deadline.hpp"

int main() {
  using namespace gaussgap;
  constexpr int requests = 100'000;
  const Runtime runtime({}, /*mpi_in_threads=*/true);
  const Communicator ranks = Communicator::world();
  if (ranks.size() != 2) return 2;
  // With as many groups as members, every batch is of one.
  Dispatcher dispatcher(ranks, {std::vector<Index>(requests)}, requests);
  if (ranks.is_root()) {
    // Waiting in MPI would spin, and take the thread's core.
    while (dispatcher.finished() < requests) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  } else {
    const double began = seconds_running();
    while (dispatcher.next()) {
    }
    fmt::print("{}\n", (seconds_running() - began) / requests);
  }
  ranks.barrier();
}
