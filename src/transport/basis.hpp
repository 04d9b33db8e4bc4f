#pragma once

#include "transport/forest.hpp"
#include "transport/potentials.hpp"

namespace gaussgap::transport {

/// A basis of the network simplex: a spanning tree that carries the plan, and potentials under
/// which its arcs have a reduced cost of zero. Pivots keep the tree strongly feasible, so
/// degenerate ones cannot cycle.
class Basis {
 public:
  /// Takes the forest's tree, and cancels the cycles of its other flows at no extra cost.
  void load(Forest& forest);

  /// Brings in an arc of negative reduced cost.
  void pivot(Node source, Node target, Cost reduced_cost);

  Node root() const { return static_cast<Node>(tree_.size()) - 1; }
  const Branch& branch(Node node) const { return tree_[node]; }
  const Potentials& potentials() const { return potentials_; }
  Cost reduced_cost(Node source, Node target, Cost cost) const {
    return cost - potentials_[source] + potentials_[target];
  }

 private:
  /// The nodes from one end of the entering arc up to, but without, the two ends' common ancestor.
  using Path = std::span<const Node>;

  std::array<Path, 2> find_cycle(Node from, Node to);
  template <bool forwards>
  void push(Node from, Node to, Mass carried, Cost reduced_cost);
  void update_path(Path path, Mass first_change, std::int32_t growth);

  Buffer<Branch> tree_;
  Potentials potentials_;
  std::array<Buffer<Node>, 2> paths_;
};

}  // namespace gaussgap::transport
