#include "variational/unscented.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

/// The jump of an angle on the way from one point to another: 0, or a multiple of 2 pi. Halving
/// the way tells a jump from a change that is only large.
double jump_of_angle(const std::function<double(double)>& angle_at, double first, double last) {
  constexpr double turn = 2 * std::numbers::pi;
  constexpr int halvings = 50;
  double begin = 0;
  double end = 1;
  for (int k = 0; k < halvings && std::abs(last - first) > turn / 2; ++k) {
    const double middle = (begin + end) / 2;
    const double angle = angle_at(middle);
    const bool in_first_half = std::abs(angle - first) > std::abs(last - angle);
    (in_first_half ? end : begin) = middle;
    (in_first_half ? last : first) = angle;
  }
  return last - first - std::remainder(last - first, turn);
}

}  // namespace

void UnscentedFit::evaluate(const Integrand& function) {
  try {
    function(points_, values_);
  } catch (const ComputeError&) {
    // The centre has no weight in the rule, so g need not be defined there.
    const Index count = points_.rows() - 1;
    function(points_.topRows(count), values_.topRows(count));
    values_.row(count) = values_.topRows(count).colwise().mean();
  }
}

void UnscentedFit::fit(const FactoredGaussian& law, Index outputs, const Integrand& function,
                       const std::vector<Index>& angles) {
  const Index size = law.mean.size();
  const Index centre = 2 * size;
  const double radius = std::sqrt(static_cast<double>(size));
  points_.resize(centre + 1, size);
  values_.resize(centre + 1, outputs);
  for (Index i = 0; i < size; ++i) {
    for (Index p = 0; p < size; ++p) {
      points_(p, i) = law.mean[i] + radius * law.factor(i, p);
      points_(size + p, i) = law.mean[i] - radius * law.factor(i, p);
    }
    points_(centre, i) = law.mean[i];
  }
  evaluate(function);
  for (const Index angle : angles) {
    for (Index p = 0; p < centre; ++p) {
      const auto angle_at = [&](double share) {
        Matrix value(1, outputs);
        function(Matrix((1 - share) * points_.row(centre) + share * points_.row(p)), value);
        return value(0, angle);
      };
      values_(p, angle) -= jump_of_angle(angle_at, values_(centre, angle), values_(p, angle));
    }
  }

  constexpr double rounding = 2 * std::numeric_limits<double>::epsilon();
  mean.resize(outputs);
  slope.resize(outputs, size);
  remainder.resize(outputs, size);
  for (Index k = 0; k < outputs; ++k) {
    double mean_bend = 0;
    for (Index p = 0; p < size; ++p) {
      const double ahead = values_(p, k);
      const double behind = values_(size + p, k);
      const double bend = (ahead + behind) / 2 - values_(centre, k);
      slope(k, p) = (ahead - behind) / (2 * radius);
      remainder(k, p) = std::abs(bend) > rounding * (std::abs(ahead) + std::abs(behind)) ? bend : 0;
      mean_bend += remainder(k, p);
    }
    mean_bend /= static_cast<double>(size);
    mean[k] = values_(centre, k) + mean_bend;
    for (Index p = 0; p < size; ++p) remainder(k, p) = (remainder(k, p) - mean_bend) / radius;
  }
}

}  // namespace gaussgap
