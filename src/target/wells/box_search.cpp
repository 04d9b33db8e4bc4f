#include "target/wells/box_search.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "formula/derivative.hpp"

namespace gaussgap::well_search {
namespace {

using formula::NodeId;
using formula::Op;

/// A box over which beta V varies by less than this holds no well of its own.
constexpr double flat_variation = 1e-3;
/// exp(-200) is 1e-87: no width or distance makes a well this far above the others matter.
constexpr double massless_height = 200;
/// Such wells are still sought while no more boxes than this have been opened.
constexpr int boxes_at_any_height = 300;
/// The bookkeeping of one evaluation, in interval operations.
constexpr double evaluation_overhead = 30;

/// The field g (grad V, or minus the drift) with all else that the search encloses.
struct SearchedField {
  formula::Graph graph;
  /// g; then V, if there is one; then expressions that are negative where g is undefined.
  std::vector<NodeId> roots;
  std::vector<NodeId> slopes;  ///< dg_i/dx_j at i d + j

  explicit SearchedField(const Dynamics& dynamics) {
    const int size = static_cast<int>(dynamics.dimension());
    const Potential* potential = dynamics.potential();
    const formula::Expressions& written =
        (potential != nullptr ? potential->formula() : dynamics.drift_formula())->expressions();
    graph = written.graph;
    if (potential != nullptr) {
      roots = formula::gradient(graph, written.roots.front(), size);
      roots.push_back(written.roots.front());
    } else {
      for (const NodeId root : written.roots) roots.push_back(graph.scaled(-1, root));
    }
    for (int i = 0; i < size; ++i) {
      const std::vector<NodeId> row = formula::gradient(graph, roots[i], size);
      slopes.insert(slopes.end(), row.begin(), row.end());
    }
    for (const NodeId id : graph.reachable(written.roots)) {
      const formula::Node& node = graph[id];
      if (node.op == Op::log || (node.op == Op::power && node.number != std::floor(node.number))) {
        roots.push_back(node.first());
      } else if (node.op == Op::log1p) {
        roots.push_back(graph.sum({{node.first()}}, 1));
      }
    }
  }
};

/// The length of an interval on a scale that is logarithmic far out.
double span_of(Interval side) { return std::asinh(side.hi) - std::asinh(side.lo); }

/// Off the middle, where symmetric problems have their zeros.
double cut_of(Interval side) {
  constexpr double fraction = 0.4871;
  const double span = span_of(side);
  return span > 1 ? std::sinh(std::asinh(side.lo) + fraction * span)
                  : side.lo + fraction * side.width();
}

bool divisible(Interval side) { return side.width() > 1e-18 + 1e-13 * side.magnitude(); }

class BoxSearch {
 public:
  BoxSearch(WellList& list, double highest_seed)
      : list_(list),
        size_(list.dynamics().dimension()),
        has_potential_(list.dynamics().potential() != nullptr),
        highest_seed_(highest_seed),
        field_(list.dynamics()),
        values_(field_.graph, field_.roots),
        slopes_(field_.graph, field_.slopes),
        value_cost_(evaluation_overhead + values_.operations()),
        slope_cost_(evaluation_overhead + slopes_.operations()) {}

  bool run(Box region, double work) {
    region.push_back(Interval::point(list_.time()));
    admit(std::move(region), 0);
    const double evaluations_before = list_.evaluations();
    for (int opened = 0; !open_.empty(); ++opened) {
      // A gradient in floating point costs about a third of one in intervals.
      if (spent_ + (list_.evaluations() - evaluations_before) * value_cost_ / 3 > work) break;
      Part part = std::move(open_.extract(open_.begin()).mapped());
      if (opened < boxes_at_any_height || !massless(part)) examine(std::move(part));
    }
    return std::ranges::all_of(open_, [&](const auto& entry) { return massless(entry.second); });
  }

 private:
  struct Part {
    Box box;  ///< with the time last
    int depth;
    Interval value;
    Vector field_sizes;
  };

  bool massless(const Part& part) const {
    const double highest = std::fmax(highest_seed_, list_.highest_value());
    return !list_.wells().empty() && beta() * (part.value.lo - highest) > massless_height;
  }

  double beta() const { return list_.dynamics().beta(); }
  Interval slope(Index i, Index j) const { return slopes_[i * size_ + j].or_anything(); }

  /// Queues a box unless g has no zero in it. Large boxes and low ones come first.
  void admit(Box box, int depth) {
    spent_ += value_cost_;
    values_.evaluate(box);
    for (std::size_t k = size_ + (has_potential_ ? 1 : 0); k < field_.roots.size(); ++k) {
      if (values_[k].hi < 0) return;
    }
    Part part{std::move(box), depth, {}, Vector(size_)};
    for (Index i = 0; i < size_; ++i) {
      if (!values_[i].or_anything().holds(0)) return;
      part.field_sizes(i) = values_[i].magnitude();
    }
    if (has_potential_) part.value = values_[size_].or_anything();
    const double excess = beta() * (part.value.lo - list_.lowest_value());
    const double delay = std::isfinite(excess) ? 4 * std::asinh(std::max(excess, -100.0)) : 0;
    open_.emplace(depth + delay, std::move(part));
  }

