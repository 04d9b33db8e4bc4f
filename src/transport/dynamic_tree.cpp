#include "transport/dynamic_tree.hpp"

#include <limits>
#include <utility>
#include <vector>

namespace gaussgap::transport {
namespace {

/// Stays above every flow when any flow is added or subtracted.
constexpr Mass unlimited = 4 * total_mass;
constexpr std::int32_t end_of_path = std::numeric_limits<std::int32_t>::min();

}  // namespace

inline void DynamicTree::Vertex::reverse() {
  std::swap(sides[0], sides[1]);
  for (Stretch& side : sides) {
    std::swap(side.capacity[down], side.capacity[up]);
    side.reversed ^= 1;
  }
}

inline void DynamicTree::Vertex::catch_up(const Stretch& whole) {
  if (whole.reversed != 0) reverse();
  const Mass sent = capacity(down) - whole.capacity[down];
  for (Stretch& side : sides) side.send_down(sent);
}

inline DynamicTree::Stretch DynamicTree::no_arc() {
  return {{unlimited, unlimited}, end_of_path, 0};
}

inline DynamicTree::Stretch DynamicTree::arc_above(ArcId arc, Mass flow, bool to_source) {
  return {{to_source ? flow : unlimited, to_source ? unlimited : flow}, ~arc, 0};
}

inline DynamicTree::Stretch DynamicTree::headed_by(Node node) const {
  return {{vertices_[node].capacity(down), vertices_[node].capacity(up)}, node, 0};
}

DynamicTree::DynamicTree(std::span<const Branch> branches, std::span<const ArcId> arcs,
                         const Forest& forest)
    : vertices_(branches.size()), ends_(forest.size()) {
  const Node root = forest.size();
  for (Node node = 0; node < root; ++node) {
    const Branch& branch = branches[node];
    // Nothing can flow out of the root.
    const bool to_source = forest.is_source(node) || branch.parent == root;
    vertices_[node] = {
        {arc_above(arcs[node], branch.flow, to_source), no_arc()}, branch.parent, true};
    ends_[arcs[node]] = node ^ branch.parent;
  }
  vertices_[root] = {{no_arc(), no_arc()}, -1, true};
}

inline Node DynamicTree::descend(Node node, int side) {
  Stretch& stretch = vertices_[node].sides[side];
  vertices_[stretch.child].catch_up(stretch);
  stretch.reversed = 0;
  return stretch.child;
}

/// Lifts the child on this side, which must be up to date, above the node. The node's parent is
/// left pointing at the node.
inline void DynamicTree::rotate(Node node, int side) {
  Vertex& upper = vertices_[node];
  const Node child = upper.sides[side].child;
  Vertex& lower = vertices_[child];
  const Stretch between = upper.sides[side] = lower.sides[1 - side];
  vertices_[between.child < 0 ? node : between.child].parent = node;
  upper.parent = child;
  lower.sides[1 - side] = headed_by(node);
}

void DynamicTree::splay(Node node) {
  const auto side_of = [&](Node parent, Node child) {
    return static_cast<int>(vertices_[parent].sides[1].child == child);
  };
  Vertex& vertex = vertices_[node];
  while (!vertex.is_splay_root) {
    const Node parent = vertex.parent;
    const Node top = vertices_[parent].is_splay_root ? parent : vertices_[parent].parent;
    const Node above = vertices_[top].parent;
    const int outer = side_of(top, parent);
    if (top != parent) descend(top, outer);
    const int inner = side_of(parent, node);
    descend(parent, inner);
    if (top == parent) {
      rotate(parent, inner);
    } else if (inner == outer) {
      rotate(top, outer);
      rotate(parent, inner);
    } else {
      rotate(parent, inner);
      vertices_[top].sides[outer].child = node;
      rotate(top, outer);
    }
    vertex.parent = above;
    vertex.is_splay_root = std::exchange(vertices_[top].is_splay_root, false);
    if (!vertex.is_splay_root) vertices_[above].sides[side_of(above, top)].child = node;
  }
}

Node DynamicTree::expose(Node node) {
  Node below = -1;
  for (; node >= 0; below = std::exchange(node, vertices_[node].parent)) {
    splay(node);
    Stretch& rest = vertices_[node].sides[1];
    if (rest.child >= 0) vertices_[descend(node, 1)].is_splay_root = true;
    rest = below < 0 ? no_arc() : headed_by(below);
    if (below >= 0) vertices_[below].is_splay_root = false;
  }
  return below;
}

Departure DynamicTree::cut_full_arc(Node node, int side, Direction way) {
  const int last = way == down ? 1 : 0;
  while (vertices_[node].sides[side].child >= 0) {
    node = descend(node, side);
    side = vertices_[node].sides[last].capacity[way] == 0 ? last : 1 - last;
  }
  const ArcId arc = ~vertices_[node].sides[side].child;
  const Node lower = side == 0 ? node : node ^ ends_[arc];
  const Node upper = lower ^ ends_[arc];
  splay(lower);
  if (vertices_[lower].sides[0].child >= 0) {
    Vertex& rest = vertices_[descend(lower, 0)];
    rest.is_splay_root = true;
    rest.parent = vertices_[lower].parent;
    splay(upper);
    vertices_[upper].sides[1] = no_arc();
  }
  vertices_[lower].sides[0] = no_arc();
  return {arc, lower, way == up};
}

Departure DynamicTree::pivot(Node source, Node target) {
  // The mass goes down from the apex to the source, and up from the target.
  expose(source);
  const Node apex = expose(target);
  Stretch& ascent = vertices_[apex].sides[1];
  splay(source);
  const Mass descent = source == apex ? unlimited : vertices_[source].capacity(down);
  const Mass amount = std::min(descent, ascent.capacity[up]);
  const bool with_target = amount == ascent.capacity[up] && descent > 0;
  ascent.send_down(-amount);
  if (source != apex) {
    for (Stretch& side : vertices_[source].sides) side.send_down(amount);
  }
  const Departure departure =
      with_target ? cut_full_arc(apex, 1, up) : cut_full_arc(source, 0, down);

  const Node end = with_target ? target : source;
  splay(end);
  vertices_[end].reverse();
  vertices_[end].sides[0] = arc_above(departure.arc, amount, !with_target);
  vertices_[end].parent = source ^ target ^ end;
  ends_[departure.arc] = source ^ target;
  return departure;
}

Buffer<Mass> DynamicTree::flows() const {
  Buffer<Mass> flows(ends_.size());
  std::vector<Stretch> open;
  for (Node node = 0; node < std::ssize(vertices_); ++node) {
    if (vertices_[node].is_splay_root) open.push_back(headed_by(node));
    while (!open.empty()) {
      const Stretch stretch = open.back();
      open.pop_back();
      if (stretch.child >= 0) {
        Vertex vertex = vertices_[stretch.child];
        vertex.catch_up(stretch);
        open.insert(open.end(), vertex.sides.begin(), vertex.sides.end());
      } else if (stretch.child != end_of_path) {
        flows[~stretch.child] = std::min(stretch.capacity[down], stretch.capacity[up]);
      }
    }
  }
  return flows;
}

}  // namespace gaussgap::transport
