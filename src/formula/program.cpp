#include "formula/program.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <tuple>

namespace gaussgap::formula {
namespace {

int inputs_of(Code code) {
  switch (code) {
    case Code::fill:
      return 0;
    case Code::combine:
    case Code::multiply:
    case Code::maximum:
    case Code::logistic:
    case Code::tanh:
    case Code::log1p:
      return 2;
    default:
      return 1;
  }
}

auto key_of(const Instruction& step) {
  return std::tuple(step.code, step.a, step.b, step.scale_a, step.scale_b, step.offset, step.op);
}

/// Writes the instructions of nodes, each distinct one once. Instruction k defines the value
/// `variables + k`.
class Lowering {
 public:
  Lowering(const Graph& graph, int variables) : graph_(graph), variables_(variables) {}

  std::vector<Instruction> lower(const std::vector<NodeId>& roots) && {
    std::unordered_multimap<NodeId, int> outputs;
    for (std::size_t i = 0; i < roots.size(); ++i) outputs.emplace(roots[i], static_cast<int>(i));
    for (const NodeId id : graph_.reachable(roots)) {
      const int value = value_of(graph_[id]);
      values_[id] = value;
      for (auto [output, end] = outputs.equal_range(id); output != end; ++output) {
        instructions_.push_back({Code::store, value, output->second});
      }
    }
    return std::move(instructions_);
  }

 private:
  int append(const Instruction& instruction) {
    instructions_.push_back(instruction);
    return variables_ + static_cast<int>(instructions_.size()) - 1;
  }

  int emit(const Instruction& instruction) {
    const auto [known, is_new] = emitted_.emplace(key_of(instruction), 0);
    if (is_new) known->second = append(instruction);
    return known->second;
  }

  int affine(double scale, int a, double offset) {
    return emit({Code::affine, a, 0, scale, 0, offset});
  }
  int combine(int a, double scale, int b) { return emit({Code::combine, a, b, 1, scale}); }
  int multiply(int a, int b) { return emit({Code::multiply, std::min(a, b), std::max(a, b)}); }
  /// exp(-rate |a|)
  int decay(int a, double rate) {
    return emit({Code::exp, affine(-rate, emit({Code::abs, a}), 0)});
  }
  int tanh(int a) { return emit({Code::tanh, a, decay(a, 2)}); }
  int log1p(int a) { return emit({Code::log1p, a, emit({Code::log, affine(1, a, 1)})}); }

  int sum(const Node& node) {
    const std::vector<Operand>& terms = node.operands;
    const int first = values_.at(node.first());
    if (terms.size() == 1) return affine(terms[0].weight, first, node.number);
    int total = first;
    for (std::size_t i = 1; i < terms.size(); ++i) {
      total = append({Code::combine, total, values_.at(terms[i].node), i == 1 ? terms[0].weight : 1,
                      terms[i].weight, i + 1 == terms.size() ? node.number : 0});
    }
    return total;
  }

  int power(int base, double exponent) {
    constexpr double highest_by_squaring = 1024;
    const double halves = 2 * exponent;
    if (halves != std::floor(halves)) {
      return emit({Code::exp, affine(exponent, emit({Code::log, base}), 0)});
    }
    if (std::abs(exponent) > highest_by_squaring) {
      return emit({Code::scalar, base, 0, 0, 0, exponent, Op::power});
    }
    if (exponent < 0) return emit({Code::reciprocal, power(base, -exponent)});
    if (exponent == 1) return base;
    if (exponent == 0.5) return emit({Code::root, base});
    const double half = std::floor(exponent / 2);
    const double part = exponent == std::floor(exponent) ? half : 0.5;
    return multiply(power(base, part), power(base, exponent - part));
  }

