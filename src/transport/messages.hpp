#pragma once

#include "parallel/communicator.hpp"
#include "transport/buffer.hpp"

namespace gaussgap::transport {

/// Collective. Gives every rank a copy of the root's plain values.
template <class T>
void broadcast_from_root(const Communicator& ranks, Buffer<T>& values) {
  static_assert(sizeof(T) % sizeof(std::int32_t) == 0);
  const std::int64_t size = ranks.broadcast(std::ssize(values));
  ranks.agree([&] { values.resize(size); });
  MPI_Bcast(values.data(), message_count(values.size() * sizeof(T) / sizeof(std::int32_t)),
            MPI_INT32_T, 0, ranks.get());
}

}  // namespace gaussgap::transport
