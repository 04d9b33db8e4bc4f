#include "expectations/enclosed/cut_cell.hpp"

namespace gaussgap {
namespace {

/// The law of a sum of independent uniform variables about 0. Its density falls away from 0.
class UniformSum {
 public:
  void add(double half_width) { halves_[count_++] = half_width; }

  double distribution(double x) const { return std::clamp(spline(x, count_), 0.0, 1.0); }
  double density(double x) const { return std::max(spline(-std::abs(x), count_ - 1), 0.0); }

 private:
  /// By inclusion and exclusion over the corners of the box.
  double spline(double x, int degree) const {
    double sum = 0;
    for (int corner = 0; corner < 1 << count_; ++corner) {
      double reach = x;
      double term = 1;
      for (int j = 0; j < count_; ++j) {
        const double half = (corner >> j & 1) == 0 ? halves_[j] : -halves_[j];
        reach += half;
        term /= 2 * half;
      }
      for (int n = 1; n <= degree; ++n) term *= reach / n;
      if (reach > 0) sum += term;
    }
    return sum;
  }

  std::array<double, most_model_variables> halves_{};
  int count_ = 0;
};

}  // namespace

std::optional<Cut> cut_cell(const TaylorModel& side, std::span<const AxisCell* const> axes) {
  // Narrower widths count as curvature, which keeps the spline's cancellation below its rounding.
  constexpr double least_width = 1e-3;
  constexpr double rounding = 1e-7;
  const auto slope = [&](std::size_t axis) {
    return std::abs(side[Monomials::of_variable(static_cast<int>(axis) + 1)]);
  };
  double widest = 0;
  double tilt = 0;
  for (std::size_t j = 0; j < axes.size(); ++j) {
    widest = std::max(widest, slope(j));
    tilt += 2 * std::abs(axes[j]->centre) * axes[j]->half;
  }
  const double rate = side[Monomials::of_variable(0)];
  double bend = side.range().width() / 2 - std::abs(rate);
  UniformSum plane;
  for (std::size_t j = 0; j < axes.size(); ++j) {
    if (!(slope(j) > least_width * widest)) continue;
    plane.add(slope(j));
    bend -= slope(j);
  }
  if (!(tilt < 1 && bend + std::abs(rate) < widest)) return std::nullopt;

  const double offset = std::abs(side[0]);
  const double most = plane.density(std::max(offset - std::abs(rate), 0.0));
  const double least = plane.density(offset + std::abs(rate));
  const double nearest = std::max(offset - std::abs(rate) - bend, 0.0);
  const double variance = plane.distribution(nearest) * plane.distribution(-nearest);
  Cut cut{plane.distribution(side[0]), rate * (most + least) / 2};
  cut.error_of_length = std::abs(rate) * (most - least) / 2;
  // The density varies by the factor exp(tilt), which changes the odds of a side by no more.
  cut.mean_error =
      cut.error_of_length + bend * plane.density(nearest) + variance * std::expm1(tilt) + rounding;
  cut.spread = 2 * variance + 3 * cut.mean_error;
  cut.largest = std::max(cut.share, 1 - cut.share) + std::abs(cut.share_slope);
  return cut;
}

}  // namespace gaussgap
