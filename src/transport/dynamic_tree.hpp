#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "transport/forest.hpp"

namespace gaussgap::transport {

/// The arc that a pivot takes out of the tree. The entering arc inherits its number.
struct Departure {
  ArcId arc;
  /// Its end that was further from the root.
  Node lower;
  /// Whether the subtree below it holds the entering arc's target, and not its source.
  bool with_target;
};

/// The flows of a spanning tree as Sleator and Tarjan's dynamic tree, in which a pivot takes
/// logarithmic time however long its cycle.
///
/// The tree is cut into paths, each a splay tree of its nodes from the top (left) down. The places
/// where a child is missing lie between consecutive nodes, so they hold the arcs; the first holds
/// the arc by which the path hangs.
class DynamicTree {
 public:
  /// `arcs` numbers each node's arc to its parent. The root is the last branch.
  DynamicTree(std::span<const Branch> branches, std::span<const ArcId> arcs, const Forest& forest);

  /// Sends all that it can round the arc's cycle, and keeps the tree strongly feasible.
  Departure pivot(Node source, Node target);

  /// By the arcs' numbers.
  Buffer<Mass> flows() const;

 private:
  enum Direction : std::uint8_t { down, up };

  /// The stretch of a path on one side of a node.
  struct Stretch {
    /// How much can go each way. What has been sent through the whole stretch shows only here, and
    /// reaches the nodes in it when they are visited.
    std::array<Mass, 2> capacity;
    /// A node, or the complement of an arc's number.
    std::int32_t child;
    /// Whether the child has yet to be turned round.
    std::int32_t reversed;

    void send_down(Mass amount) {
      capacity[down] -= amount;
      capacity[up] += amount;
    }
  };

  struct Vertex {
    std::array<Stretch, 2> sides;
    /// In the splay tree; or from its root, the node from which the path hangs.
    Node parent;
    bool is_splay_root;
    /// Fills a cache line.
    std::int64_t unused;

    Mass capacity(int way) const {
      return std::min(sides[0].capacity[way], sides[1].capacity[way]);
    }
    void reverse();
    /// Takes in the changes to the stretch that it heads.
    void catch_up(const Stretch& whole);
  };

  static Stretch no_arc();
  static Stretch arc_above(ArcId arc, Mass flow, bool to_source);
  Stretch headed_by(Node node) const;
  /// Brings a node's child up to date, and returns it.
  Node descend(Node node, int side);
  void rotate(Node node, int side);
  void splay(Node node);
  /// Makes one path from the root to the node, and returns where it left the root's former path.
  Node expose(Node node);
  /// Of the arcs on one side of a node that let nothing go this way, takes out the last on the way.
  Departure cut_full_arc(Node node, int side, Direction way);

  Buffer<Vertex> vertices_;
  /// The exclusive or of each arc's ends.
  Buffer<Node> ends_;
};

}  // namespace gaussgap::transport
