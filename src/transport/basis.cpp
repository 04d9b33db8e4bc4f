#include "transport/basis.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace gaussgap::transport {

void Basis::load() {
  dynamic_.reset();
  excess_steps_ = 0;
  tree_.swap(forest_.branches);
  potentials_.assign(tree_, forest_.potentials);
  release_if_large(forest_.branches, forest_.potentials);
  make_room(arcs_, root());
  std::iota(arcs_.begin(), arcs_.end(), 0);
  for (Buffer<Node>& path : paths_) make_room(path, tree_.size());
  for (const Flow& flow : forest_.left_out) {
    if (flow.mass == 0) continue;
    const Cost reduced =
        reduced_cost(flow.source, flow.target, forest_.cost(flow.source, flow.target));
    if (reduced < 0) {
      push<true>(flow.source, flow.target, flow.mass, reduced);
    } else {
      push<false>(flow.target, flow.source, flow.mass, -reduced);
    }
  }
}

Node Basis::pivot(Node source, Node target, Cost reduced_cost) {
  // Building the dynamic tree and reading it back cost about this many steps a node.
  constexpr std::int64_t steps_to_build = 20;
  if (!dynamic_ && excess_steps_ > steps_to_build * root()) {
    dynamic_.emplace(tree_, arcs_, forest_);
    release_if_large(tree_, arcs_, paths_[0], paths_[1]);
  }
  if (!dynamic_) return push<true>(source, target, 0, reduced_cost);
  const auto [arc, lower, with_target] = dynamic_->pivot(source, target);
  if (with_target) {
    potentials_.move(arc, lower, target, source, -reduced_cost);
  } else {
    potentials_.move(arc, lower, source, target, reduced_cost);
  }
  return lower;
}

void Basis::append_arcs(Plan& plan) const {
  if (!dynamic_) {
    for (Node node = 0; node < root(); ++node) {
      forest_.append_flow(node, tree_[node].parent, tree_[node].flow, plan);
    }
    return;
  }
  const Buffer<Mass> flows = dynamic_->flows();
  for (ArcId arc = 0; arc < root(); ++arc) {
    const auto [first, second] = potentials_.ends(arc);
    forest_.append_flow(first, second, flows[arc], plan);
  }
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
/// ancestor leaves. Returns a node at that arc.
template <bool forwards>
Node Basis::push(Node from, Node to, Mass carried, Cost reduced_cost) {
  const auto [from_path, to_path] = find_cycle(from, to);
  // A pivot of the dynamic tree takes as long as a walk of this many steps.
  constexpr std::int64_t dynamic_steps = 250;
  excess_steps_ = std::max<std::int64_t>(
      0, excess_steps_ + std::ssize(from_path) + std::ssize(to_path) - dynamic_steps);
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
  if (stem.empty()) return from;

  const Node parent = to_side ? from : to;
  Branch branch{parent, moved, forwards ? carried + amount : carried - amount};
  const ArcId leaving = arcs_[stem.back()];
  ArcId arc = leaving;
  for (const Node node : stem) {
    std::swap(arc, arcs_[node]);
    const Branch old = tree_[node];
    tree_[node] = branch;
    // The old size has just lost that of the whole subtree.
    branch = {node, -old.size, old.flow};
  }
  potentials_.move(leaving, stem.back(), stem.front(), parent,
                   to_side ? -reduced_cost : reduced_cost);
  return stem.back();
}

}  // namespace gaussgap::transport
