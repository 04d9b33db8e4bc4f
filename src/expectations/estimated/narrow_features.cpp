#include "expectations/estimated/narrow_features.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <queue>

#include "formula/proof/geometry.hpp"

namespace gaussgap {
namespace {

using Box = Feature::Box;

/// In standard deviations: the reach of quadrature, and by dimension the cell that its first rules
/// see into.
constexpr double survey_reach = 8.5;
constexpr std::array visible_cell{0.3, 0.3, 0.55, 0.55};
/// A function is narrow if its phase crosses this within such a cell, as that of exp(-(x / w)^2)
/// does in 4 w.
constexpr double narrow_phase = 6;
/// Where a phase moves by less, that bump is either resolved or below 1e-9 of its height.
constexpr double quiet_phase = 3;

/// Encloses one feature's phase on boxes, and keeps its storage.
class PhaseGauge {
 public:
  explicit PhaseGauge(const Feature& feature)
      : feature_(feature),
        magnitudes_(feature.slopes.cwiseAbs()),
        centres_(feature.centres.size()),
        radii_(feature.centres.size()) {}

  Interval operator()(const Box& box) {
    centres_ = feature_.centres + feature_.slopes.lazyProduct(box.middle);
    radii_ = magnitudes_.lazyProduct(box.half);
    feature_.function->enclose(centres_, radii_, phases_);
    return phases_[0];
  }

  /// Across its longest side along which the function varies.
  std::array<Box, 2> halves(const Box& box) const {
    Index axis = 0;
    relevant_sides(box).maxCoeff(&axis);
    std::array<Box, 2> parts{box, box};
    for (int side = 0; side < 2; ++side) {
      parts[side].half[axis] /= 2;
      parts[side].middle[axis] += (side - 0.5) * box.half[axis];
    }
    return parts;
  }

  double size(const Box& box) const { return 2 * relevant_sides(box).maxCoeff(); }

 private:
  Feature::Point relevant_sides(const Box& box) const {
    Feature::Point sides = box.half;
    for (Index axis = 0; axis < sides.size(); ++axis) {
      if (magnitudes_.col(axis).isZero(0)) sides[axis] = 0;
    }
    return sides;
  }

