#include "grid/partition.hpp"

#include <numeric>
#include <span>

namespace gaussgap {
namespace {

/// Short rows are slow, so the last axis is cut only if it is this much longer than the others.
constexpr double last_axis_handicap = 1.5;

Index longest_axis(const Box& box) {
  const Index last = box.last_axis();
  const Index other =
      std::max_element(box.count.begin(), box.count.begin() + last) - box.count.begin();
  const bool rows_are_longest =
      static_cast<double>(box.count[last]) > last_axis_handicap * box.count[other];
  return rows_are_longest ? last : other;
}

/// The number of layers below the cut that leaves this share of the load there.
Index layers_below(std::vector<double> loads, double share) {
  std::partial_sum(loads.begin(), loads.end(), loads.begin());
  const double wanted = share * loads.back();
  const auto above = std::ranges::lower_bound(loads, wanted);
  const bool nearer = above == loads.begin() || *above - wanted <= wanted - above[-1];
  return std::clamp<Index>(above - loads.begin() + (nearer ? 1 : 0), 1, std::ssize(loads) - 1);
}

void bisect_among(const Box& box, std::span<Box> parts, const Partition::Loads& loads) {
  if (parts.size() == 1 || box.size() <= 1) {
    parts[0] = box;
    return;
  }
  const Index axis = longest_axis(box);
  const Range along = box.along(axis);
  const std::size_t lower = parts.size() / 2;
  const Index cut =
      along.begin + layers_below(loads ? loads(box, axis) : std::vector(along.size(), 1.0),
                                 static_cast<double>(lower) / static_cast<double>(parts.size()));
  bisect_among(box.with(axis, {along.begin, cut}), parts.first(lower), loads);
  bisect_among(box.with(axis, {cut, along.end}), parts.subspan(lower), loads);
}

}  // namespace

Partition Partition::bisected(const Box& whole, int ranks, int working, const Loads& loads) {
  std::vector<Box> boxes(ranks, Box{whole.dimension});
  bisect_among(whole, std::span(boxes).first(working), loads);
  return Partition(std::move(boxes));
}

Partition Partition::slabs(const Grid& grid, const Communicator& ranks) {
  std::vector<Box> boxes;
  boxes.reserve(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    boxes.push_back(Box::of(grid, ranks.share(grid.axes[0].cells, rank)));
  }
  return Partition(std::move(boxes));
}

}  // namespace gaussgap
