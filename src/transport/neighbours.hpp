#pragma once

#include <algorithm>
#include <array>

#include "transport/basis.hpp"
#include "transport/forest.hpp"

namespace gaussgap::transport {

struct Candidate {
  Node source = 0;
  Node target = 0;
  Cost reduced_cost = 0;
};

/// Prices the arcs that differ from a tree arc by moving one end to the next cell. For a quadratic
/// cost these are nearly always enough to reach the optimum, and they need no list.
///
/// If p is joined to x in the tree, the arc between p and x's neighbour y = x + gap has the reduced
/// cost weight * gap * (gap + 2 * (x - p)) along their axis, plus or minus potential(y) -
/// potential(x). So an edge of the grid bounds that difference from both sides, and keeps only the
/// tightest p of each.
class Neighbours {
 public:
  /// Consecutive nodes are priced in chunks.
  static constexpr Node chunk_size = 16;

  Neighbours(const Forest& forest, const Basis& basis) : forest_(forest), basis_(basis) {}

  /// Follows a load of the basis.
  void reset();
  /// Follows a pivot. The bounds of the leaving arc stay until they mislead best().
  void note_arc(Node source, Node target);
  /// Prices a chunk of nodes. Returns whether one seems to have an attractive arc.
  bool price(Node chunk);
  /// The best arc at the nodes that price() found; a cost of zero if none has one any more.
  Candidate best();

  Node chunks() const { return (forest_.size() - 1) / chunk_size + 1; }
  /// Visits the chunk at the other end of each of this one's edges, or this one if there is none.
  template <class Visit>
  void for_each_beside(Node chunk, Visit visit) const {
    const std::size_t dimension = forest_.lattice().dimension;
    const Node first = chunk * chunk_size;
    const Node end = std::min(first + chunk_size, forest_.size());
    for (std::size_t edge = dimension * first; edge < dimension * end; ++edge) {
      visit(edges_[edge].above / chunk_size);
      visit(edges_[edge].below == forest_.size() ? chunk : edges_[edge].below / chunk_size);
    }
  }

 private:
  /// From a node to the next of its kind along an axis.
  struct Edge {
    /// gap * (gap + 2 * (x - p)) << 32 | p, for the bound from below and for that from above.
    std::array<std::int64_t, 2> bound;
    /// The node itself if there is none.
    Node above;
    /// The root if there is none.
    Node below;
  };

  template <int dimension>
  void connect();
  template <int dimension>
  void note(Node node, Node partner);
  template <int dimension>
  void refresh(Node node);
  template <int dimension>
  Cost least_slack(Node node) const;
  template <int dimension>
  Candidate examine(Node node, Cost slack);
  template <int dimension>
  void price_nodes();
  template <int dimension>
  Candidate search();
  std::int64_t no_bound(int axis) const {
    const std::int64_t gap = forest_.lattice().widest_block(axis);
    return gap * (gap + 2 * std::int64_t{forest_.lattice().extent[axis]}) << 32;
  }

  const Forest& forest_;
  const Basis& basis_;
  Buffer<Edge> edges_;
  /// Of the chunk that was priced last: its first node, their slacks, and which are negative.
  Node first_ = 0;
  std::array<Cost, chunk_size> slacks_{};
  unsigned violated_ = 0;
};

}  // namespace gaussgap::transport
