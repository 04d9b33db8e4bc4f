#pragma once

#include <vector>

#include "transport/neighbours.hpp"

namespace gaussgap::transport {

/// Follows the edges of shifted subtrees. A pivot can make arcs attractive anywhere along such a
/// fault, far from the pivot itself.
///
/// Each chunk of nodes remembers how far its first potential was from those of the chunks beside it
/// when it last had no attractive arc. Checking that costs a small part of pricing it, and a shift
/// that has been undone leaves no trace. A narrow subtree can pass unseen.
class Faults {
 public:
  Faults(const Neighbours& neighbours, const Potentials& potentials);

  bool crosses(Node chunk) const;
  /// The chunk has no attractive arc. Those across a fault from it become suspects.
  void clear(Node chunk);
  /// The latest suspect that a fault crosses, or -1.
  Node next_suspect();

 private:
  struct Border {
    Cost rise;
    Node other;
  };

  Cost sample(Node chunk) const { return potentials_[chunk * Neighbours::chunk_size]; }

  const Potentials& potentials_;
  /// Those of a chunk are from first_border_[chunk] to the next one's.
  Buffer<Border> borders_;
  std::vector<std::int32_t> first_border_;
  std::vector<Node> suspects_;
};

}  // namespace gaussgap::transport
