#include "formula/proof/box_search.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

#include "formula/proof/geometry.hpp"

namespace gaussgap::proof {
namespace {

struct Cell {
  std::vector<Interval> box;
  double doubt = 0;  ///< by how much the claim's rate may be missed
  Index axis = 0;    ///< of the component that is most to blame
  int depth = 0;

  bool operator<(const Cell& other) const {
    return std::isinf(doubt) ? depth > other.depth : doubt < other.doubt;
  }
};

class BoxSearch {
 public:
  BoxSearch(const Formula& field, double sign, const Claim& claim)
      : claim_(claim),
        sign_(sign * claim.sign),
        dimension_(field.outputs()),
        enclosed_(claim.center ? field : field.jacobian(dimension_)),
        enclosure_(enclosed_.expressions().graph, enclosed_.expressions().roots),
        bound_(claim.bound.expressions().graph, claim.bound.expressions().roots),
        supports_(dimension_) {}

  /// The operations of one enclosure.
  double cost() const { return static_cast<double>(enclosed_.outputs()) + enclosure_.operations(); }

  /// Returns whether the claim was shown to hold in the whole box.
  bool run(const std::vector<Interval>& box, Index effort, std::vector<Landmark>& places) {
    // Jumps and poles keep an infinite doubt, and would take all the effort.
    std::priority_queue<Cell> bounded, unbounded;
    const auto consider = [&](Cell cell) {
      claim_.center ? judge_pull(cell) : judge_curvature(cell);
      if (cell.doubt > 0) (std::isinf(cell.doubt) ? unbounded : bounded).push(std::move(cell));
    };
    consider({box});
    for (Index count = 0; count < effort && !(bounded.empty() && unbounded.empty()); ++count) {
      auto& queue = bounded.empty() || (count % 2 == 0 && !unbounded.empty()) ? unbounded : bounded;
      Cell cell = queue.top();
      queue.pop();
      Landmark& place = places.emplace_back();
      place.point = place.direction = Vector::Zero(std::ssize(box));
      for (Index i = 0; i < place.point.size(); ++i) place.point[i] = middle_of(cell.box[i], i);
      const Interval across = cell.box[cell.axis];
      place.direction[cell.axis] =
          std::min(across.hi - place.point[cell.axis], place.point[cell.axis] - across.lo);
      const std::optional<Index> side = longest_side(cell, box);
      if (!side) continue;
      ++cell.depth;
      Cell upper = cell;
      upper.box[*side].lo = cell.box[*side].hi = place.point[*side];
      consider(std::move(cell));
      consider(std::move(upper));
    }
    return bounded.empty() && unbounded.empty();
  }

 private:
  /// Far from the origin, x is halved by its logarithm.
  double middle_of(Interval side, Index variable) const {
    if (variable == dimension_ || side.width() < 1) return side.middle();
    return std::sinh(0.49 * std::asinh(side.lo) + 0.51 * std::asinh(side.hi));
  }

  /// Among the variables on which the component depends.
  std::optional<Index> longest_side(const Cell& cell, const std::vector<Interval>& whole) {
    std::optional<Index> longest;
    double greatest = 1e-13;
    for (const int i : support_of(cell.axis)) {
      const Interval side = cell.box[i];
      const double length = i == dimension_ ? 8 * side.width() / whole[i].width()
                                            : std::asinh(side.hi) - std::asinh(side.lo);
      if (length > greatest) longest = i;
      greatest = std::max(greatest, length);
    }
    return longest;
  }

  const std::vector<int>& support_of(Index axis) {
    if (supports_[axis]) return *supports_[axis];
    const formula::Expressions& written = enclosed_.expressions();
    if (claim_.center) return supports_[axis].emplace(first_indices(written.variables));
    std::vector<NodeId> roots;
    for (Index j = 0; j < dimension_; ++j) {
      roots.push_back(written.roots[axis * dimension_ + j]);
      roots.push_back(written.roots[j * dimension_ + axis]);
    }
    return supports_[axis].emplace(written.graph.support(roots));
  }

  /// By Gershgorin's discs. A profile is judged by its rate at the distance 1.
  void judge_curvature(Cell& cell) {
    enclosure_.evaluate(cell.box);
    const double rate = bound_(Interval::point(1)).lo;
    cell.doubt = -infinity;
    for (Index i = 0; i < dimension_; ++i) {
      double doubt =
          rate - 1e-9 * std::abs(rate) - (sign_ * enclosure_[i * dimension_ + i]).or_anything().lo;
      for (Index j = 0; j < dimension_; ++j) {
        if (j == i) continue;
        doubt += (enclosure_[i * dimension_ + j] + enclosure_[j * dimension_ + i]).magnitude() / 2;
      }
      if (doubt > cell.doubt) cell.axis = i;
      cell.doubt = std::max(cell.doubt, doubt);
    }
  }

  void judge_pull(Cell& cell) {
    enclosure_.evaluate(cell.box);
    Interval product{0, 0};
    Interval square{0, 0};
    for (Index i = 0; i < dimension_; ++i) {
      const Interval step = cell.box[i] - Interval::point((*claim_.center)[i]);
      product = product + sign_ * enclosure_[i] * step;
      square = square + meet(step * step, {0, infinity});
    }
    cell.doubt = (bound_(square) - product).or_anything().hi / (1 + square.hi);
  }

  const Claim& claim_;
  double sign_;
  Index dimension_;
  Formula enclosed_;  ///< the field for a claim with a centre, and otherwise its Jacobian
  Enclosure enclosure_;
  Enclosure bound_;
  std::vector<std::optional<std::vector<int>>> supports_;
};

}  // namespace

std::vector<Landmark> doubtful_places(const Formula& field, double sign,
                                      std::optional<double> horizon, const Claim& claim) {
  constexpr double most_operations = 2e6;
  constexpr double longest_time = 1e6;
  BoxSearch search(field, sign, claim);
  // Time has no scale that would say where to look first.
  const double most_boxes = horizon && field.depends_on(field.outputs()) ? 20000 : 700;
  const auto effort = static_cast<Index>(std::min(most_operations / search.cost(), most_boxes));
  std::vector<Landmark> places;
  // Intervals are loosest far out, which must not draw all the effort from nearer places.
  for (const double reach : {1e8, 1e3, 20.0}) {
    std::vector<Interval> box(field.outputs(), {-reach, reach});
    if (horizon) box.push_back({0, std::min(*horizon, longest_time)});
    if (search.run(box, effort, places)) break;
  }
  return places;
}

}  // namespace gaussgap::proof
