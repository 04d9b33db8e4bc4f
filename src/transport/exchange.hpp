#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "parallel/communicator.hpp"
#include "transport/lattice.hpp"

/// How the arrays and plans of one problem pass between its ranks. Every function is collective.
namespace gaussgap::transport {

/// Gives each rank some consecutive layers of cells along the first axis.
class Slabs {
 public:
  Slabs(const Communicator& ranks, const Lattice& lattice)
      : cells_a_rank_(((lattice.extent[0] - 1) / ranks.size() + 1) * lattice.stride(0)),
        own_{std::min<Index>(Index{cells_a_rank_} * ranks.rank(), lattice.size()),
             std::min<Index>(Index{cells_a_rank_} * (ranks.rank() + 1), lattice.size())} {}

  Range own() const { return own_; }
  int owner(Cell cell) const { return cell / cells_a_rank_; }

 private:
  Cell cells_a_rank_;
  Range own_;
};

/// Sends the items parts[r] to each rank r. `room` is asked for the place of so many items, which
/// arrive in the order of their senders.
void send_parts(const Communicator& ranks, const void* items, std::size_t item_bytes,
                std::span<const Range> parts, const std::function<void*(std::size_t)>& room);

/// Sends each item to the rank owner(item). They keep their order, lower senders first.
template <class Item, class Owner>
Buffer<Item> exchange(const Communicator& ranks, Buffer<Item> items, Owner owner) {
  if (ranks.size() == 1) return items;
  std::vector<Range> parts(ranks.size());
  Buffer<Item> sorted;
  ranks.agree([&] {
    for (const Item& item : items) ++parts[owner(item)].end;
    Index first = 0;
    for (Range& part : parts) {
      const Index count = part.end;
      part = {first, first};
      first += count;
    }
    sorted.resize(items.size());
    for (const Item& item : items) sorted[parts[owner(item)].end++] = item;
  });
  send_parts(ranks, sorted.data(), sizeof(Item), parts, [&](std::size_t count) {
    make_room(items, count);
    return items.data();
  });
  return items;
}

template <class Item>
Buffer<Item> send_to_root(const Communicator& ranks, Buffer<Item> items) {
  if (ranks.size() == 1) return items;
  std::vector<Range> parts(ranks.size());
  parts[0].end = std::ssize(items);
  Buffer<Item> all;
  send_parts(ranks, items.data(), sizeof(Item), parts, [&](std::size_t count) {
    all.resize(count);
    return all.data();
  });
  return all;
}

/// For each rank, the places in `held` of what it wants.
std::vector<Range> wanted_parts(const Communicator& ranks, Range held, Range wanted);

/// The part `wanted` of an array that the ranks hold in order, this one from `first` on.
template <class Values>
auto fetch(const Communicator& ranks, const Values& values, Index first, Range wanted) {
  std::vector<typename Values::value_type> part;
  send_parts(ranks, values.data(), sizeof(typename Values::value_type),
             wanted_parts(ranks, {first, first + std::ssize(values)}, wanted),
             [&](std::size_t count) {
               part.resize(count);
               return part.data();
             });
  return part;
}

/// The other ranks get no masses.
Problem whole_on_root(const Communicator& ranks, const Problem& problem);
Solution whole_on_root(const Communicator& ranks, const Problem& problem, Solution solution);

/// Exact, and so the same on any number of ranks.
void add_up(const Communicator& ranks, std::span<Wide> values);
void add_up(const Communicator& ranks, std::span<std::int32_t> values);

}  // namespace gaussgap::transport
