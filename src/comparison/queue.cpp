#include "comparison/queue.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/errors.hpp"
#include "numerics/simd/vector_math.hpp"
#include "transport/exact.hpp"

namespace gaussgap::w2 {
namespace {

Index queue_capacity(int ranks, Index cells, bool divisible) {
  if (ranks == 1) return 1;
  const int team = divisible ? transport::ranks_per_problem(cells, ranks, ranks) : 1;
  if (team > 1) return ranks / team;
  // Several small problems a rank even out their times, and take 2 MB at most.
  constexpr Index cells_a_rank = Index{1} << 17;
  return ranks * std::clamp<Index>(cells_a_rank / cells, 1, 16);
}

}  // namespace

Queue::Queue(Communicator ranks, Index cells, bool divisible, Index row_size, Sink sink)
    : ranks_(std::move(ranks)),
      cells_(cells),
      divisible_(divisible),
      row_size_(row_size),
      sink_(std::move(sink)),
      capacity_(queue_capacity(ranks_.size(), cells, divisible)) {}

void Queue::push(double time, Task task) {
  tasks_.push_back({time, std::move(task), std::ssize(skipped_)});
  skipped_.push_back(false);
  if (std::ssize(tasks_) == capacity_) flush();
}

void Queue::skip() {
  skipped_.push_back(true);
  if (tasks_.empty()) flush();
}

void Queue::run_round(Index first, std::vector<double>& rows) const {
  const Index count = std::min<Index>(ranks_.size(), std::ssize(tasks_) - first);
  const int team_size = divisible_ && count < ranks_.size()
                            ? transport::ranks_per_problem(cells_, count, ranks_.size())
                            : 1;
  const bool working = ranks_.rank() < count * team_size;
  const Index place = working ? ranks_.rank() % count : count;
  const Communicator team =
      team_size > 1 ? ranks_.split(static_cast<int>(place)) : Communicator::self();
  if (!working) return;
  const Pending& pending = tasks_[first + place];
  try {
    const std::vector<double> row = pending.task(team);
    if (team.is_root()) std::copy_n(row.begin(), row_size_, &rows[pending.row * row_size_]);
  } catch (const std::runtime_error& error) {
    throw ComputeError("W2 failed at t = {:g}: {}", pending.time, error.what());
  }
}

void Queue::flush() {
  std::vector<double> rows(skipped_.size() * row_size_);
  if (!tasks_.empty()) {
    // Only the last round can form teams, and no rank may be missing from that by an earlier error.
    const Index whole = std::ssize(tasks_) / ranks_.size() * ranks_.size();
    ranks_.agree([&] {
      for (Index first = 0; first < whole; first += ranks_.size()) run_round(first, rows);
    });
    if (whole < std::ssize(tasks_)) ranks_.agree([&] { run_round(whole, rows); });
    ranks_.sum_in_place(rows);
  }
  tasks_.clear();
  const std::vector<bool> skipped = std::exchange(skipped_, {});
  for (std::size_t row = 0; row < skipped.size(); ++row) {
    const std::span<double> values = std::span(rows).subspan(row * row_size_, row_size_);
    if (skipped[row])
      std::fill(values.begin(), values.end(), std::numeric_limits<double>::quiet_NaN());
    sink_(values);
  }
}

LazyMasses held(std::vector<double> masses) {
  return [masses = std::move(masses)]() mutable { return std::move(masses); };
}

LazyMasses sampled(const Gaussian& law, const Grid& grid) {
  return [law, grid] { return sample(law, grid, Communicator::self()).gather(0); };
}

Queue::Task exact_distance(Grid grid, LazyMasses source, LazyMasses target, const Queue& queue) {
  return [grid = std::move(grid), source = std::move(source), target = std::move(target),
          warm_start = queue.warm_start()](const Communicator& team) {
    std::vector<double> from;
    std::vector<double> to;
    team.on_root([&] {
      from = source();
      to = target();
    });
    const transport::ExactResult result =
        transport::solve_exact(team, grid, from, to, {.warm_start = warm_start.get()});
    return std::vector{std::sqrt(result.w2_squared), result.gap};
  };
}

std::vector<double> exponentials(std::vector<double> logarithms) {
  vector_math::exp(logarithms);
  return logarithms;
}

}  // namespace gaussgap::w2
