#pragma once

#include <span>
#include <vector>

#include "transport/forest.hpp"

namespace gaussgap::transport {

/// The potentials of a tree's nodes, kept so that moving a subtree and shifting its potentials
/// costs at most about the square root of the tree's size.
///
/// The tree's Euler tour is a circular list in which a subtree is one stretch, whatever its root.
/// Markers cut the tour into blocks, and a potential is stored relative to its block's offset. A
/// move relabels the few blocks that it cuts, and shifts the offsets of the others.
class Potentials {
 public:
  /// The branches are in depth-first order, followed by the root.
  void assign(std::span<const Branch> branches, std::span<const Cost> potentials);

  Cost operator[](Node node) const {
    return static_cast<Cost>(entries_[node].relative + offset_[entries_[node].block]);
  }

  /// Cuts off the subtree of stem.back(), of `size` nodes, hangs it from `parent` by stem.front(),
  /// and adds `change` to its potentials or subtracts it from all others. The stem leads upwards.
  void move(std::span<const Node> stem, Node parent, std::int32_t size, Cost change);

  template <class Visit>
  void for_each_child(Node node, Visit visit) const {
    const StepId arrival = entries_[node].arrival;
    for (StepId step = steps_[arrival].next; step != (arrival ^ 1); step = steps_[step].next) {
      if (step >= first_marker_) continue;
      visit(steps_[step].node);
      step ^= 1;
    }
  }

 private:
  using StepId = std::int32_t;
  using Block = std::int32_t;
  /// Offsets wander, so they wrap around; only a sum with one has to be in range.
  using Residue = std::uint64_t;

  struct Entry {
    Residue relative;
    Block block;
    /// The step that reaches this node from its parent.
    StepId arrival;
  };
  /// Steps 2k and 2k + 1 cross one arc, in opposite directions. Markers are numbered after them.
  struct Step {
    StepId next;
    StepId previous;
    /// The node whose arrival this is, or nobody().
    Node node;
    Block block;
  };

  /// A spare entry, so that loops over steps need not branch.
  Node nobody() const { return root_ + 1; }
  void link(StepId step, StepId next) {
    steps_[step].next = next;
    steps_[next].previous = step;
  }
  void set_block(Entry& entry, Block block) {
    entry.relative += offset_[entry.block] - offset_[block];
    entry.block = block;
  }
  void reverse_stem(std::span<const Node> stem);
  void extend_block(StepId from);
  void shift_blocks(Block first, Residue change);
  void shift_stretch(StepId down, std::int32_t size, Block block, Residue change);

  Node root_ = 0;
  StepId first_marker_ = 0;
  Buffer<Entry> entries_;
  Buffer<Step> steps_;
  Buffer<StepId> tour_;
  std::vector<Residue> offset_;
  std::vector<Block> next_block_;
};

}  // namespace gaussgap::transport
