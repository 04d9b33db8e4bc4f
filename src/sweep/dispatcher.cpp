#include "sweep/dispatcher.hpp"

#include <algorithm>
#include <chrono>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

constexpr int wants_member = 0;
constexpr int wants_closing = 1;
constexpr int request_tag = 1;
constexpr int answer_tag = 2;

}  // namespace

Dispatcher::Dispatcher(const Communicator& ranks, std::vector<Index> members, int groups)
    : ranks_(ranks.split(0)), members_(std::move(members)), groups_(groups) {
  if (groups == 1) return;
  int support = 0;
  MPI_Query_thread(&support);
  if (support < MPI_THREAD_MULTIPLE) {
    throw ComputeError("a sweep on several groups needs an MPI with MPI_THREAD_MULTIPLE");
  }
  if (ranks_.is_root()) server_ = std::thread([this] { serve(); });
}

Dispatcher::~Dispatcher() {
  serving_ = false;
  if (server_.joinable()) server_.join();
}

Index Dispatcher::answer(int request) {
  if (request == wants_closing) closed_ = true;
  if (closed_) return -1;
  const Index position = requests_++;
  return position < std::ssize(members_) ? members_[position] : -1;
}

Index Dispatcher::ask(int request) {
  if (ranks_.is_root()) return answer(request);
  std::int64_t member = -1;
  MPI_Sendrecv(&request, 1, MPI_INT, 0, request_tag, &member, 1, MPI_INT64_T, 0, answer_tag,
               ranks_.get(), MPI_STATUS_IGNORE);
  return member;
}

std::optional<Index> Dispatcher::next() {
  const Index member = ask(wants_member);
  return member >= 0 ? std::optional(member) : std::nullopt;
}

void Dispatcher::close() { ask(wants_closing); }

Index Dispatcher::finished() const { return std::max<Index>(0, requests_ - groups_); }

void Dispatcher::serve() {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  auto last_request = Clock::now();
  while (serving_) {
    int waiting = 0;
    MPI_Status status;
    // A probe that moves a message along may not report it until the next one.
    for (int probe = 0; probe < 2 && waiting == 0; ++probe) {
      MPI_Iprobe(MPI_ANY_SOURCE, request_tag, ranks_.get(), &waiting, &status);
    }
    if (waiting == 0) {
      // A blocking receive would spin. Sleeping in proportion to the time between requests keeps
      // both the wait and the polling to a few percent of a member's time.
      std::this_thread::sleep_for(
          std::clamp<Clock::duration>((Clock::now() - last_request) / 32, 50us, 10ms));
      continue;
    }
    int request = 0;
    MPI_Recv(&request, 1, MPI_INT, status.MPI_SOURCE, request_tag, ranks_.get(), MPI_STATUS_IGNORE);
    const std::int64_t member = answer(request);
    MPI_Send(&member, 1, MPI_INT64_T, status.MPI_SOURCE, answer_tag, ranks_.get());
    last_request = Clock::now();
  }
}

}  // namespace gaussgap
