#include "bounds/upper_curve.hpp"

#include <algorithm>

#include "numerics/special/exponentials.hpp"

namespace gaussgap {
namespace {

// Tangents multiply and divide by the value, which must neither overflow nor vanish.
constexpr double largest_curve_value = 1e300;
constexpr double smallest_curve_value = 1e-300;
/// Only a blow-up takes more, in one call.
constexpr int most_curve_steps = 100'000;

}  // namespace

double UpperCurve::Piece::after(double elapsed) const {
  if (start == 0 && line.intercept <= 0) return 0;
  const double exponent = line.slope * elapsed;
  const double gathered = integrated_growth(line.slope, elapsed);
  const double value =
      start * std::exp(exponent) + (line.intercept > 0 ? line.intercept * gathered : 0);
  const double rounded = value * (1 + 4e-15 * (1 + std::min(std::abs(exponent), 1e3)));
  return rounded < largest_curve_value ? std::max(rounded, smallest_curve_value) : INFINITY;
}

void UpperCurve::extend(double to, Line line) {
  if (std::isnan(line(1))) last_ = INFINITY;
  if (std::isfinite(last_) || pieces_.empty() || std::isfinite(pieces_.back().start)) {
    pieces_.push_back({end_, last_, line});
  }
  last_ = pieces_.back().after(to - end_);
  end_ = to;
}

void UpperCurve::extend(double to, const Tangent& tangent, double tolerance) {
  double size = to - end_;
  for (int steps = 0; end_ < to; ++steps) {
    if (steps == most_curve_steps) last_ = INFINITY;
    if (std::isinf(last_)) return extend(to, Line{});
    const Line first = tangent(last_);
    Line line = first;
    size = std::min(size, to - end_);
    double next_size = size;
    // Any tangent gives a bound. The one half-way along the step gives the closest.
    while (end_ + size / 4 > end_ && std::isfinite(first(1))) {
      const double guess = Piece{0, last_, first}.after(size);
      line = first;
      next_size = 4 * size;
      if (std::pow(guess / last_ - 1, 2) < 10 * tolerance) break;
      double excess = INFINITY;
      if (std::isfinite(guess)) {
        line = tangent((last_ + guess) / 2);
        const double memory = std::min(size, 1 / std::abs(line.slope));
        const double scale =
            std::min(Piece{0, last_, line}.after(size), last_ + std::abs(first(last_)) * memory);
        const double lost = (line(last_) - first(last_)) * memory;
        excess = std::abs(lost) / (3 * tolerance * scale);
      }
      next_size = size * (excess >= 0 ? std::clamp(0.85 / std::cbrt(excess), 0.1, 4.0) : 0.1);
      if (excess <= 1) break;
      size = next_size;
      line = first;
    }
    extend(size < to - end_ ? end_ + size : to, line);
    size = next_size;
  }
}

double UpperCurve::operator()(double time) const {
  if (pieces_.empty()) return last_;
  const auto piece = std::partition_point(pieces_.begin() + 1, pieces_.end(),
                                          [&](const Piece& other) { return other.begin < time; }) -
                     1;
  return piece->after(time - piece->begin);
}

}  // namespace gaussgap
