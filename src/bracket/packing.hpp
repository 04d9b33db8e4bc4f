#pragma once

#include <functional>

#include "base/state.hpp"
#include "parallel/communicator.hpp"

// What a persist() keeps, as one array in the order of its calls. A path has thousands of small
// fields, which travel and are stored faster so.
namespace gaussgap::bracket {

using Persist = std::function<void(State&)>;

std::vector<double> packed(const Persist& persist);
/// Throws StorageError if the array is too short.
void unpack(const std::vector<double>& values, const Persist& persist);

/// Gives every rank the array of the rank `owner`. Collective.
std::vector<double> packed_by(int owner, const Communicator& ranks, const Persist& persist);

}  // namespace gaussgap::bracket
