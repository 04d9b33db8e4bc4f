#include "parallel/rendezvous.hpp"

#include <fmt/format.h>

#include <chrono>
#include <thread>

namespace gaussgap {

void meet_after_failure(const Communicator& ranks, const char* cause) {
  using namespace std::chrono_literals;
  const auto give_up = std::chrono::steady_clock::now() + 60s;
  MPI_Request meeting = MPI_REQUEST_NULL;
  MPI_Ibarrier(ranks.get(), &meeting);
  while (std::chrono::steady_clock::now() < give_up) {
    int all_came = 0;
    MPI_Test(&meeting, &all_came, MPI_STATUS_IGNORE);
    if (all_came != 0) return;
    std::this_thread::sleep_for(100us);
  }
  fmt::print(stderr, "gaussgap: one rank failed alone: {}\n", cause);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

}  // namespace gaussgap
