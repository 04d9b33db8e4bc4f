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

UnscentedFit unscented_fit(const FactoredGaussian& law, Index outputs, const Integrand& function,
                           const std::vector<Index>& angles) {
  const Index size = law.mean.size();
  const double radius = std::sqrt(static_cast<double>(size));
  Matrix points = law.mean.transpose().replicate(2 * size + 1, 1);
  points.topRows(size) += radius * law.factor.transpose();
  points.middleRows(size, size) -= radius * law.factor.transpose();
  Matrix values(2 * size, outputs);
  function(points.topRows(2 * size), values);

  // The centre has no weight in the rule, so g need not be defined there.
  Matrix centre = values.colwise().mean();
  try {
    function(points.bottomRows(1), centre);
  } catch (const ComputeError&) {
    centre = values.colwise().mean();
  }
  for (const Index angle : angles) {
    for (Index p = 0; p < 2 * size; ++p) {
      const auto angle_at = [&](double share) {
        Matrix value(1, outputs);
        function(Matrix((1 - share) * points.bottomRows(1) + share * points.row(p)), value);
        return value(0, angle);
      };
      values(p, angle) -= jump_of_angle(angle_at, centre(0, angle), values(p, angle));
    }
  }

  const Eigen::ArrayXXd ahead = values.topRows(size).transpose();
  const Eigen::ArrayXXd behind = values.bottomRows(size).transpose();
  Matrix bends = ((ahead + behind) / 2).matrix().colwise() - centre.row(0).transpose();
  constexpr double rounding = 2 * std::numeric_limits<double>::epsilon();
  bends = (bends.array().abs() > rounding * (ahead.abs() + behind.abs())).select(bends, 0);
  const Vector mean_bend = bends.rowwise().mean();
  return {centre.transpose() + mean_bend, (ahead - behind) / (2 * radius),
          (bends.colwise() - mean_bend) / radius};
}

}  // namespace gaussgap
