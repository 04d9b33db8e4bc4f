#include "transport/potentials.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace gaussgap::transport {

void Potentials::assign(std::span<const Branch> branches, std::span<const Cost> potentials) {
  root_ = static_cast<Node>(potentials.size());
  first_marker_ = 2 * root_ + 2;
  // Measured. A step costs more to relabel than a block, and that more than a group to shift.
  const auto length = static_cast<StepId>(20 + 0.015 * std::sqrt(root_));
  const BlockId blocks = (first_marker_ + length - 1) / length;
  group_bits_ =
      std::max(4, static_cast<int>(std::bit_width(static_cast<unsigned>(blocks))) / 2 - 2);
  const GroupId groups = ((blocks - 1) >> group_bits_) + 1;
  group_offset_.assign(groups, 0);
  next_group_.resize(groups);
  for (GroupId group = 0; group < groups; ++group) next_group_[group] = group + 1;
  next_group_.back() = 0;
  make_room(blocks_, blocks);
  make_room(steps_, first_marker_ + blocks);
  make_room(entries_, root_ + 2);
  make_room(tour_, first_marker_);
  make_room(heads_, first_marker_);

  // For now, an entry's block is its depth.
  entries_[root_] = {0, 0, 2 * root_};
  entries_[nobody()] = {0, 0, 0};
  tour_.front() = 2 * root_;
  tour_.back() = 2 * root_ + 1;
  for (Node node = 0; node < root_; ++node) {
    const std::int32_t depth = entries_[branches[node].parent].block + 1;
    entries_[node] = {static_cast<Residue>(potentials[node]), depth, 2 * node};
    const StepId position = 2 * (node + 1) - depth;
    heads_[2 * node] = node;
    heads_[2 * node + 1] = branches[node].parent;
    tour_[position] = 2 * node;
    tour_[position + 2 * branches[node].size - 1] = 2 * node + 1;
  }

  StepId previous = tour_.back();
  for (BlockId block = 0; block < blocks; ++block) {
    blocks_[block] = {0, block >> group_bits_, block + 1 < blocks ? block + 1 : 0};
    steps_[previous].next = first_marker_ + block;
    steps_[first_marker_ + block] = {0, previous, nobody(), block};
    previous = first_marker_ + block;
    const StepId end = std::min((block + 1) * length, first_marker_);
    for (StepId position = block * length; position < end; ++position) {
      const StepId step = tour_[position];
      const Node up = -(step & 1);
      const Node node = (nobody() & up) | (step / 2 & ~up);
      steps_[previous].next = step;
      steps_[step] = {first_marker_, previous, node, block};
      entries_[node].block = block;
      previous = step;
    }
  }
  release_if_large(tour_);
}

inline Potentials::StepId Potentials::step_before(StepId step) const {
  do step = steps_[step].previous;
  while (step >= first_marker_);
  return step;
}

inline void Potentials::set_arrival(Node node, StepId step) {
  Entry& entry = entries_[node];
  steps_[entry.arrival].node = nobody();
  entry.arrival = step;
  steps_[step].node = node;
  set_block(entry, steps_[step].block);
}

/// Puts the steps from `from` to the next marker, which share a block, in its block instead. They
/// keep their potentials.
inline void Potentials::extend_block(StepId from) {
  Step* const steps = steps_.data();
  Entry* const entries = entries_.data();
  const BlockId block = steps[from].block;
  const StepId first_marker = first_marker_;
  StepId step = steps[from].next;
  const Residue change = offset(steps[step].block) - offset(block);
  for (; step < first_marker; step = steps[step].next) {
    Entry& entry = entries[steps[step].node];
    entry.relative += change;
    entry.block = block;
    steps[step].block = block;
  }
  blocks_[block].next = step - first_marker;
}

/// The same for the blocks up to the next that leads a group.
inline void Potentials::extend_group(BlockId from) {
  Block* const blocks = blocks_.data();
  const GroupId group = blocks[from].group;
  const BlockId place_in_group = (1 << group_bits_) - 1;
  BlockId block = blocks[from].next;
  const Residue change = group_offset_[blocks[block].group] - group_offset_[group];
  for (; (block & place_in_group) != 0; block = blocks[block].next) {
    blocks[block].offset += change;
    blocks[block].group = group;
  }
  next_group_[group] = block >> group_bits_;
}

