#include "formula/taylor/model_program.hpp"

#include <Eigen/Cholesky>

#include "formula/taylor/cones.hpp"
#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {
namespace {

using formula::Node;
using formula::Op;
using formula::Operand;

Growth growth_of_sum(const Growth& first, double weight, const Growth& second) {
  return {first.factor + weight * second.factor, std::max(first.degree, second.degree),
          std::max(first.rate, second.rate), std::max(first.rate_degree, second.rate_degree)};
}

/// For a node that is not a sum. `everywhere` holds all the values of its first operand.
Growth growth_of(const Node& node, const Growth& first, const Growth& second, Interval everywhere) {
  switch (node.op) {
    case Op::product:
      return {first.factor * second.factor, first.degree + second.degree, first.rate + second.rate,
              std::max(first.rate_degree, second.rate_degree)};
    case Op::maximum:
    case Op::log_add_exp:
      return growth_of_sum(growth_of_sum(first, 1, second), 1, {1});
    case Op::power:
      if (node.number < 0) return {};
      return {std::pow(first.factor, node.number), first.degree * node.number,
              first.rate * node.number, first.rate_degree};
    case Op::exp:
    case Op::expm1:
    case Op::sinh:
    case Op::cosh:
      return first.rate > 0 ? Growth{} : Growth{1, 0, first.factor, first.degree};
    case Op::log:
      return growth_of_sum(first, 1, {std::abs(std::log(everywhere.lo))});
    case Op::log1p:
      return growth_of_sum(first, 1, {std::abs(std::log1p(everywhere.lo))});
    case Op::abs:
    case Op::asinh:
    case Op::log_cosh:
      return first;
    default:
      return {};
  }
}

/// At most the least value of `sign` times a quadratic, from its model on the unit box. Intervals
/// alone find none for x^2 - x + 1.
double floor_of(const TaylorModel& quadratic, const Monomials& monomials, double sign) {
  const int size = monomials.variables();
  Vector slope(size);
  Matrix bend(size, size);
  std::vector<int> used;
  for (int i = 0; i < size; ++i) {
    slope[i] = sign * quadratic[Monomials::of_variable(i)];
    for (int j = 0; j < size; ++j) {
      const int both = monomials.product(Monomials::of_variable(i), Monomials::of_variable(j));
      bend(i, j) = sign * quadratic[both] * (i == j ? 2 : 1);
    }
    if (slope[i] != 0 || !bend.row(i).isZero(0)) used.push_back(i);
  }
  // No coefficient errs by more than twice the radius. The rest of the margin is for the solve.
  const double margin = 100 * quadratic.radius() + 1e-12 * (bend.norm() + slope.norm());
  bend.diagonal().array() -= 2 * margin;
  const Eigen::LLT<Matrix> factor(bend(used, used));
  if (used.empty() || factor.info() != Eigen::Success) return -proof::infinity;
  const double fall = factor.matrixL().solve(Vector(slope(used))).squaredNorm() / 2;
  return sign * quadratic[0] - fall - 2 * margin - 1e-12 * (fall + std::abs(quadratic[0]));
}

}  // namespace

ModelProgram::ModelProgram(formula::Expressions expressions, const Monomials& monomials)
    : expressions_(std::make_unique<formula::Expressions>(std::move(expressions))),
      known_caps_(isolate_cone_slopes(*expressions_)),
      plan_(expressions_->graph, expressions_->roots),
      models_(plan_.steps().size(), TaylorModel(monomials)),
      ranges_(plan_.steps().size()),
      lead_(monomials) {
  for (const formula::NodeId id : expressions_->graph.reachable(expressions_->roots)) {
    const double cap = known_caps_.contains(id) ? known_caps_[id] : proof::infinity;
    limits_.push_back({-cap, cap});
  }
  if (monomials.variables() == expressions_->variables) limit_quadratics(monomials);
}

void ModelProgram::limit_quadratics(const Monomials& monomials) {
  std::vector<TaylorModel> inputs(monomials.variables(), TaylorModel(monomials));
  for (int v = 0; v < monomials.variables(); ++v) inputs[v][Monomials::of_variable(v)] = 1;
  evaluate(inputs);
  for (std::size_t step = 0; step < models_.size(); ++step) {
    if (plan_.steps()[step].node->degree != 2) continue;
    limits_[step].lo = floor_of(models_[step], monomials, 1);
    limits_[step].hi = -floor_of(models_[step], monomials, -1);
  }
}

Interval ModelProgram::range_of(std::size_t step, std::span<const Interval> box) const {
  const Interval range = plan_.step_range(step, box, ranges_);
  const Interval limit = limits_[step];
  return std::isinf(limit.lo) && std::isinf(limit.hi) ? range : meet(range, limit);
}

