#include "formula/proof/suspects.hpp"

#include <memory>
#include <set>

#include "formula/proof/box_search.hpp"
#include "formula/proof/summands.hpp"

namespace gaussgap::proof {
namespace {

/// The arguments of the functions in the formula; for a maximum, the difference of the two.
std::vector<NodeId> function_arguments(Graph& graph, const std::vector<NodeId>& roots) {
  std::set<NodeId> arguments;
  for (const NodeId id : graph.reachable(roots)) {
    const Node& node = graph[id];
    if (node.op <= Op::product) continue;
    const NodeId argument =
        node.operands.size() == 2 ? graph.difference(node.first(), node.second()) : node.first();
    if (graph[argument].op > Op::variable) arguments.insert(argument);
  }
  return {arguments.begin(), arguments.end()};
}

/// Newton's method with the shortest step and a search along it, for argument(x) = target.
Landmark approach(const Formula& argument, const Formula& gradient, double target, Vector x) {
  // Twice the step reaches a double root, and near an extremum only a tiny part of it helps.
  Vector fractions(32);
  for (int k = 0; k < fractions.size(); ++k) fractions(k) = std::ldexp(2.0, k < 4 ? -k : 3 - 2 * k);
  double miss = values_at(argument, x)(0) - target;
  Vector across;
  for (int iteration = 0; iteration < 30; ++iteration) {
    const Vector slope = values_at(gradient, x);
    across = slope / slope.squaredNorm();
    const Matrix trials = (-miss * fractions * across.transpose()).rowwise() + x.transpose();
    const Vector misses = argument(trials).array() - target;
    const double before = std::abs(miss);
    for (Index k = 0; k < misses.size(); ++k) {
      if (!(std::abs(misses(k)) < std::abs(miss))) continue;
      miss = misses(k);
      x = trials.row(k).transpose();
    }
    if (std::abs(miss) < 1e-13 || !(std::abs(miss) < 0.99 * before)) break;
  }
  return {x, across.allFinite() && across.norm() < 1e12 ? across : Vector()};
}

}  // namespace

std::vector<Landmark> landmarks_of(const Formula& field) {
  Graph graph = field.expressions().graph;
  std::vector<Landmark> landmarks;
  const Index size = field.variables();
  // One search starts afresh, and one from the last result, to find where features coincide.
  const Vector fresh = Vector::LinSpaced(size, 0.31, 0.67);
  Vector previous = -fresh;
  double work_left = 2e5;
  for (const NodeId id : function_arguments(graph, field.expressions().roots)) {
    const std::vector<int> support = graph.support({id});
    work_left -=
        static_cast<double>(graph.reachable({id}).size() + 30) + 0.1 * static_cast<double>(size);
    if (work_left < 0) break;
    const Formula argument(formula::extract(graph, {id}, support));
    const Formula gradient = argument.jacobian(std::ssize(support));
    for (const double target : {1.0, -1.0, 0.0}) {
      for (const Vector& start : {fresh, previous}) {
        const Landmark local = approach(argument, gradient, target, start(support));
        Landmark whole{start, Vector::Zero(local.direction.size() > 0 ? size : 0)};
        whole.point(support) = local.point;
        if (local.direction.size() > 0) whole.direction(support) = local.direction;
        if (landmarks.empty() || whole.point != landmarks.back().point) landmarks.push_back(whole);
      }
    }
    if (landmarks.back().point.norm() < 1e12) previous = landmarks.back().point;
  }
  return landmarks;
}

Suspect formula_suspect(const Formula& field, double sign, std::optional<double> horizon) {
  Suspect suspect{
      .dimension = field.outputs(), .horizon = horizon, .landmarks = landmarks_of(field)};
  const auto enclosure =
      std::make_shared<Enclosure>(field.expressions().graph, field.expressions().roots);
  const auto dimension = static_cast<double>(field.outputs());
  const double cost = 30 * dimension + enclosure->operations();
  const double wanted = 8000 + 40 * static_cast<double>(suspect.landmarks.size());
  suspect.pairs = static_cast<Index>(std::clamp(2e8 / cost, 1000.0, wanted));
  suspect.jacobians =
      static_cast<Index>(std::min(1e8 / (dimension * (dimension * dimension + cost)), 1000.0));

  suspect.field = [field, sign](const PointsIn& points, MatrixOut values) {
    field.evaluate(points, values);
    values *= sign;
  };
  if (suspect.jacobians > 0) {
    suspect.jacobian = [jacobian = field.jacobian(field.outputs()), sign](const PointsIn& points,
                                                                          MatrixOut values) {
      jacobian.evaluate(points, values);
      values *= sign;
    };
    // Without Jacobians there are too many dimensions for boxes.
    suspect.doubts = [field, sign, horizon](const Claim& claim) {
      return doubtful_places(field, sign, horizon, claim);
    };
  }
  suspect.enclose = [field, sign, enclosure](const Vector& x) {
    std::vector<Interval> box;
    for (const double entry : as_span(x)) box.push_back(Interval::around(entry, 16 * epsilon));
    enclosure->evaluate(box);
    box.resize(field.outputs());
    for (std::size_t i = 0; i < box.size(); ++i) box[i] = sign * (*enclosure)[i];
    return box;
  };
  return suspect;
}

std::optional<Vector> find_jump(const Formula& potential) {
  const Graph& graph = potential.expressions().graph;
  Enclosure enclosure(graph, potential.expressions().roots);
  const auto may_divide_by_zero = [&](const Enclosure::Step& step) {
    return step.node->op == Op::power && step.node->number < 0 &&
           !graph[step.node->first()].positive();
  };
  if (std::ranges::none_of(enclosure.steps(), may_divide_by_zero)) return std::nullopt;

  const Vector oblique = Vector::LinSpaced(potential.variables(), 0.37, 0.91).cwiseSqrt();
  const auto between = [&](const Vector& first, const Vector& second) {
    std::vector<Interval> box;
    for (Index i = 0; i < first.size(); ++i) box.push_back({first(i), second(i)});
    enclosure.evaluate(box);
    return enclosure[0];
  };
  std::vector<Landmark> places = landmarks_of(potential);
  for (Index axis = 0; axis < oblique.size(); ++axis) {
    places.push_back({oblique});
    places.back().point(axis) = 0;
  }
  for (const Landmark& place : places) {
    const Vector& x = place.point;
    const Vector step = 1e-11 * (1 + x.norm()) * oblique;
    if (between(x - step, x + step).defined()) continue;
    const auto rise = [&](const Vector& by) {
      return between(x + by, x + by) - between(x - by, x - by);
    };
    // A continuous rise would shrink with the step, and that across a pole would grow.
    const Interval near = rise(step);
    const Interval far = rise(100 * step);
    if (near.finite() && (near - far).magnitude() < 0.5 * std::abs(near.middle())) return x;
  }
  return std::nullopt;
}

}  // namespace gaussgap::proof
