#include "fokker_planck/generator/outline.hpp"

#include <cmath>

#include "grid/support.hpp"

namespace gaussgap::fokker_planck {
namespace {

Range hull(Range first, Range second) {
  if (first.size() <= 0) return second;
  if (second.size() <= 0) return first;
  return {std::min(first.begin, second.begin), std::max(first.end, second.end)};
}

Index divide_up(Index count, Index divisor) { return (count + divisor - 1) / divisor; }

}  // namespace

Outline::Outline(const Grid& grid) : grid_(grid), bundles_(Box::of(grid)) {
  constexpr std::array<Index, max_grid_dimension> most_bundles{1, 128, 64, 16};
  const Index last = bundles_.last_axis();
  for (Index k = 0; k <= last; ++k) {
    const Axis& axis = grid.axes[k];
    const bool whole = k == last || axis.periodic();
    thickness_[k] = whole ? axis.cells : divide_up(axis.cells, most_bundles[last]);
    bundles_.count[k] = divide_up(axis.cells, thickness_[k]);
  }
  intervals_.assign(bundles_.size(), {0, grid.axes[last].cells});
}

Outline::Outline(const Field& mass, double floor, double slack) : Outline(mass.grid()) {
  const Box box = mass.box();
  const Index last = box.last_axis();
  const Axis& along_rows = grid_.axes[last];
  // Minus each interval's beginning, and its end, so that one maximum joins the ranks' parts.
  std::vector<double> ends(2 * intervals_.size(), -static_cast<double>(along_rows.cells));
  for_each_row(box, [&](const Cell& first) {
    const double* row = mass.values().data() + box.offset(first);
    const Range held = support_of(row, box.row_length(), floor);
    if (held.size() == 0) return;
    double* pair = &ends[2 * bundle_of(first)];
    pair[0] = std::max(pair[0], -static_cast<double>(first[last] + held.begin));
    pair[1] = std::max(pair[1], static_cast<double>(first[last] + held.end));
  });
  mass.ranks().max_in_place(ends);

  const auto reach = [&](Index axis) {
    const auto cells = static_cast<double>(grid_.axes[axis].cells);
    return static_cast<Index>(std::ceil(std::min(cells, slack * std::max(1.0, cells / 64))));
  };
  const Index beyond = along_rows.periodic() ? along_rows.cells : reach(last);
  for (std::size_t i = 0; i < intervals_.size(); ++i) {
    const Range held{static_cast<Index>(-ends[2 * i]), static_cast<Index>(ends[2 * i + 1])};
    intervals_[i] = held.size() <= 0 ? Range{}
                                     : Range{std::max<Index>(held.begin - beyond, 0),
                                             std::min(held.end + beyond, along_rows.cells)};
  }
  for (Index k = 0; k < last; ++k) dilate(k, divide_up(reach(k), thickness_[k]));
}

void Outline::dilate(Index axis, Index reach) {
  const std::vector<Range> before = intervals_;
  for_each_cell(bundles_, [&](const Cell& bundle) {
    Range& interval = intervals_[bundles_.offset(bundle)];
    Cell other = bundle;
    const Index end = std::min(bundle[axis] + reach + 1, bundles_.count[axis]);
    for (other[axis] = std::max<Index>(bundle[axis] - reach, 0); other[axis] < end; ++other[axis]) {
      interval = hull(interval, before[bundles_.offset(other)]);
    }
  });
}

Index Outline::bundle_of(const Cell& cell) const {
  Cell bundle{};
  for (Index k = 0; k < bundles_.last_axis(); ++k) {
    if (bundles_.count[k] > 1) bundle[k] = cell[k] / thickness_[k];
  }
  return bundles_.offset(bundle);
}

Range Outline::row(const Cell& cell) const { return intervals_[bundle_of(cell)]; }

Box Outline::cells_of(const Cell& bundle) const {
  Box box = bundles_.with(bundles_.last_axis(), intervals_[bundles_.offset(bundle)]);
  for (Index k = 0; k < bundles_.last_axis(); ++k) {
    const Index first = bundle[k] * thickness_[k];
    box = box.with(k, {first, std::min(first + thickness_[k], grid_.axes[k].cells)});
  }
  return box;
}

Box Outline::bounds() const {
  Box bounds{grid_.dimension()};
  for_each_cell(bundles_, [&](const Cell& bundle) {
    const Box cells = cells_of(bundle);
    if (cells.size() == 0) return;
    for (Index k = 0; k < bounds.dimension; ++k) {
      bounds = bounds.with(k, hull(bounds.along(k), {cells.start[k] - 1, cells.along(k).end + 1}));
    }
  });
  return bounds.intersection(Box::of(grid_));
}

std::vector<double> Outline::loads(const Box& box, Index axis) const {
  Box touched = bundles_;
  for (Index k = 0; k < box.last_axis(); ++k) {
    touched =
        touched.with(k, {box.start[k] / thickness_[k], divide_up(box.along(k).end, thickness_[k])});
  }
  std::vector<double> loads(box.count[axis]);
  for_each_cell(touched, [&](const Cell& bundle) {
    const Box cells = cells_of(bundle).intersection(box);
    const auto load = static_cast<double>(cells.with(axis, {0, 1}).size());
    for (Index layer = cells.start[axis]; layer < cells.along(axis).end; ++layer) {
      loads[layer - box.start[axis]] += load;
    }
  });
  return loads;
}

void Outline::persist(State& state) {
  std::vector<double> ends;
  for (const Range& interval : intervals_) {
    ends.insert(ends.end(),
                {static_cast<double>(interval.begin), static_cast<double>(interval.end)});
  }
  state.keep("intervals", ends);
  for (std::size_t i = 0; i < intervals_.size(); ++i) {
    intervals_[i] = {static_cast<Index>(ends.at(2 * i)), static_cast<Index>(ends.at(2 * i + 1))};
  }
}

double Outline::size() const {
  Index size = 0;
  for_each_cell(bundles_, [&](const Cell& bundle) { size += cells_of(bundle).size(); });
  return static_cast<double>(size);
}

}  // namespace gaussgap::fokker_planck