  void examine(Part part) {
    spent_ += slope_cost_;
    slopes_.evaluate(part.box);
    if (unstable()) return;
    Vector center(size_);
    Vector sides(size_);
    for (Index i = 0; i < size_; ++i) {
      center(i) = part.box[i].middle();
      sides(i) = part.box[i].width();
    }
    const bool flat = part.field_sizes.dot(sides) < flat_variation * noise_at(center);
    if (flat || std::none_of(part.box.begin(), part.box.end() - 1, divisible)) {
      if (!list_.has_bottom_at(center, part.value.lo)) list_.descend_from(center, sides);
      return;
    }
    if (!contract(part.box, center)) return;
    const Index axis = axis_to_cut(part, sides);
    if (part.box[axis].width() < sides(axis) / 2) return admit(std::move(part.box), part.depth);
    Box upper = part.box;
    part.box[axis].hi = upper[axis].lo = cut_of(upper[axis]);
    admit(std::move(part.box), part.depth + 1);
    admit(std::move(upper), part.depth + 1);
  }

  double noise_at(const Vector& point) const {
    if (has_potential_) return 1 / beta();
    Matrix diagonal(1, size_);
    list_.dynamics().diffusion(Matrix(point.transpose()), list_.time(), diagonal);
    return diagonal.maxCoeff();
  }

  /// Whether the slopes just enclosed show every zero in their box to be a saddle or a source.
  bool unstable() const {
    Interval trace = Interval::point(0);
    for (Index i = 0; i < size_; ++i) {
      trace = trace + slope(i, i);
      if (has_potential_ && slope(i, i).hi < 0) return true;
      for (Index j = 0; j < i && (has_potential_ || size_ == 2); ++j) {
        if ((slope(i, i) * slope(j, j) - slope(i, j) * slope(j, i)).hi < 0) return true;
      }
    }
    return trace.hi < 0;
  }

  /// Krawczyk's step: for any matrix Y, a zero in the box X lies in c - Y g(c) + (I - Y g'(X))
  /// (X - c). Returns false if that leaves nothing.
  bool contract(Box& box, const Vector& center) {
    Matrix middle(size_, size_);
    for (Index k = 0; k < middle.size(); ++k) {
      middle(k / size_, k % size_) = slopes_[k].middle();
    }
    if (!middle.allFinite()) return true;
    const Matrix inverse = solve(middle, Matrix::Identity(size_, size_));
    if (!inverse.allFinite()) return true;
    Box point = box;
    for (Index i = 0; i < size_; ++i) point[i] = Interval::point(center(i));
    spent_ += value_cost_ + 2 * std::pow(size_, 3);
    values_.evaluate(point);
    for (Index i = 0; i < size_; ++i) {
      Interval image = point[i];
      for (Index j = 0; j < size_; ++j) {
        Interval entry = Interval::point(i == j ? 1 : 0);
        for (Index k = 0; k < size_; ++k) entry = entry - inverse(i, k) * slope(k, j);
        image = image - inverse(i, j) * values_[j] + entry * (box[j] - point[j]);
      }
      if (!image.defined()) continue;
      box[i] = {std::max(box[i].lo, image.lo), std::min(box[i].hi, image.hi)};
      if (!box[i].defined()) return false;
    }
    return true;
  }

  /// An axis that spans orders of magnitude; otherwise that along which the field varies most.
  Index axis_to_cut(const Part& part, const Vector& sides) const {
    Vector spans = Vector::Zero(size_);
    Vector bends = Vector::Zero(size_);
    Vector rises = Vector::Zero(size_);
    for (Index j = 0; j < size_; ++j) {
      if (!divisible({part.box[j].lo, part.box[j].lo + sides(j)})) continue;
      spans(j) = sides(j) > 1 ? span_of(part.box[j]) : sides(j) / (1 + part.box[j].magnitude());
      rises(j) = sides(j) * part.field_sizes(j);
      for (Index i = 0; i < size_; ++i) bends(j) += sides(j) * sides(i) * slope(i, j).magnitude();
    }
    Index axis = 0;
    if (spans.maxCoeff(&axis) > 2) return axis;
    for (const Vector* scores : {&bends, &rises}) {
      Index best = 0;
      if (scores->allFinite() && scores->maxCoeff(&best) > 0) return best;
    }
    return axis;
  }

  WellList& list_;
  Index size_;
  bool has_potential_;
  double highest_seed_;
  SearchedField field_;
  proof::Enclosure values_;
  proof::Enclosure slopes_;
  double value_cost_;
  double slope_cost_;
  double spent_ = 0;
  std::multimap<double, Part> open_;
};

}  // namespace

bool search_boxes(WellList& list, Box region, double highest_seed, double work) {
  return BoxSearch(list, highest_seed).run(std::move(region), work);
}

}  // namespace gaussgap::well_search
