#include "transport/basis.hpp"

#include <algorithm>
#include <limits>

namespace gaussgap::transport {

void Basis::load(Forest& forest) {
  tree_.swap(forest.branches);
  potentials_.assign(tree_, forest.potentials);
  for (Buffer<Node>& path : paths_) make_room(path, tree_.size());
  for (const Flow& flow : forest.left_out) {
    if (flow.mass == 0) continue;
    const Cost reduced =
        reduced_cost(flow.source, flow.target, forest.cost(flow.source, flow.target));
    if (reduced < 0) {
      push<true>(flow.source, flow.target, flow.mass, reduced);
    } else {
      push<false>(flow.target, flow.source, flow.mass, -reduced);
    }
  }
}

void Basis::pivot(Node source, Node target, Cost reduced_cost) {
  push<true>(source, target, 0, reduced_cost);
}

// The node of the smaller subtree cannot be the other's ancestor, so it climbs.
inline std::array<Basis::Path, 2> Basis::find_cycle(Node from, Node to) {
  const Branch* const tree = tree_.data();
  Node* from_end = paths_[0].data();
  Node* to_end = paths_[1].data();
  while (from != to) {
    if (tree[from].size < tree[to].size) {
      *from_end++ = from;
      from = tree[from].parent;
    } else {
      *to_end++ = to;
      to = tree[to].parent;
    }
  }
  return {Path(paths_[0].data(), from_end), Path(paths_[1].data(), to_end)};
}

/// Arcs alternate in direction along a path, and so does the change of their flow.
inline void Basis::update_path(Path path, Mass first_change, std::int32_t growth) {
  Branch* const tree = tree_.data();
  for (const Node node : path) {
    tree[node].flow += first_change;
    tree[node].size += growth;
    first_change = -first_change;
  }
}

/// Sends as much as it can from `from` to `to` and back through the tree: along an arc that already
/// has the flow `carried`, or against it. Of the arcs that this empties, the last after the common
/// ancestor leaves.
template <bool forwards>
void Basis::push(Node from, Node to, Mass carried, Cost reduced_cost) {
  const auto [from_path, to_path] = find_cycle(from, to);
  constexpr std::ptrdiff_t first_loser = forwards ? 0 : 1;
  Mass amount = forwards ? std::numeric_limits<Mass>::max() : carried;
  std::ptrdiff_t from_blocker = -1;
  for (std::ptrdiff_t k = first_loser; k < std::ssize(from_path); k += 2) {
    const Mass flow = tree_[from_path[k]].flow;
    from_blocker = flow < amount ? k : from_blocker;
    amount = std::min(flow, amount);
  }
  // Nothing can flow out of the root.
  if (!from_path.empty() && tree_[from_path.back()].parent == root() && amount > 0) {
    from_blocker = std::ssize(from_path) - 1;
    amount = 0;
  }
  std::ptrdiff_t to_blocker = -1;
  for (std::ptrdiff_t k = first_loser; amount > 0 && k < std::ssize(to_path); k += 2) {
    const Mass flow = tree_[to_path[k]].flow;
    to_blocker = flow <= amount ? k : to_blocker;
    amount = std::min(flow, amount);
  }

  const bool to_side = to_blocker >= 0;
  const Path inner = to_side ? to_path : from_path;
  const Path stem = inner.first((to_side ? to_blocker : from_blocker) + 1);
  const std::int32_t moved = stem.empty() ? 0 : tree_[stem.back()].size;
  update_path(to_side ? from_path : to_path, forwards ? -amount : amount, moved);
  update_path(inner, forwards ? -amount : amount, -moved);
  if (stem.empty()) return;

  const Node parent = to_side ? from : to;
  Branch branch{parent, moved, forwards ? carried + amount : carried - amount};
  for (const Node node : stem) {
    const Branch old = tree_[node];
    tree_[node] = branch;
    // The old size has just lost that of the whole subtree.
    branch = {node, -old.size, old.flow};
  }
  potentials_.move(stem, parent, moved, to_side ? -reduced_cost : reduced_cost);
}

}  // namespace gaussgap::transport
