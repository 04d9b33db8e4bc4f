#include "formula/proof/pull_parts.hpp"

#include "formula/derivative.hpp"
#include "formula/proof/geometry.hpp"
#include "formula/proof/tail.hpp"

namespace gaussgap::proof {
namespace {

/// Covers the rounding of the small matrices from which a part is made.
constexpr double part_rounding = 1e-9;

/// From a lower bound between two radii, of which the second may be infinite.
PullPart part_from(const std::function<double(Interval)>& least_between) {
  PullPart part{geometric_ladder(1e-9), {}};
  part.radii.insert(part.radii.begin(), 0);
  part.floors.resize(part.radii.size());
  Interval between{infinity, infinity};
  double floor = infinity;
  for (std::size_t j = part.radii.size(); j-- > 0;) {
    between = {part.radii[j], between.lo};
    part.floors[j] = floor = std::min(floor, least_between(between));
  }
  return part;
}

/// A quadratic without its variables that cancel, and its bowl if it has a least value.
struct TrimmedQuadratic {
  NodeId node;
  std::vector<int> support;
  std::optional<Bowl> bowl;
};

std::optional<TrimmedQuadratic> trimmed_quadratic(Graph& graph, NodeId id) {
  const std::optional<Polynomial> polynomial = Polynomial::expand(graph, id);
  if (!polynomial) return std::nullopt;
  const NodeId node = polynomial->node(graph);
  TrimmedQuadratic trimmed{node, graph.support({node}), {}};
  if (!trimmed.support.empty()) trimmed.bowl = bowl_of(Quadratic(*polynomial, trimmed.support));
  if (trimmed.bowl && trimmed.bowl->steepness < 0) trimmed.bowl.reset();
  return trimmed;
}

}  // namespace

std::vector<double> geometric_ladder(double first) {
  std::vector<double> ladder{first};
  while (ladder.back() < 1e100)
    ladder.push_back(ladder.back() * (ladder.back() < 1e12 ? 1.03 : 1.3));
  return ladder;
}

double PullPart::radius_below(double excess) const {
  const double level = (Interval::point(floors[0]) + Interval::point(excess)).hi;
  const auto above = std::ranges::upper_bound(floors, level);
  return above == floors.end() ? infinity : radii[above - floors.begin()];
}

PullRules::PullRules(Graph& graph, NodeId root, int variables)
    : graph_(graph),
      variables_(variables),
      lines_(graph.reachable({root}).size()),
      calculus_(graph, &lines_) {
  // Terms of one shape may be bounded below only together, as x^4 and -x^2 are.
  std::vector<Operand> terms = graph.summands(root);
  std::ranges::stable_sort(terms, {},
                           [&](const Operand& term) { return graph[term.node].degree_at_most(2); });
  std::vector<Operand> quadratics;
  for (const Operand& term : terms) {
    const NodeId id = graph.sum({term});
    const std::optional<Shape> shape = shape_of(graph, id, lines_.graph());
    const auto match = std::ranges::find_if(
        shaped_, [&](const auto& group) { return shape && group.first.matches(*shape); });
    if (match != shaped_.end()) {
      const NodeId both = graph.sum({{match->second}, {id}});
      if (const std::optional<Shape> joined = shape_of(graph, both, lines_.graph())) {
        *match = {*joined, both};
        continue;
      }
    }
    if (graph[id].degree_at_most(2)) {
      quadratics.push_back(term);
    } else if (shape) {
      shaped_.emplace_back(*shape, id);
    } else {
      others_.push_back(id);
    }
  }
  quadratic_ = graph.sum(quadratics);
}

Vector PullRules::origins() const {
  Vector point = Vector::Zero(variables_);
  for (const auto& [shape, node] : shaped_) point(shape.support) = shape.origin;
  if (const auto quadratic = trimmed_quadratic(graph_, quadratic_); quadratic && quadratic->bowl) {
    point(quadratic->support) = quadratic->bowl->vertex;
  }
  return point;
}

NodeId PullRules::growth_of(NodeId term, const Matrix& rates) {
  const std::vector<NodeId> gradient = formula::gradient(graph_, term, variables_);
  std::vector<Operand> products;
  for (const int i : graph_.support({term})) {
    std::vector<Operand> rate;
    for (int j = 0; j < variables_; ++j) {
      if (rates(i, j) != 0) rate.push_back({graph_.variable(j), rates(i, j)});
    }
    products.push_back({graph_.product(gradient[i], graph_.sum(rate, rates(i, variables_)))});
  }
  return graph_.sum(products);
}

std::optional<PullPart> PullRules::quadratic_part(const Matrix& rates) {
  const NodeId written = growth_of(quadratic_, rates);
  const std::optional<TrimmedQuadratic> growth = trimmed_quadratic(graph_, written);
  if (growth && growth->support.empty()) return PullPart{{0}, {graph_[growth->node].number}};
  if (!growth || !growth->bowl) return std::nullopt;
  const Bowl& bowl = *growth->bowl;
  const Interval least = Interval::around(
      settled_value(graph_, growth->node, growth->support, bowl.vertex), part_rounding);
  PullPart part = part_from([&](Interval radii) {
    return (least + (1 - part_rounding) * bowl.steepness * (radii * radii)).lo;
  });
  return PullPart{part.radii, part.floors, growth->support, bowl.rows, bowl.vertex};
}

// With w = rows (u - origin), the term is F(|w|), or F(w) for a ridge. If w changes at the rate
// N w + push, the term grows at the rate F'(|w|) <w, N w + push> / |w|.
std::optional<PullPart> PullRules::shaped_part(const Shape& shape, const Matrix& rates) {
  Matrix foreign = rates(shape.support, Eigen::seqN(0, variables_));
  const Matrix own = foreign(Eigen::indexing::all, shape.support);
  foreign(Eigen::indexing::all, shape.support).setZero();
  const Matrix& rows = shape.rows;
  const Matrix moved = rows * own;
  const bool square = rows.rows() == rows.cols();
  const Matrix turn = (square ? solve(rows.transpose(), moved.transpose())
                              : solve(rows * rows.transpose(), rows * moved.transpose()))
                          .transpose();
  if (!foreign.isZero(0) || !(square || alike(moved, turn * rows))) return std::nullopt;
  const Vector push = moved * shape.origin + rows * rates.col(variables_)(shape.support);
  const Interval blur{1 - part_rounding, 1 + part_rounding};
  const Interval stretch = blur * spectrum(symmetric_part(turn));
  const Interval shift =
      blur * (shape.radial ? Interval{-push.norm(), push.norm()} : Interval::point(push(0)));

  Graph& line = lines_.graph();
  const NodeId slope = formula::derivative(line, shape.profile);
  Enclosure slope_on(line, {slope});
  PullPart part = part_from([&](Interval radii) {
    double least = infinity;
    for (const double side : {1.0, -1.0}) {
      const Interval slopes =
          radii.finite() ? slope_on(side * radii) : enclose_tail(line, slope, side * radii.lo);
      const Interval growth = slopes * (stretch * (side * radii) + shift);
      least = std::min(least, growth.or_anything().lo);
    }
    return least;
  });
  return PullPart{part.radii, part.floors, shape.support, rows, shape.origin};
}

PullPart PullRules::general_part(NodeId term, const Matrix& rates) {
  const NodeId growth = growth_of(term, rates);
  Interval values = calculus_(growth).value;
  // By Euler's identity, a homogeneous polynomial grows at a multiple of itself.
  const std::optional<Polynomial> written = Polynomial::expand(graph_, term);
  std::optional<Polynomial> rest = Polynomial::expand(graph_, growth);
  if (written && rest && !written->terms().empty()) {
    const auto& [monomial, coefficient] = *written->terms().rbegin();
    const double multiple = (*rest)[monomial].value / coefficient.value;
    rest->add(-multiple, *written);
    if (rest->terms().empty()) values = meet(values, multiple * calculus_(term).value);
  }
  return {{0}, {values.or_anything().lo}};
}

std::optional<std::vector<PullPart>> PullRules::parts(const Matrix& rates) {
  constexpr std::size_t most_shapes = 200;
  std::optional<PullPart> quadratic = quadratic_part(rates);
  if (!quadratic || shaped_.size() > most_shapes) return std::nullopt;
  std::vector<PullPart> parts{std::move(*quadratic)};
  const auto add = [&](PullPart part) {
    return std::isfinite(parts.emplace_back(std::move(part)).floors[0]);
  };
  for (const NodeId term : others_) {
    if (!add(general_part(term, rates))) return std::nullopt;
  }
  for (const auto& [shape, term] : shaped_) {
    std::optional<PullPart> part = shaped_part(shape, rates);
    if (!add(part ? std::move(*part) : general_part(term, rates))) return std::nullopt;
  }
  return parts;
}

}  // namespace gaussgap::proof