  const Feature& feature_;
  Matrix magnitudes_;
  Vector centres_, radii_;
  Transitions::Phases phases_;
};

/// Whether points around a cell lie on both sides of a bend.
bool is_seen_from_both_sides(PhaseGauge& gauge, const Box& cell) {
  bool below = false;
  bool above = false;
  for (Index axis = 0; axis < cell.middle.size(); ++axis) {
    for (const double side : {-12, -6, -3, 3, 6, 12}) {
      Box point{cell.middle, 0 * cell.half};
      point.middle[axis] += side * cell.half.maxCoeff();
      (gauge(point).hi > 0 ? above : below) = true;
    }
  }
  return below && above;
}

/// Follows the cells in which the phase moves most. That of a narrow feature does not fall as they
/// shrink, so it comes up within a bounded effort.
bool is_narrow(const Feature& whole, bool lone_bend) {
  const Matrix basis = proof::span_of_rows(whole.slopes);
  const Index rank = basis.rows();
  if (rank == 0) return false;
  const Index dimension = whole.slopes.cols();
  const Feature feature = whole.along(Vector::Zero(dimension), basis.transpose());
  PhaseGauge gauge(feature);
  struct Cell {
    Box box;
    double priority;
    bool operator<(const Cell& other) const { return priority < other.priority; }
  };
  std::priority_queue<Cell> cells;
  const auto consider = [&](const Box& box) {
    if ((box.middle.cwiseAbs() - box.half).cwiseMax(0.0).norm() > survey_reach - 1) return;
    const double width = gauge(box).width();
    // Among equals the smaller cell goes first.
    if (width > narrow_phase) cells.push({box, width - 1e-3 * box.half.sum()});
  };
  consider({Vector::Constant(rank, 0.0137), Vector::Constant(rank, survey_reach)});
  Index sightings = 0;
  for (Index effort = 0; !cells.empty() && effort < 100 * rank * rank; ++effort) {
    const Box box = cells.top().box;
    cells.pop();
    if (gauge.size(box) > visible_cell[dimension - 1]) {
      for (const Box& part : gauge.halves(box)) consider(part);
    } else if (!lone_bend || !is_seen_from_both_sides(gauge, box)) {
      return true;
    } else if (rank > 1 && ++sightings == 4 * rank) {
      break;
    }
  }
  return false;
}

/// Joins boxes that lie close together: those that resolve one feature have gaps between them.
std::vector<Box> clusters_of(const std::vector<Box>& cells) {
  std::vector<Box> clusters;
  for (Box box : cells) {
    for (std::size_t k = 0; k < clusters.size();) {
      const Box& other = clusters[k++];
      const Feature::Point gap = (box.middle - other.middle).cwiseAbs() - box.half - other.half;
      if (gap.maxCoeff() > 4 * std::min(box.half.maxCoeff(), other.half.maxCoeff())) continue;
      const Feature::Point lower = (box.middle - box.half).cwiseMin(other.middle - other.half);
      const Feature::Point upper = (box.middle + box.half).cwiseMax(other.middle + other.half);
      box = {(lower + upper) / 2, (upper - lower) / 2};
      clusters[k - 1] = clusters.back();
      clusters.pop_back();
      k = 0;
    }
    clusters.push_back(box);
  }
  return clusters;
}

/// Halves the cells in which the function turns until it is resolved. When they grow too many, each
/// cluster of them that is smaller than the region starts afresh.
void locate_within(PhaseGauge& gauge, const Box& region, std::vector<Box>& found) {
  constexpr std::array<std::size_t, 4> most_cells{20000, 60, 250, 1000};
  constexpr std::size_t most_found = 200;
  const Index dimension = region.middle.size();
  std::vector<Box> open{region};
  std::vector<Box> closed;
  std::vector<Box> next;
  while (!open.empty() && open.size() + closed.size() < most_cells[dimension - 1]) {
    next.clear();
    for (const Box& box : open) {
      // A kink never resolves.
      if (gauge.size(box) < 1e-11 * box.middle.norm() + 1e-13) {
        closed.push_back(box);
        continue;
      }
      const std::array<Box, 2> parts = gauge.halves(box);
      const std::array phases{gauge(parts[0]), gauge(parts[1])};
      const std::size_t before = next.size();
      for (int side = 0; side < 2; ++side) {
        if (phases[side].width() > quiet_phase) next.push_back(parts[side]);
      }
      // If its halves are quiet even together, it was only the looseness of its enclosure that kept
      // it.
      if (next.size() == before && hull(phases[0], phases[1]).width() > quiet_phase) {
        closed.push_back(box);
      }
    }
    open.swap(next);
  }
  closed.insert(closed.end(), open.begin(), open.end());
  if (dimension > 1 && !closed.empty()) {
    // A large cell that only grazes a feature would blur its place.
    const double largest = 16 * gauge.size(closed.back());
    std::erase_if(closed, [&](const Box& box) { return gauge.size(box) > largest; });
  }
  for (const Box& box : dimension == 1 ? closed : clusters_of(closed)) {
    if (dimension > 1 && !open.empty() && found.size() < most_found &&
        gauge.size(box) < 0.6 * gauge.size(region)) {
      locate_within(gauge, box, found);
    } else {
      found.push_back(box);
    }
  }
}

}  // namespace

std::vector<Box> Feature::locate(const Box& region) const {
  PhaseGauge gauge(*this);
  std::vector<Box> found;
  if (gauge(region).width() > quiet_phase) locate_within(gauge, region, found);
  return found;
}

void add_feature_edges(const std::vector<Feature>& features, const Vector& origin,
                       const Vector& direction, Index free_axes, std::vector<double>& edges) {
  const double first = edges.front();
  const double last = edges.back();
  Matrix basis = Matrix::Identity(origin.size(), origin.size()).rightCols(1 + free_axes);
  basis.col(0) = direction;
  Box region{Vector::Zero(1 + free_axes), Vector::Constant(1 + free_axes, survey_reach)};
  region.middle[0] = (first + last) / 2;
  region.half[0] = (last - first) / 2;
  for (const Feature& whole : features) {
    const Feature feature = whole.along(origin, basis);
    // One that the free axes do not move is found on a line, and in full.
    const Index axes = feature.slopes.rightCols(free_axes).isZero(0) ? 1 : 1 + free_axes;
    const Feature reduced{feature.function, feature.centres, feature.slopes.leftCols(axes)};
    for (const Box& box : reduced.locate({region.middle.head(axes), region.half.head(axes)})) {
      if (box.half[0] > region.half[0] / 8) continue;
      edges.insert(edges.end(), {box.middle[0] - box.half[0], box.middle[0] + box.half[0]});
      if (axes > 1) edges.push_back(box.middle[0] + 0.0731 * box.half[0]);
    }
  }
  std::erase_if(edges, [&](double edge) { return edge < first || edge > last; });
  std::sort(edges.begin(), edges.end());
  const auto same = [](double left, double right) {
    return right - left < 1e-14 * std::abs(right);
  };
  edges.erase(std::unique(edges.begin(), edges.end(), same), edges.end());
}

NarrowFeatures::NarrowFeatures(const std::vector<const Formula*>& formulas, Index dimension) {
  surveyed_.setZero();
  const Transitions transitions(formulas, [&](const Transitions::Candidate& candidate) {
    const bool wanted = !candidate.periodic && candidate.support.front() < dimension;
    moves_ = moves_ || (wanted && candidate.support.back() == dimension);
    return wanted;
  });
  for (std::size_t k = 0; k < transitions.size(); ++k) {
    // On a line there is little to save by trusting a bend that has company.
    const bool trusted = (dimension > 1 || transitions.size() == 1) && transitions.is_lone_bend(k);
    functions_.push_back({transitions.only(k), trusted});
  }
}

Feature NarrowFeatures::feature_of(const Function& function, const Vector& mean,
                                   const Matrix& factor, double time) {
  const Matrix& slopes = function.alone.slopes();
  Feature feature{&function.alone, function.alone.offsets(), slopes.leftCols(mean.size())};
  if (slopes.cols() > mean.size()) feature.centres += time * slopes.rightCols(1);
  return feature.along(mean, factor);
}

std::vector<Feature> NarrowFeatures::under(const Vector& mean, const Matrix& factor,
                                           double time) const {
  if (functions_.empty()) return {};
  const Index size = mean.size();
  Eigen::Matrix<double, 5, 5> rounded = Eigen::Matrix<double, 5, 5>::Zero();
  for (Index i = 0; i < size; ++i) {
    // A quarter of the spread that the earlier coordinates leave to this one, or less.
    const double unit = std::ldexp(0.25, std::ilogb(std::abs(factor(i, i)) + 1e-300));
    for (Index j = 0; j < size; ++j) rounded(i, j) = unit * std::round(factor(i, j) / unit);
    rounded(i, 4) = 4 * unit * std::round(mean[i] / (4 * unit));
  }
  rounded(4, 4) = moves_ ? time : 0;
  if (rounded != surveyed_) {
    surveyed_ = rounded;
    narrow_.clear();
    for (const Function& function : functions_) {
      if (is_narrow(feature_of(function, rounded.col(4).head(size),
                               rounded.topLeftCorner(size, size), time),
                    function.lone_bend)) {
        narrow_.push_back(&function);
      }
    }
  }
  std::vector<Feature> features;
  features.reserve(narrow_.size());
  for (const Function* function : narrow_) {
    features.push_back(feature_of(*function, mean, factor, time));
  }
  return features;
}

std::vector<Feature> NarrowFeatures::all() const {
  std::vector<Feature> features;
  features.reserve(functions_.size());
  for (const Function& function : functions_) {
    features.push_back({&function.alone, function.alone.offsets(), function.alone.slopes()});
  }
  return features;
}

}  // namespace gaussgap
