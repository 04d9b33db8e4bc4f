#pragma once

#include <cstddef>
#include <cstdint>

#include "formula/graph.hpp"

namespace gaussgap::formula {

/// The array operations that every node is lowered to, on the inputs a and b.
enum class Code : std::uint8_t {
  fill,     ///< offset
  affine,   ///< scale_a a + offset
  combine,  ///< scale_a a + scale_b b + offset
  multiply,
  reciprocal,
  root,
  maximum,
  abs,
  sign,
  zero_if_infinite,
  undefined_if_negative,
  logistic,  ///< sigmoid(scale_a a), given b = exp(-|a|) and scale_a = 1 or -1
  bell,      ///< given a = exp(-|x|)
  tanh,      ///< of a, given b = exp(-2 |a|)
  log1p,     ///< of a, given b = log(1 + a)
  exp,
  log,
  sin,
  cos,
  scalar,  ///< scalar_value(op, offset, a)
  store,   ///< copies a to the output numbered b
};

struct Instruction {
  Code code = Code::fill;
  int a = 0;
  int b = 0;
  double scale_a = 0;
  double scale_b = 0;
  double offset = 0;
  Op op = Op::constant;
  int result = 0;
};

/// `result` may be `a` or `b`.
void execute(const Instruction& instruction, const double* a, const double* b, double* result,
             std::ptrdiff_t count);

}  // namespace gaussgap::formula
