#include "formula/instruction.hpp"

#include <cmath>
#include <limits>

#include "numerics/simd/vector_math.hpp"

namespace gaussgap::formula {
namespace {

[[gnu::always_inline]] inline double tanh_from_decay(double x, double decay) {
  // Taylor's series near 0, where 1 - decay cancels.
  const double s = x * x;
  double series = -929569.0 / 638512875;
  series = series * s + 21844.0 / 6081075;
  series = series * s - 1382.0 / 155925;
  series = series * s + 62.0 / 2835;
  series = series * s - 17.0 / 315;
  series = series * s + 2.0 / 15;
  series = series * s - 1.0 / 3;
  const double near = x + x * s * series;
  const double far = std::copysign((1 - decay) / (1 + decay), x);
  return std::abs(x) < 0.125 ? near : far;
}

/// Kahan's correction for the rounding of 1 + x.
[[gnu::always_inline]] inline double log1p_from_log(double x, double log) {
  const double rounded = (1 + x) - 1;
  const double corrected = rounded == x ? log : log * (x / rounded);
  return rounded == 0 ? x : corrected;
}

}  // namespace

// A macro, since a lambda would not be compiled for each instruction set.
#define GAUSSGAP_EACH(expression) \
  _Pragma("omp simd") for (std::ptrdiff_t i = 0; i < count; ++i) { result[i] = (expression); }

GAUSSGAP_VECTORISED void execute(const Instruction& instruction, const double* a, const double* b,
                                 double* result, std::ptrdiff_t count) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
  const double scale_a = instruction.scale_a;
  const double scale_b = instruction.scale_b;
  const double offset = instruction.offset;
  void (*elementary)(std::span<double>) = nullptr;
  // NOLINTBEGIN(bugprone-branch-clone): the check cannot see into the OpenMP loops.
  switch (instruction.code) {
    case Code::fill:
      GAUSSGAP_EACH(offset) return;
    case Code::affine:
      GAUSSGAP_EACH(scale_a * a[i] + offset) return;
    case Code::combine:
      GAUSSGAP_EACH(scale_a * a[i] + scale_b * b[i] + offset) return;
    case Code::multiply:
      GAUSSGAP_EACH(a[i] * b[i]) return;
    case Code::reciprocal:
      GAUSSGAP_EACH(1 / a[i]) return;
    case Code::root:
      GAUSSGAP_EACH(std::sqrt(a[i])) return;
    case Code::maximum:
      GAUSSGAP_EACH(std::isnan(a[i]) ? a[i] : (a[i] > b[i] ? a[i] : b[i])) return;
    case Code::abs:
      GAUSSGAP_EACH(std::abs(a[i])) return;
    case Code::sign:
      GAUSSGAP_EACH(std::abs(a[i]) > 0 ? std::copysign(1.0, a[i]) : a[i]) return;
    case Code::zero_if_infinite:
      GAUSSGAP_EACH(std::abs(a[i]) == infinity ? 0.0 : a[i]) return;
    case Code::undefined_if_negative:
      GAUSSGAP_EACH(a[i] < 0 ? undefined : a[i]) return;
    case Code::logistic:
      GAUSSGAP_EACH((scale_a * a[i] < 0 ? b[i] : 1.0) / (1 + b[i])) return;
    case Code::bell:
      GAUSSGAP_EACH(a[i] / ((1 + a[i]) * (1 + a[i]))) return;
    case Code::tanh:
      GAUSSGAP_EACH(tanh_from_decay(a[i], b[i])) return;
    case Code::log1p:
      GAUSSGAP_EACH(log1p_from_log(a[i], b[i])) return;
    case Code::scalar:
      for (std::ptrdiff_t i = 0; i < count; ++i) {
        result[i] = scalar_value(instruction.op, offset, a[i], 0);
      }
      return;
    case Code::exp:
      elementary = vector_math::exp;
      break;
    case Code::log:
      elementary = vector_math::log;
      break;
    case Code::sin:
      elementary = vector_math::sin;
      break;
    case Code::cos:
      elementary = vector_math::cos;
      break;
    case Code::store:
      break;
  }
  // NOLINTEND(bugprone-branch-clone)
  if (result != a) GAUSSGAP_EACH(a[i])
  if (elementary) elementary({result, static_cast<std::size_t>(count)});
}

#undef GAUSSGAP_EACH

}  // namespace gaussgap::formula
