#pragma once

#include <array>
#include <optional>
#include <span>

#include "transport/dynamic_tree.hpp"
#include "transport/forest.hpp"
#include "transport/potentials.hpp"

namespace gaussgap::transport {

/// A basis of the network simplex: a spanning tree that carries the plan, and potentials under
/// which its arcs have a reduced cost of zero. Pivots keep the tree strongly feasible, so
/// degenerate ones cannot cycle.
class Basis {
 public:
  explicit Basis(Forest& forest) : forest_(forest) {}

  /// Takes the forest's tree, and cancels the cycles of its other flows at no extra cost.
  void load();

  /// Brings in an arc of negative reduced cost, and returns a node at the arc that left.
  Node pivot(Node source, Node target, Cost reduced_cost);

  /// The tree's arcs between nodes, those to the root left out.
  void append_arcs(Plan& plan) const;
  const Potentials& potentials() const { return potentials_; }
  Cost reduced_cost(Node source, Node target, Cost cost) const {
    return cost - potentials_[source] + potentials_[target];
  }

 private:
  /// The nodes from one end of the entering arc up to, but without, the two ends' common ancestor.
  using Path = std::span<const Node>;

  Node root() const { return forest_.size(); }
  std::array<Path, 2> find_cycle(Node from, Node to);
  template <bool forwards>
  Node push(Node from, Node to, Mass carried, Cost reduced_cost);
  void update_path(Path path, Mass first_change, std::int32_t growth);

  Forest& forest_;
  Potentials potentials_;
  /// Cycles are walked node by node, until they prove so long that the dynamic tree takes over.
  Buffer<Branch> tree_;
  Buffer<ArcId> arcs_;
  std::array<Buffer<Node>, 2> paths_;
  /// How many steps the dynamic tree would have saved since it was last behind.
  std::int64_t excess_steps_ = 0;
  std::optional<DynamicTree> dynamic_;
};

}  // namespace gaussgap::transport
