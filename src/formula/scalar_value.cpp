#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "formula/graph.hpp"

namespace gaussgap::formula {

double scalar_value(Op op, double number, double first, double second) {
  const auto decay = [](double x) { return std::exp(-std::abs(x)); };
  switch (op) {
    case Op::product:
      return first * second;
    case Op::maximum:
      return std::max(first, second);
    case Op::log_add_exp:
      return std::max(first, second) + (first == second ? std::log(2.0)  //
                                                        : std::log1p(decay(first - second)));
    case Op::power:
      return std::pow(first, number);
    case Op::vanishing_power:
      return first == 0 ? 0 : std::pow(first, number);
    case Op::log_slope:
      return first < 0 ? std::numeric_limits<double>::quiet_NaN() : 1 / first;
    case Op::exp:
      return std::exp(first);
    case Op::expm1:
      return std::expm1(first);
    case Op::log:
      return std::log(first);
    case Op::log1p:
      return std::log1p(first);
    case Op::sigmoid:
      return (first < 0 ? decay(first) : 1) / (1 + decay(first));
    case Op::bell:
      return decay(first) / ((1 + decay(first)) * (1 + decay(first)));
    case Op::log_cosh:
      return std::abs(first) < 1 ? std::log1p(2 * std::pow(std::sinh(first / 2), 2))
                                 : std::abs(first) - std::log1p(std::tanh(std::abs(first)));
    case Op::sin:
      return std::sin(first);
    case Op::cos:
      return std::cos(first);
    case Op::sinh:
      return std::sinh(first);
    case Op::cosh:
      return std::cosh(first);
    case Op::tanh:
      return std::tanh(first);
    case Op::asin:
      return std::asin(first);
    case Op::atan:
      return std::atan(first);
    case Op::asinh:
      return std::asinh(first);
    case Op::erf:
      return std::erf(first);
    case Op::erfc:
      return std::erfc(first);
    case Op::abs:
      return std::abs(first);
    case Op::sign:
      return first == 0 ? 0 : std::copysign(1.0, first);
    case Op::impulse:
      return 0;
    case Op::constant:
    case Op::variable:
    case Op::sum:
      break;
  }
  throw std::logic_error("sums and leaves have no scalar function");
}

}  // namespace gaussgap::formula
