#pragma once

#include <array>
#include <span>

#include "transport/lattice.hpp"

namespace gaussgap::transport {

/// A source or a target of the plan in hand.
using Node = std::int32_t;
/// An arc of the tree. At first each has the number of the node that hangs by it.
using ArcId = std::int32_t;

/// A node's place in a rooted tree.
struct Branch {
  Node parent;
  /// The nodes of its subtree.
  std::int32_t size;
  /// What it exchanges with its parent.
  Mass flow;
};

/// The sources of a forest, or its targets.
struct Side {
  Buffer<Node> nodes;
  Buffer<Cell> cells;
};

/// Numbers the ends of a plan's flows and arranges them as a tree.
///
/// Nodes are in depth-first order, tallest subtree first, so that paths and subtrees are close in
/// memory. The root is an artificial last node, from which each component hangs by an empty arc.
/// Every empty arc points towards the root: the tree is strongly feasible.
class Forest {
 public:
  explicit Forest(const Lattice& lattice);

  void build(std::span<const Flow> plan);

  const Lattice& lattice() const { return lattice_; }
  Node size() const { return static_cast<Node>(cells_.size()); }
  Cell cell(Node node) const { return cells_[node]; }
  const Point& point(Node node) const { return points_[node]; }
  bool is_source(Node node) const { return is_source_[node] != 0; }
  /// The source or target at a cell, or -1.
  Node find(bool source, Cell cell) const { return node_at_[source ? 1 : 0][cell]; }
  Cost cost(Node from, Node to) const { return lattice_.cost(points_[from], points_[to]); }
  /// The sources, then the targets.
  std::array<Side, 2> sides() const;
  /// Adds the flow between two nodes to a plan, unless one is the root.
  void append_flow(Node first, Node second, Mass mass, Plan& plan) const {
    if (first == size() || second == size()) return;
    const Node source = is_source(first) ? first : second;
    plan.push_back({cell(source), cell(first ^ second ^ source), mass});
  }

  // These are for the basis to take over.
  Buffer<Branch> branches;
  /// Under these, cost(i, j) - potential[i] + potential[j] is zero on the tree.
  Buffer<Cost> potentials;
  /// Between nodes: the flows that close cycles, and the empty ones that point the wrong way.
  Plan left_out;

 private:
  /// A node under its provisional number, in order of appearance.
  struct Draft {
    Cell cell;
    std::int32_t degree;
    /// The exclusive or of the remaining flows' indices, and of their other ends.
    std::int32_t flows;
    Node others;
    /// First the union-find link, in the end the final number.
    Node label;
    /// The next final number for a node below it.
    Node next_free;
    std::int32_t size;
    bool source;
  };

  Node draft(bool source, Cell cell);
  Node component(Node node);
  /// Adds the flow to the forest unless it closes a cycle.
  bool join(Node source, Node target, std::int32_t flow);
  void connect(std::span<const Flow> plan);
  void peel(std::span<const Flow> plan);
  void number();
  void describe(std::span<const Flow> plan);

  Lattice lattice_;
  std::array<Buffer<Node>, 2> node_at_;
  Buffer<Cell> cells_;
  Buffer<Point> points_;
  Buffer<std::uint8_t> is_source_;
  Buffer<Draft> drafts_;
  /// Children before parents.
  Buffer<Node> order_;
  Buffer<Node> draft_of_;
};

}  // namespace gaussgap::transport
