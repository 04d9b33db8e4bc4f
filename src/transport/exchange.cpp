#include "transport/exchange.hpp"

#include <array>
#include <cstring>

namespace gaussgap::transport {

void send_parts(const Communicator& ranks, const void* items, std::size_t item_bytes,
                std::span<const Range> parts, const std::function<void*(std::size_t)>& room) {
  if (ranks.size() == 1) {
    const std::size_t count = parts[0].size();
    void* const place = room(count);
    const char* const first = static_cast<const char*>(items) + parts[0].begin * item_bytes;
    if (count > 0) std::memcpy(place, first, count * item_bytes);
    return;
  }
  const std::size_t words = item_bytes / sizeof(std::int32_t);
  std::vector<int> counts(ranks.size());
  std::vector<int> firsts(ranks.size());
  ranks.agree([&] {
    for (int rank = 0; rank < ranks.size(); ++rank) {
      counts[rank] = message_count(parts[rank].size() * words);
      firsts[rank] = message_count(parts[rank].begin * words);
    }
  });
  std::vector<int> arriving(ranks.size());
  MPI_Alltoall(counts.data(), 1, MPI_INT, arriving.data(), 1, MPI_INT, ranks.get());
  std::vector<int> places(ranks.size());
  void* place = nullptr;
  ranks.agree([&] {
    std::size_t total = 0;
    for (int rank = 0; rank < ranks.size(); ++rank) {
      places[rank] = message_count(total);
      total += arriving[rank];
    }
    place = room(total / words);
  });
  MPI_Alltoallv(items, counts.data(), firsts.data(), MPI_INT32_T, place, arriving.data(),
                places.data(), MPI_INT32_T, ranks.get());
}

std::vector<Range> wanted_parts(const Communicator& ranks, Range held, Range wanted) {
  const std::vector<double> ends = ranks.concatenate(
      std::array{static_cast<double>(wanted.begin), static_cast<double>(wanted.end)});
  const auto place = [&](double end) {
    return std::clamp(static_cast<Index>(end), held.begin, held.end) - held.begin;
  };
  std::vector<Range> parts;
  for (std::size_t k = 0; k < ends.size(); k += 2)
    parts.push_back({place(ends[k]), place(ends[k + 1])});
  return parts;
}

Problem whole_on_root(const Communicator& ranks, const Problem& problem) {
  const Range wanted{0, ranks.is_root() ? problem.lattice.size() : 0};
  return {problem.lattice, fetch(ranks, problem.source, problem.first, wanted),
          fetch(ranks, problem.target, problem.first, wanted)};
}

Solution whole_on_root(const Communicator& ranks, const Problem& problem, Solution solution) {
  const Range wanted{0, ranks.is_root() ? problem.lattice.size() : 0};
  return {send_to_root(ranks, std::move(solution.plan)),
          fetch(ranks, solution.source_potential, problem.first, wanted),
          fetch(ranks, solution.target_potential, problem.first, wanted)};
}

void add_up(const Communicator& ranks, std::span<Wide> values) {
  if (ranks.size() == 1) return;
  std::vector<Wide> all(values.size() * ranks.size());
  const int bytes = message_count(values.size_bytes());
  MPI_Allgather(values.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, ranks.get());
  std::ranges::fill(values, 0);
  for (std::size_t k = 0; k < all.size(); ++k) values[k % values.size()] += all[k];
}

void add_up(const Communicator& ranks, std::span<std::int32_t> values) {
  if (ranks.size() == 1) return;
  MPI_Allreduce(MPI_IN_PLACE, values.data(), message_count(values.size()), MPI_INT32_T, MPI_SUM,
                ranks.get());
}

}  // namespace gaussgap::transport