  int value_of(const Node& node) {
    if (node.op == Op::variable) return static_cast<int>(node.number);
    if (node.op == Op::constant || node.op == Op::impulse) {
      return emit({Code::fill, 0, 0, 0, 0, node.number});
    }
    const int a = values_.at(node.first());
    const int b = values_.at(node.second());
    switch (node.op) {
      case Op::sum:
        return sum(node);
      case Op::product:
        return multiply(a, b);
      case Op::maximum:
        return emit({Code::maximum, a, b});
      case Op::log_add_exp:
        return combine(emit({Code::maximum, a, b}), 1, log1p(decay(combine(a, -1, b), 1)));
      case Op::power:
        return power(a, node.number);
      case Op::vanishing_power:
        return emit({Code::zero_if_infinite, power(a, node.number)});
      case Op::log_slope:
        return emit({Code::reciprocal, emit({Code::undefined_if_negative, a})});
      case Op::exp:
        return emit({Code::exp, a});
      case Op::log:
        return emit({Code::log, a});
      case Op::log1p:
        return log1p(a);
      case Op::sigmoid: {
        // The sigmoids of x and -x share one exponential.
        const Operand inner = graph_.unscaled(node.first());
        const int x = inner.weight == -1 ? values_.at(inner.node) : a;
        return emit({Code::logistic, x, decay(x, 1), inner.weight == -1 ? -1.0 : 1.0});
      }
      case Op::bell:
        return emit({Code::bell, decay(a, 1)});
      case Op::log_cosh:
        return combine(emit({Code::abs, a}), -1, log1p(emit({Code::abs, tanh(a)})));
      case Op::sin:
        return emit({Code::sin, a});
      case Op::cos:
        return emit({Code::cos, a});
      case Op::tanh:
        return tanh(a);
      case Op::abs:
        return emit({Code::abs, a});
      case Op::sign:
        return emit({Code::sign, a});
      default:
        return emit({Code::scalar, a, 0, 0, 0, 0, node.op});
    }
  }

  const Graph& graph_;
  int variables_;
  std::vector<Instruction> instructions_;
  std::map<decltype(key_of({})), int> emitted_;
  std::unordered_map<NodeId, int> values_;
};

}  // namespace

Program::Program(const Graph& graph, const std::vector<NodeId>& roots, int variables)
    : instructions_(Lowering(graph, variables).lower(roots)), variables_(variables) {
  assign_registers();
}

/// Going backwards, a value takes a register at its last use and frees it where it is defined.
void Program::assign_registers() {
  constexpr int unassigned = -1;
  std::vector<int> slots(instructions_.size(), unassigned);
  std::vector<int> free;
  const auto slot_of = [&](int value) {
    if (value < variables_) return value;
    int& slot = slots[value - variables_];
    if (slot != unassigned) return slot;
    if (free.empty()) free.push_back(variables_ + registers_++);
    slot = free.back();
    free.pop_back();
    return slot;
  };
  std::vector<Instruction> used;
  for (std::size_t k = instructions_.size(); k-- > 0;) {
    Instruction instruction = instructions_[k];
    if (instruction.code != Code::store) {
      if (slots[k] == unassigned) continue;
      instruction.result = slots[k];
      free.push_back(slots[k]);
    }
    const int inputs = inputs_of(instruction.code);
    if (inputs > 0) instruction.a = slot_of(instruction.a);
    if (inputs > 1) instruction.b = slot_of(instruction.b);
    used.push_back(instruction);
  }
  instructions_.assign(used.rbegin(), used.rend());
}

void Program::run(const PointsIn& points, MatrixOut values) const {
  constexpr Index cached_values = 32768;
  constexpr Index line = 8;
  const Index block = line * std::clamp<Index>(cached_values / line / (registers_ + 1), 4, 32);
  thread_local std::vector<double> storage;
  storage.resize(std::max<std::size_t>(storage.size(), block * registers_ + line));
  void* start = storage.data();
  std::size_t space = storage.size() * sizeof(double);
  auto* const registers = static_cast<double*>(std::align(line * sizeof(double), 0, start, space));

  for (Index begin = 0; begin < points.rows(); begin += block) {
    const Index count = std::min(block, points.rows() - begin);
    const auto input = [&](int slot) -> const double* {
      return slot < variables_ ? points.data() + slot * points.outerStride() + begin
                               : registers + (slot - variables_) * block;
    };
    for (const Instruction& instruction : instructions_) {
      if (instruction.code == Code::store) {
        execute(instruction, input(instruction.a), nullptr, &values(begin, instruction.b), count);
      } else {
        execute(instruction, input(instruction.a), input(instruction.b),
                registers + (instruction.result - variables_) * block, count);
      }
    }
  }
}

}  // namespace gaussgap::formula
