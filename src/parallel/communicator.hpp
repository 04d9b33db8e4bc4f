#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace gaussgap {

/// The count of an MPI message, or a ComputeError if it does not fit MPI's int.
int message_count(std::size_t count);

/// A group of ranks. Copies share one MPI communicator, which the last of them frees.
///
/// A collective function of this project throws on every rank or on none. Work that can fail on
/// one rank alone goes through agree().
class Communicator {
 public:
  static Communicator world();
  static Communicator self();

  MPI_Comm get() const { return *handle_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }

  /// This rank's contiguous part of `count` items.
  Range share(Index count) const { return share(count, rank_); }
  Range share(Index count, int rank) const;

  // All that follows is collective.

  Communicator split(int colour) const;
  void barrier() const;

  /// Runs `local_work`; if it throws on any rank, throws the lowest such rank's error on all.
  void agree(const std::function<void()>& local_work) const;
  /// Like agree(), for work that the root does alone.
  void on_root(const std::function<void()>& work) const;

  double sum(double value) const;
  double max(double value) const;
  double min(double value) const { return -max(-value); }
  bool any(bool value) const { return max(value ? 1.0 : 0.0) > 0; }
  void sum_in_place(std::span<double> values) const;
  void max_in_place(std::span<double> values) const;

  void broadcast(std::span<double> values, int root = 0) const;
  void broadcast(std::string& text, int root = 0) const;
  std::int64_t broadcast(std::int64_t value, int root = 0) const;
  /// Gives every rank a copy of the first one's vector of plain values, whatever its size.
  template <class Values>
  void broadcast_resizing(Values& values) const {
    constexpr std::size_t words = sizeof(values[0]) / sizeof(std::int32_t);  // NOLINT(*sizeof*)
    static_assert(words * sizeof(std::int32_t) == sizeof(values[0]));
    const std::int64_t size = broadcast(std::ssize(values));
    agree([&] { values.resize(size); });
    MPI_Bcast(values.data(), message_count(values.size() * words), MPI_INT32_T, 0, get());
  }

  /// Every rank's values, end to end in rank order.
  std::vector<double> concatenate(std::span<const double> values) const;

 private:
  explicit Communicator(std::shared_ptr<const MPI_Comm> handle);

  std::shared_ptr<const MPI_Comm> handle_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace gaussgap
