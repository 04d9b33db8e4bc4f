#include "numerics/simd/vector_math.hpp"

#include <algorithm>
#include <array>
#include <cmath>

// glibc has vector versions of these, but announces them only under -ffast-math.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
extern "C" {
[[gnu::simd("notinbranch")]] double exp(double) noexcept;
[[gnu::simd("notinbranch")]] double log(double) noexcept;
[[gnu::simd("notinbranch")]] double sin(double) noexcept;
[[gnu::simd("notinbranch")]] double cos(double) noexcept;
}
#endif

namespace gaussgap::vector_math {
namespace {

// Whole blocks only, the last one padded: a scalar remainder would round differently.
template <class Function>
[[gnu::always_inline]] inline void apply_in_blocks(std::span<double> values, Function function) {
  constexpr std::size_t width = 8;
  const auto apply = [&](double* block) __attribute__((always_inline)) {
#pragma omp simd
    for (std::size_t i = 0; i < width; ++i) block[i] = function(block[i]);
  };
  const std::size_t whole = values.size() - values.size() % width;
  for (std::size_t i = 0; i < whole; i += width) apply(&values[i]);
  if (whole == values.size()) return;
  std::array<double, width> last;
  last.fill(1.0);
  std::copy(values.begin() + whole, values.end(), last.begin());
  apply(last.data());
  std::copy_n(last.begin(), values.size() - whole, values.begin() + whole);
}

}  // namespace

GAUSSGAP_VECTORISED void exp(std::span<double> values) {
  // Underflow would send the whole block down a slow scalar path. The clamp is a pass of its own,
  // or the compiler would apply it to the result.
  constexpr double lowest = -707.0;
  for (double& x : values) x = x < lowest ? lowest : x;
  apply_in_blocks(
      values,
      [](double x) __attribute__((always_inline)) { return ::exp(x) * (x == lowest ? 0.0 : 1.0); });
}

GAUSSGAP_VECTORISED void log(std::span<double> values) {
  apply_in_blocks(
      values, [](double x) __attribute__((always_inline)) { return ::log(x); });
}

GAUSSGAP_VECTORISED void sin(std::span<double> values) {
  apply_in_blocks(
      values, [](double x) __attribute__((always_inline)) { return ::sin(x); });
}

GAUSSGAP_VECTORISED void cos(std::span<double> values) {
  apply_in_blocks(
      values, [](double x) __attribute__((always_inline)) { return ::cos(x); });
}

std::vector<double> floored_logs(std::span<const double> masses) {
  std::vector<double> logs(masses.begin(), masses.end());
  for (double& mass : logs) mass = std::max(mass, 1e-300);
  log(logs);
  return logs;
}

}  // namespace gaussgap::vector_math
