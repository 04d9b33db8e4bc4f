#pragma once

#include "base/index.hpp"

namespace gaussgap {

inline constexpr Index pack_size = 4;

/// Four reals at any address, on which arithmetic is elementwise. Left to itself, the compiler
/// vectorises the kernels in three and four dimensions poorly.
using Pack [[gnu::vector_size(pack_size * sizeof(double)), gnu::aligned(8), gnu::may_alias]] =
    double;
/// The same as a local variable, for sums: a Pack may alias, so it would be kept in memory.
using PackSum [[gnu::vector_size(sizeof(Pack))]] = double;

[[gnu::always_inline]] inline Pack& pack(double* first) { return *reinterpret_cast<Pack*>(first); }
[[gnu::always_inline]] inline const Pack& pack(const double* first) {
  return *reinterpret_cast<const Pack*>(first);
}

}  // namespace gaussgap
