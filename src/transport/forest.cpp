#include "transport/forest.hpp"

#include <algorithm>

namespace gaussgap::transport {

Forest::Forest(const Lattice& lattice) : lattice_(lattice) {
  for (Buffer<Node>& nodes : node_at_) nodes.assign(lattice.size(), -1);
}

void Forest::build(std::span<const Flow> plan) {
  for (Node node = 0; node < size(); ++node) node_at_[is_source_[node]][cells_[node]] = -1;
  connect(plan);
  peel(plan);
  number();
  describe(plan);
  release_if_large(drafts_, order_, draft_of_);
  for (Flow& flow : left_out) flow = {find(true, flow.source), find(false, flow.target), flow.mass};
}

std::array<Side, 2> Forest::sides() const {
  std::array<Side, 2> sides;
  const auto sources = static_cast<std::size_t>(std::ranges::count(is_source_, 1));
  for (const int side : {0, 1}) {
    sides[side].nodes.reserve(side == 0 ? sources : size() - sources);
    sides[side].cells.reserve(sides[side].nodes.capacity());
  }
  for (Node node = 0; node < size(); ++node) {
    Side& side = sides[is_source(node) ? 0 : 1];
    side.nodes.push_back(node);
    side.cells.push_back(cell(node));
  }
  return sides;
}

inline Node Forest::draft(bool source, Cell cell) {
  Node& node = node_at_[source ? 1 : 0][cell];
  if (node < 0) {
    node = static_cast<Node>(drafts_.size());
    drafts_.push_back({cell, 0, 0, 0, node, 0, 1, source});
  }
  return node;
}

inline Node Forest::component(Node node) {
  while (drafts_[node].label != node) {
    node = drafts_[node].label = drafts_[drafts_[node].label].label;
  }
  return node;
}

inline bool Forest::join(Node source, Node target, std::int32_t flow) {
  const Node first = component(source);
  const Node second = component(target);
  if (first == second) return false;
  drafts_[std::max(first, second)].label = std::min(first, second);
  for (const Node end : {source, target}) {
    ++drafts_[end].degree;
    drafts_[end].flows ^= flow;
    drafts_[end].others ^= source ^ target ^ end;
  }
  return true;
}

void Forest::connect(std::span<const Flow> plan) {
  drafts_.clear();
  drafts_.reserve(2 * plan.size());
  left_out.clear();
  std::vector<std::int32_t> hints;
  for (std::int32_t index = 0; index < std::ssize(plan); ++index) {
    const Flow& flow = plan[index];
    if (flow.mass == 0) {
      hints.push_back(index);
      continue;
    }
    const Node source = draft(true, flow.source);
    if (!join(source, draft(false, flow.target), index)) left_out.push_back(flow);
  }
  for (const std::int32_t index : hints) {
    const Node source = find(true, plan[index].source);
    const Node target = find(false, plan[index].target);
    if (source >= 0 && target >= 0) join(source, target, index);
  }
}

// Removes leaves in rounds. A leaf's one remaining flow leads to its parent; the last node of a
// component ends with none, and a degree of zero. A degree of -1 marks a node that will hang from
// the root, since the flow to its parent is empty and points the wrong way.
void Forest::peel(std::span<const Flow> plan) {
  const auto nodes = static_cast<Node>(drafts_.size());
  make_room(order_, nodes + 1);
  Node queued = 0;
  for (Node node = 0; node < nodes; ++node) {
    order_[queued] = node;
    queued += drafts_[node].degree == 1 ? 1 : 0;
  }
  for (Node next = 0; next < nodes; ++next) {
    Draft& leaf = drafts_[order_[next]];
    if (leaf.degree == 0) continue;
    Draft& parent = drafts_[leaf.others];
    parent.flows ^= leaf.flows;
    parent.others ^= order_[next];
    order_[queued] = leaf.others;
    queued += --parent.degree == 1 ? 1 : 0;
    if (plan[leaf.flows].mass == 0 && !leaf.source) {
      left_out.push_back(plan[leaf.flows]);
      leaf.degree = -1;
    } else {
      parent.size += leaf.size;
    }
  }
}

// Parents come before their children, and the tallest child first.
void Forest::number() {
  const auto nodes = static_cast<Node>(drafts_.size());
  make_room(draft_of_, nodes);
  Node next_top = 0;
  for (Node position = nodes - 1; position >= 0; --position) {
    Draft& draft = drafts_[order_[position]];
    Node& free = draft.degree <= 0 ? next_top : drafts_[draft.others].next_free;
    draft.label = free;
    draft.next_free = free + 1;
    free += draft.size;
    draft_of_[draft.label] = order_[position];
  }
}

void Forest::describe(std::span<const Flow> plan) {
  const auto nodes = static_cast<Node>(drafts_.size());
  make_room(cells_, nodes);
  make_room(points_, nodes);
  make_room(is_source_, nodes);
  make_room(potentials, nodes);
  make_room(branches, nodes + 1);
  branches[nodes] = {nodes, nodes + 1, 0};
  for (Node node = 0; node < nodes; ++node) {
    const Draft& draft = drafts_[draft_of_[node]];
    cells_[node] = draft.cell;
    points_[node] = lattice_.point(draft.cell);
    is_source_[node] = draft.source ? 1 : 0;
    node_at_[is_source_[node]][draft.cell] = node;
    branches[node] = {nodes, draft.size, 0};
    potentials[node] = 0;
    if (draft.degree == 0) continue;

    const Node parent = drafts_[draft.others].label;
    potentials[node] = potentials[parent] + (draft.source ? 1 : -1) * cost(node, parent);
    if (draft.degree > 0) branches[node] = {parent, draft.size, plan[draft.flows].mass};
  }
}

}  // namespace gaussgap::transport
