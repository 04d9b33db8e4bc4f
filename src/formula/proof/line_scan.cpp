#include "formula/proof/line_scan.hpp"

#include <queue>

#include "formula/derivative.hpp"
#include "formula/proof/tail.hpp"

namespace gaussgap::proof {
namespace {

// Ends that are not round keep kinks inside cells, where each counts once.
constexpr double innermost_end = 6.9e-10;
constexpr double split_fraction = 0.4871;
constexpr int cells_a_side = 35;
constexpr double cell_ratio = 4;

}  // namespace

LineScan::LineScan(Graph& graph, NodeId function, int splits)
    : graph_(graph),
      function_(graph, {function}),
      with_derivative_(graph, {function, formula::derivative(graph, function)}),
      splits_(splits) {
  double end = innermost_end;
  cells_.push_back(cell_on({-end, end}));
  for (int k = 0; k < cells_a_side; ++k) {
    cells_.push_back(cell_on({end, cell_ratio * end}));
    cells_.push_back(cell_on({-cell_ratio * end, -end}));
    end *= cell_ratio;
  }
  tails_ = hull(enclose_tail(graph, function, end), enclose_tail(graph, function, -end));
  if (!tails_.defined()) return;
  sharpen(1);
  sharpen(-1);
}

LineScan::Cell LineScan::cell_on(Interval span) {
  const Interval middle = Interval::point(span.middle());
  Cell cell{span, with_derivative_(span), function_(middle)};
  // The mean-value form closes in quadratically, but cannot speak for an impulse.
  if (cell.range.finite()) {
    cell.range = meet(cell.range, cell.sample + with_derivative_[1] * (span - middle));
  }
  return cell;
}

bool LineScan::split(std::size_t index) {
  const Interval span = cells_[index].span;
  if (span.width() < 1e-13 * (span.magnitude() + 1e-3)) return false;
  const double cut = span.lo + split_fraction * span.width();
  cells_[index] = cell_on({span.lo, cut});
  cells_.push_back(cell_on({cut, span.hi}));
  return true;
}

/// Branch and bound on the least value of side times the function.
void LineScan::sharpen(double side) {
  const auto oriented = [side](Interval x) {
    return side > 0 ? x.or_anything() : -x.or_anything();
  };
  double attained = oriented(tails_).lo;
  std::priority_queue<std::pair<double, std::size_t>> lowest;
  const auto enlist = [&](std::size_t index) {
    attained = std::min(attained, oriented(cells_[index].sample).hi);
    lowest.emplace(-oriented(cells_[index].range).lo, index);
  };
  for (std::size_t index = 0; index < cells_.size(); ++index) enlist(index);
  for (int count = 0; count < splits_ && !lowest.empty(); ++count) {
    const auto [depth, index] = lowest.top();
    lowest.pop();
    // Even where the range has no end, cells must be shown to be defined.
    const bool sharp = -depth >= attained - 1e-10 * std::abs(attained);
    if (sharp && cells_[index].range.defined()) {
      if (std::isfinite(depth)) return;
    } else if (split(index)) {
      enlist(index);
      enlist(cells_.size() - 1);
    }
  }
}

Interval LineScan::range() const {
  Interval range = tails_;
  for (const Cell& cell : cells_) range = hull(range, cell.range);
  return range;
}

/// Splits the cells over which the function's height above its floor changes by over a tenth.
void LineScan::refine_below(double ceiling) {
  double floor = infinity;
  for (const Cell& cell : cells_) {
    if (cell.range.lo > -infinity) floor = std::min(floor, cell.range.lo);
  }
  for (int work = 24; work <= splits_; work *= 2) {
    for (std::size_t index = cells_.size(); index-- > 0;) {
      const Cell& cell = cells_[index];
      const bool coarse =
          !cell.range.finite() || cell.range.width() > 0.1 * (cell.range.hi - floor);
      const bool likely_scale = cell.span.width() > 1e-6 && cell.span.magnitude() < 1e6;
      if (coarse && likely_scale && cell.range.lo < ceiling) split(index);
    }
  }
}

/// The values below which the function lies on sets whose lengths grow geometrically.
std::vector<double> LineScan::curvatures_below(double ceiling) const {
  std::vector<std::pair<double, double>> floors;
  floors.reserve(cells_.size());
  for (const Cell& cell : cells_) floors.emplace_back(cell.range.lo, cell.span.width());
  std::sort(floors.begin(), floors.end());
  std::vector<double> curvatures;
  double length = 0;
  double next_length = 1e-6;
  for (const auto& [floor, width] : floors) {
    if (floor >= ceiling || floor > 1e100 || length > 1e7) break;
    if (length >= next_length &&
        floor > (curvatures.empty() ? floors[0].first : curvatures.back())) {
      curvatures.push_back(floor);
      next_length = 1.2 * length;
    }
    length += width;
  }
  if (ceiling > floors[0].first && ceiling < 1e100) curvatures.push_back(ceiling);
  return curvatures;
}

std::vector<Level> LineScan::levels(NodeId slope) {
  if (!range().defined() || tails_.lo == -infinity) return {};
  refine_below(tails_.lo);
  if (!range().defined()) return {};
  Enclosure slope_at(graph_, {slope});
  std::vector<double> rises;
  for (const Cell& cell : cells_) {
    const Interval before = slope_at(Interval::point(cell.span.lo));
    rises.push_back((slope_at(Interval::point(cell.span.hi)) - before).or_anything().lo);
  }
  std::vector<Level> levels;
  for (const double curvature : curvatures_below(tails_.lo)) {
    double total = 0;
    double left = 0;
    double right = 0;
    for (std::size_t k = 0; k < cells_.size(); ++k) {
      const auto& [span, range, sample] = cells_[k];
      if (range.lo >= curvature) continue;
      // The second form is exact on a cell that lies below the level, a concave kink included.
      const double under_top = std::max(curvature, range.hi) * span.width();
      const double deficit =
          std::min((curvature - range.lo) * span.width(),
                   std::max(under_top + 8 * epsilon * std::abs(under_top) - rises[k], 0.0));
      total += deficit;
      if (span.lo <= 0) left += deficit;
      if (span.hi >= 0) right += deficit;
    }
    constexpr double rounding = 1 + 1e-12;
    if (total < infinity) {
      levels.push_back({curvature, rounding * total, rounding * std::max(left, right)});
    }
  }
  return levels;
}

}  // namespace gaussgap::proof
