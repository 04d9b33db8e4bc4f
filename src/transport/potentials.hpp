#pragma once

#include <array>
#include <span>
#include <vector>

#include "transport/forest.hpp"

namespace gaussgap::transport {

/// The potentials of a tree's nodes, kept so that moving a subtree and shifting its potentials
/// takes a small part of the square root of the tree's size.
///
/// The tree's Euler tour is a circular list in which a subtree is one stretch, whatever its root.
/// Markers cut the tour into blocks, and a potential is stored relative to its block's offset. In
/// the same way some blocks lead groups, to whose offsets those of the blocks are relative. A move
/// relabels the few blocks and groups that it cuts, and shifts the offsets of the other groups.
class Potentials {
 public:
  /// The branches are in depth-first order, followed by the root.
  void assign(std::span<const Branch> branches, std::span<const Cost> potentials);

  Cost operator[](Node node) const {
    return static_cast<Cost>(entries_[node].relative + offset(entries_[node].block));
  }

  /// Cuts `arc` above its end `lower`, and uses it to hang that subtree from `parent` by `top`.
  /// Adds `change` to the subtree's potentials, or subtracts it from all others.
  void move(ArcId arc, Node lower, Node top, Node parent, Cost change);

  std::array<Node, 2> ends(ArcId arc) const { return {heads_[2 * arc], heads_[2 * arc + 1]}; }

  /// Visits the nodes that the tree joins to this one, other than the root.
  template <class Visit>
  void for_each_partner(Node node, Visit visit) const {
    const StepId arrival = entries_[node].arrival;
    StepId step = arrival;
    do {
      if (heads_[step ^ 1] != root_) visit(heads_[step ^ 1]);
      do step = steps_[step].next;
      while (step >= first_marker_);
      step ^= 1;
    } while (step != arrival);
  }

 private:
  using StepId = std::int32_t;
  using BlockId = std::int32_t;
  using GroupId = std::int32_t;
  /// Offsets wander, so they wrap around; only a sum with one has to be in range.
  using Residue = std::uint64_t;

  struct Entry {
    Residue relative;
    BlockId block;
    /// One of the steps that reach this node.
    StepId arrival;
  };
  /// Steps 2k and 2k + 1 cross one arc, in opposite directions. Markers are numbered after them.
  struct Step {
    StepId next;
    StepId previous;
    /// The node whose arrival this is, or nobody().
    Node node;
    BlockId block;
  };
  struct Block {
    Residue offset;
    GroupId group;
    BlockId next;
  };

  Residue offset(BlockId block) const {
    return blocks_[block].offset + group_offset_[blocks_[block].group];
  }
  /// A spare entry, so that loops over steps need not branch.
  Node nobody() const { return root_ + 1; }
  void link(StepId step, StepId next) {
    steps_[step].next = next;
    steps_[next].previous = step;
  }
  void set_block(Entry& entry, BlockId block) {
    entry.relative += offset(entry.block) - offset(block);
    entry.block = block;
  }
  StepId step_before(StepId step) const;
  void set_arrival(Node node, StepId step);
  void extend_block(StepId from);
  void extend_group(BlockId from);
  void shift_groups(GroupId inner, GroupId outer, Residue change);
  void shift_blocks(BlockId first, GroupId group, Residue change);
  void shift_stretch(StepId down, BlockId block, Residue change);

  Node root_ = 0;
  StepId first_marker_ = 0;
  Buffer<Entry> entries_;
  Buffer<Step> steps_;
  /// The node that each step reaches.
  Buffer<Node> heads_;
  Buffer<StepId> tour_;
  Buffer<Block> blocks_;
  /// The block g << group_bits_ leads the group g.
  int group_bits_ = 0;
  std::vector<Residue> group_offset_;
  std::vector<GroupId> next_group_;
};

}  // namespace gaussgap::transport