/// Adds `change` to one ring of groups or subtracts it from the other, whichever is shorter.
inline void Potentials::shift_groups(GroupId inner, GroupId outer, Residue change) {
  // Shifting the outer ring lets the root's potential drift, which must not grow for ever.
  const bool may_drift = std::abs((*this)[root_] - static_cast<Cost>(change)) <= cost_limit;
  GroupId group = inner;
  GroupId other = outer;
  do {
    group_offset_[group] += change;
    group = next_group_[group];
    other = next_group_[other];
  } while (group != inner && (other != outer || !may_drift));
  if (group == inner) return;
  do {
    group_offset_[inner] -= change;
    group_offset_[other] -= change;
    inner = next_group_[inner];
    other = next_group_[other];
  } while (other != outer);
}

/// Shifts a ring of blocks that has no leader, and puts it in `group`.
inline void Potentials::shift_blocks(BlockId first, GroupId group, Residue change) {
  Block* const blocks = blocks_.data();
  change += group_offset_[blocks[first].group] - group_offset_[group];
  BlockId block = first;
  do {
    blocks[block].offset += change;
    blocks[block].group = group;
    block = blocks[block].next;
  } while (block != first);
}

/// Walks a subtree without markers from both ends, which overlaps the waits for memory.
inline void Potentials::shift_stretch(StepId down, BlockId block, Residue change) {
  Step* const steps = steps_.data();
  Entry* const entries = entries_.data();
  change += offset(steps[down].block) - offset(block);
  for (StepId front = down, back = down ^ 1;;) {
    for (const StepId step : {front, back}) {
      Entry& entry = entries[steps[step].node];
      entry.relative += change;
      entry.block = block;
      steps[step].block = block;
    }
    front = steps[front].next;
    if (front == back) return;
    back = steps[back].previous;
  }
}

void Potentials::move(ArcId arc, Node lower, Node top, Node parent, Cost change) {
  const StepId down = 2 * arc + (heads_[2 * arc] == lower ? 0 : 1);
  const StepId up = down ^ 1;
  if (steps_[down].node == lower) set_arrival(lower, step_before(up));
  if (steps_[up].node != nobody()) set_arrival(heads_[up], step_before(down));
  const StepId before = steps_[down].previous;
  const StepId first = steps_[down].next;
  const StepId last = steps_[up].previous;
  // Steps that end at either end of the entering arc.
  const StepId inner = top != lower ? entries_[top].arrival : last;
  const StepId outer = entries_[parent].arrival;
  // The first marker stays beside the root, so no subtree holds them all.
  const bool has_markers = steps_[down].block != steps_[up].block;
  const auto group_of = [&](StepId step) { return blocks_[steps_[step].block].group; };
  const bool has_leaders = group_of(down) != group_of(up);

  set_arrival(top, down);
  heads_[down] = top;
  heads_[up] = parent;
  link(before, steps_[up].next);
  if (first != up) link(last, first);
  if (has_markers) {
    extend_block(before);
    extend_block(last);
    steps_[down].block = steps_[inner].block;
    set_block(entries_[top], steps_[inner].block);
    steps_[up].block = steps_[outer].block;
    if (has_leaders) {
      extend_group(steps_[before].block);
      extend_group(steps_[last].block);
      shift_groups(group_of(inner), group_of(outer), change);
    } else {
      shift_blocks(steps_[inner].block, group_of(outer), change);
    }
  }
  if (first != up) {
    link(down, steps_[inner].next);
    link(inner, up);
  }
  link(up, steps_[outer].next);
  link(outer, down);
  if (has_markers) {
    extend_block(outer);
    extend_block(inner);
    if (has_leaders) {
      extend_group(steps_[outer].block);
      extend_group(steps_[inner].block);
    }
  } else {
    shift_stretch(down, steps_[outer].block, change);
  }
}

}  // namespace gaussgap::transport
