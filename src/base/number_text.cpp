#include "base/number_text.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <limits>

namespace gaussgap {
namespace {

constexpr int round_trip_digits = std::numeric_limits<double>::max_digits10;

double read_back(const std::string& text) { return std::strtod(text.c_str(), nullptr); }

std::string format_towards(double direction, double bound, int digits) {
  std::string nearest = fmt::format("{:.{}g}", bound, digits);
  if (!std::isfinite(bound) || direction * (read_back(nearest) - bound) >= 0) return nearest;
  // Long doubles hold the unit of the last digit even where the bound is subnormal.
  const std::string scientific = fmt::format("{:.{}e}", bound, round_trip_digits);
  const int exponent = std::stoi(scientific.substr(scientific.find('e') + 1));
  const long double unit = std::pow(10.0L, exponent - digits + 1);
  return fmt::format("{:.{}g}", std::strtold(nearest.c_str(), nullptr) + direction * unit, digits);
}

}  // namespace

std::string format_upper(double bound, int digits) { return format_towards(1, bound, digits); }

std::string format_lower(double bound, int digits) { return format_towards(-1, bound, digits); }

std::string format_within(double value, double error, int least_digits) {
  for (int digits = least_digits; digits < round_trip_digits; ++digits) {
    std::string text = fmt::format("{:.{}g}", value, digits);
    if (!(std::abs(read_back(text) - value) > error / 100)) return text;
  }
  return fmt::format("{}", value);
}

std::string format_with_error(double value, double error) {
  const std::string text = format_within(value, error, 2);
  const double moved = std::isfinite(value) ? std::abs(read_back(text) - value) : 0;
  return fmt::format("{} +- {}", text, format_upper(error + moved, 2));
}

}  // namespace gaussgap
