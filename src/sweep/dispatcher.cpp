#include "sweep/dispatcher.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "base/errors.hpp"
#include "sweep/deadline.hpp"

namespace gaussgap {
namespace {

constexpr int request_tag = 1;
constexpr int answer_tag = 2;

/// A batch lasts long enough for the wait for an answer to be small beside it, and for all groups
/// together to ask no more than a thousand times a second.
constexpr double least_batch_seconds = 0.1;
constexpr double batch_seconds_a_group = 1e-3;
/// A batch is at most this share of a group's part of what is left, so that the groups end together
/// even if its members turn out several times dearer than the last.
constexpr Index batches_in_a_part = 4;

}  // namespace

struct Dispatcher::Request {
  Index wanted = 0;
  Index finished = 0;
  bool failed = false;
  bool closes = false;
};

Dispatcher::Dispatcher(const Communicator& ranks, Orders orders, int groups)
    : ranks_(ranks.split(0)), groups_(groups), orders_(std::move(orders)) {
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

bool Dispatcher::met_most_failures() const {
  return orders_.most_failures > 0 && failed_ >= orders_.most_failures;
}

std::vector<Index> Dispatcher::answer(const Request& request, const std::string& failure) {
  const std::scoped_lock lock(answering_);
  finished_ += request.finished;
  if (request.failed && ++failed_ == 1) orders_.on_first_failure(failure);
  closed_ = closed_ || request.closes || met_most_failures();
  const Index left = closed_ ? 0 : std::ssize(orders_.members) - handed_out_;
  const Index fair = std::max<Index>(1, left / (batches_in_a_part * groups_));
  const Index count = std::min({request.wanted, fair, left});
  const auto first = orders_.members.begin() + std::exchange(handed_out_, handed_out_ + count);
  std::vector<Index> reply{closed_ ? 1 : 0};
  reply.insert(reply.end(), first, first + count);
  return reply;
}

std::vector<Index> Dispatcher::ask(Request request, const std::string& failure) {
  request.finished = std::exchange(untold_, 0);
  if (ranks_.is_root()) return answer(request, failure);
  const std::string message =
      std::string(reinterpret_cast<const char*>(&request), sizeof request) + failure;
  std::vector<Index> reply(1 + request.wanted);
  MPI_Status status;
  MPI_Sendrecv(message.data(), message_count(message.size()), MPI_BYTE, 0, request_tag,
               reply.data(), message_count(reply.size()), MPI_INT64_T, 0, answer_tag, ranks_.get(),
               &status);
  int count = 0;
  MPI_Get_count(&status, MPI_INT64_T, &count);
  reply.resize(count);
  return reply;
}

Index Dispatcher::next_batch_size() const {
  if (batch_.empty()) return 1;
  const double wanted = std::max(least_batch_seconds, batch_seconds_a_group * groups_);
  const double growth = std::min(2.0, wanted / (seconds_running() - batch_began_));
  return std::max<Index>(1, static_cast<Index>(growth * static_cast<double>(batch_.size())));
}

std::optional<Index> Dispatcher::next() {
  if (is_between_batches()) {
    const std::vector<Index> reply = ask({.wanted = next_batch_size()});
    batch_.assign(reply.begin() + 1, reply.end());
    taken_ = 0;
    batch_began_ = seconds_running();
    if (batch_.empty()) return std::nullopt;
  }
  ++untold_;
  return batch_[taken_++];
}

void Dispatcher::report_failure(const std::string& words) {
  const bool closed = ask({.failed = true}, words)[0] != 0;
  if (closed) taken_ = batch_.size();
}

void Dispatcher::close() { ask({.closes = true}); }

void Dispatcher::serve() {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  // The shortest that the system grants. Requests that come faster are awaited awake.
  constexpr auto shortest_sleep = 50us;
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
      // both the wait and the polling to a few percent of a batch's time.
      const Clock::duration idle = Clock::now() - last_request;
      if (idle < shortest_sleep) continue;
      std::this_thread::sleep_for(std::clamp<Clock::duration>(idle / 32, shortest_sleep, 10ms));
      continue;
    }
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    std::string message(bytes, '\0');
    MPI_Recv(message.data(), bytes, MPI_BYTE, status.MPI_SOURCE, request_tag, ranks_.get(),
             MPI_STATUS_IGNORE);
    Request request;
    std::memcpy(&request, message.data(), sizeof request);
    const std::vector<Index> reply = answer(request, message.substr(sizeof request));
    MPI_Send(reply.data(), message_count(reply.size()), MPI_INT64_T, status.MPI_SOURCE, answer_tag,
             ranks_.get());
    last_request = Clock::now();
  }
}

}  // namespace gaussgap