void ModelProgram::model_join(std::size_t step) {
  const auto& [node, operands] = plan_.steps()[step];
  const TaylorModel& second = models_[operands.back().node];
  TaylorModel& model = models_[step];
  lead_ = models_[operands.front().node];
  lead_.add(-1, second);
  const Interval lead =
      meet(lead_.range(), ranges_[operands.front().node] - ranges_[operands.back().node]);
  if (node->op == Op::log_add_exp) {
    if (!model.set_function(node->op, 0, lead_, lead)) model.set_interval({}, lead_.extents());
  } else if (lead.lo >= 0) {
    model = lead_;
  } else {
    model.set_interval({0, std::max(lead.hi, 0.0)}, lead_.extents());
  }
  model.add(1, second);
}

void ModelProgram::model_function(std::size_t step) {
  const auto& [node, operands] = plan_.steps()[step];
  const TaylorModel& first = models_[operands.front().node];
  const TaylorModel& second = models_[operands.back().node];
  TaylorModel& model = models_[step];
  const Interval range = ranges_[step];
  bool smooth = range.defined() && range.finite();
  if (smooth && node->op == Op::product) {
    model.set_product(first, second);
  } else if (smooth && operands.size() == 2) {
    model_join(step);
  } else if (smooth) {
    smooth = model.set_function(node->op, node->number, first, ranges_[operands.front().node]);
  }
  if (smooth && model.radius() <= range.width() / 2 + 1e-12 * range.magnitude()) return;

  // The interval alone says more. Each operand takes the blame for its share of the variation.
  TaylorModel::Shares cause{};
  for (const Operand& operand : operands) {
    const TaylorModel::Shares extents = models_[operand.node].extents();
    const double size = std::min(ranges_[operand.node].magnitude(), 1e100) + 1e-100;
    for (int v = 0; v < most_model_variables; ++v) cause[v] += extents[v] / size;
  }
  model.set_interval(range, cause);
}

void ModelProgram::model_step(std::size_t step) {
  const auto& [node, operands] = plan_.steps()[step];
  TaylorModel& model = models_[step];
  ranges_[step] = range_of(step, {});
  if (node->op == Op::constant || node->op == Op::sum) {
    model.set_constant(node->number);
    for (const Operand& term : operands) model.add(term.weight, models_[term.node]);
  } else {
    model_function(step);
  }
  if (const Interval own = model.range(); own.finite()) {
    ranges_[step] = meet(ranges_[step], own);
  } else {
    // An overflow may have left coefficients that are not numbers.
    const TaylorModel::Shares cause = model.blame();
    model.set_interval(ranges_[step], cause);
  }
}

void ModelProgram::evaluate(std::span<const TaylorModel> inputs) {
  jumps_.clear();
  for (std::size_t step = 0; step < models_.size(); ++step) {
    const Node& node = *plan_.steps()[step].node;
    if (node.op == Op::variable) {
      models_[step] = inputs[static_cast<std::size_t>(node.number)];
      ranges_[step] = models_[step].range();
    } else {
      model_step(step);
    }
    if (node.op == Op::sign && ranges_[step].holds(0)) jumps_.push_back(step);
  }
}

const TaylorModel* ModelProgram::only_jump() const {
  return jumps_.size() == 1 ? &models_[plan_.steps()[jumps_[0]].operands[0].node] : nullptr;
}

void ModelProgram::evaluate_side(double sign) {
  models_[jumps_[0]].set_constant(sign);
  ranges_[jumps_[0]] = Interval::point(sign);
  for (std::size_t step = jumps_[0] + 1; step < models_.size(); ++step) {
    if (plan_.steps()[step].node->op != Op::variable) model_step(step);
  }
}

Growth ModelProgram::growth(std::span<const Interval> box) {
  for (std::size_t step = 0; step < models_.size(); ++step) ranges_[step] = range_of(step, box);
  const std::vector<Interval> near = ranges_;
  std::vector<Interval> everywhere(box.size());
  everywhere.back() = box.back();
  std::vector<Growth> growths(models_.size());
  for (std::size_t step = 0; step < models_.size(); ++step) {
    const auto& [node, operands] = plan_.steps()[step];
    const Interval range = ranges_[step] = range_of(step, everywhere);
    Growth& growth = growths[step];
    if (!range.defined()) return {};
    if (range.finite()) {
      growth = {range.magnitude()};
    } else if (node->degree_at_most(1)) {
      growth = {near[step].magnitude(), 1};
    } else if (node->op == Op::sum) {
      growth = {std::abs(node->number)};
      for (const Operand& term : operands) {
        growth = growth_of_sum(growth, std::abs(term.weight), growths[term.node]);
      }
    } else if (const int first = operands.front().node;
               node->op == Op::exp && plan_.steps()[first].node->degree_at_most(1)) {
      // Only the variation of an affine exponent grows with rho.
      growth = {std::exp(near[first].middle()) + 1e-300, 0, near[first].width() / 2, 1};
    } else {
      growth = growth_of(*node, growths[first], growths[operands.back().node], ranges_[first]);
    }
  }
  Growth all{0};
  for (const int root : plan_.roots()) all = growth_of_sum(all, 1, growths[root]);
  all.factor *= 1 + 1e-9;  // for the rounding of all the above
  return all;
}

}  // namespace gaussgap
