#pragma once

#include <cstdint>
#include <vector>

#include "transport/forest.hpp"

namespace gaussgap::transport {

/// The chunks of nodes where pivots were lately found, and more are likely.
class WatchList {
 public:
  /// A chunk is dropped after `patience` vain visits in a row.
  explicit WatchList(std::uint8_t patience) : patience_(patience) {}

  void reset(Node chunks) {
    chunks_.clear();
    visits_left_.assign(chunks, 0);
  }

  std::size_t size() const { return chunks_.size(); }

  void add(Node chunk) {
    if (visits_left_[chunk] == 0) chunks_.push_back(chunk);
    visits_left_[chunk] = patience_;
  }

  /// Visits each chunk once, and returns whether any visit succeeded. Chunks that the visits add
  /// wait for the next scan.
  template <class Visit>
  bool scan(Visit visit) {
    const auto count = std::ssize(chunks_);
    std::ptrdiff_t kept = 0;
    bool any = false;
    for (std::ptrdiff_t k = 0; k < count; ++k) {
      const Node chunk = chunks_[k];
      const bool succeeded = visit(chunk);
      any |= succeeded;
      if (succeeded || --visits_left_[chunk] > 0) chunks_[kept++] = chunk;
    }
    chunks_.erase(chunks_.begin() + kept, chunks_.begin() + count);
    return any;
  }

 private:
  std::uint8_t patience_;
  std::vector<Node> chunks_;
  std::vector<std::uint8_t> visits_left_;
};

}  // namespace gaussgap::transport
