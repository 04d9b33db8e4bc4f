#include "parallel/communicator.hpp"

#include <algorithm>
#include <limits>
#include <new>
#include <numeric>

#include "base/errors.hpp"
#include "base/refutation.hpp"

// MPI's default handler aborts the job on an error, so its return codes need no check.
namespace gaussgap {

int message_count(std::size_t count) {
  if (count > static_cast<std::size_t>(std::numeric_limits<int>::max())) {
    throw ComputeError("a message of {} items is past MPI's limit", count);
  }
  return static_cast<int>(count);
}

Communicator::Communicator(std::shared_ptr<const MPI_Comm> handle) : handle_(std::move(handle)) {
  MPI_Comm_rank(get(), &rank_);
  MPI_Comm_size(get(), &size_);
}

Communicator Communicator::world() {
  return Communicator(std::make_shared<const MPI_Comm>(MPI_COMM_WORLD));
}

Communicator Communicator::self() {
  return Communicator(std::make_shared<const MPI_Comm>(MPI_COMM_SELF));
}

Range Communicator::share(Index count, int rank) const {
  const auto first = [&](Index r) { return r * (count / size_) + std::min(r, count % size_); };
  return {first(rank), first(rank + 1)};
}

Communicator Communicator::split(int colour) const {
  std::shared_ptr<MPI_Comm> part(new MPI_Comm(MPI_COMM_NULL), [](MPI_Comm* owned) {
    MPI_Comm_free(owned);
    delete owned;
  });
  MPI_Comm_split(get(), colour, rank_, part.get());
  return Communicator(part);
}

void Communicator::barrier() const { MPI_Barrier(get()); }

void Communicator::agree(const std::function<void()>& local_work) const {
  enum Kind : std::int64_t { none, input, storage, refutation, compute };
  Kind kind = none;
  std::string message;
  try {
    local_work();
  } catch (const InputError& error) {
    kind = input;
    message = error.what();
  } catch (const StorageError& error) {
    kind = storage;
    message = error.what();
  } catch (const Refutation& error) {
    kind = refutation;
    message = error.what();
  } catch (const std::bad_alloc&) {
    kind = compute;
    message = "out of memory";
  } catch (const std::exception& error) {
    kind = compute;
    message = error.what();
  }
  const int first = static_cast<int>(min(kind == none ? size_ : rank_));
  if (first == size_) return;
  broadcast(message, first);
  switch (broadcast(kind, first)) {
    case input:
      throw InputError("{}", message);
    case storage:
      throw StorageError("{}", message);
    case refutation:
      throw Refutation("{}", message);
    default:
      throw ComputeError("{}", message);
  }
}

void Communicator::on_root(const std::function<void()>& work) const {
  agree([&] {
    if (is_root()) work();
  });
}

double Communicator::sum(double value) const {
  sum_in_place({&value, 1});
  return value;
}

double Communicator::max(double value) const {
  max_in_place({&value, 1});
  return value;
}

void Communicator::sum_in_place(std::span<double> values) const {
  if (size_ == 1) return;
  MPI_Allreduce(MPI_IN_PLACE, values.data(), message_count(values.size()), MPI_DOUBLE, MPI_SUM,
                get());
}

void Communicator::max_in_place(std::span<double> values) const {
  if (size_ == 1) return;
  MPI_Allreduce(MPI_IN_PLACE, values.data(), message_count(values.size()), MPI_DOUBLE, MPI_MAX,
                get());
}

void Communicator::broadcast(std::span<double> values, int root) const {
  MPI_Bcast(values.data(), message_count(values.size()), MPI_DOUBLE, root, get());
}

void Communicator::broadcast(std::string& text, int root) const {
  text.resize(broadcast(static_cast<std::int64_t>(text.size()), root));
  MPI_Bcast(text.data(), message_count(text.size()), MPI_CHAR, root, get());
}

std::int64_t Communicator::broadcast(std::int64_t value, int root) const {
  MPI_Bcast(&value, 1, MPI_INT64_T, root, get());
  return value;
}

std::vector<double> Communicator::concatenate(std::span<const double> values) const {
  std::vector<double> all(message_count(std::size_t(sum(static_cast<double>(values.size())))));
  const int count = static_cast<int>(values.size());
  std::vector<int> counts(size_);
  std::vector<int> offsets(size_);
  MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, get());
  std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  MPI_Allgatherv(values.data(), count, MPI_DOUBLE, all.data(), counts.data(), offsets.data(),
                 MPI_DOUBLE, get());
  return all;
}

}  // namespace gaussgap
