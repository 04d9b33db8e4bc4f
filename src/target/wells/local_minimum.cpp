#include <algorithm>
#include <cmath>
#include <numbers>

#include "target/wells/local_well.hpp"

namespace gaussgap::well_search {
namespace {

/// Above this dimension, gradients alone bring a descent near its end more cheaply than Hessians.
constexpr Index largest_for_newton = 24;
/// The rise of beta V over one width of a Gaussian well.
constexpr double unit_rise = 0.5;

/// beta V, one point at a time.
class Landscape {
 public:
  Landscape(const Potential& potential, double beta, double& evaluations)
      : potential_(potential), beta_(beta), evaluations_(evaluations) {}

  /// Infinite where V is undefined.
  double height(const Vector& x) const {
    ++evaluations_;
    double value = 0;
    potential_.value(as_row(x), Eigen::Map<Vector>(&value, 1));
    return std::isnan(value) ? INFINITY : beta_ * value;
  }

  Vector slope(const Vector& x) const {
    ++evaluations_;
    Vector gradient(x.size());
    potential_.gradient(as_row(x), Eigen::Map<Matrix>(gradient.data(), 1, x.size()));
    return beta_ * gradient;
  }

  /// Zero where the Hessian is not finite, as at the tip of a cone.
  SymmetricEigen curvature(const Vector& x) const {
    const Index size = x.size();
    evaluations_ += static_cast<double>(size);
    Matrix hessian(size, size);
    potential_.hessian(as_row(x), Eigen::Map<Matrix>(hessian.data(), 1, size * size));
    hessian *= beta_;
    if (!hessian.allFinite()) hessian.setZero();
    return symmetric_eigen(hessian);
  }

 private:
  static Eigen::Map<const Matrix> as_row(const Vector& x) { return {x.data(), 1, x.size()}; }

  const Potential& potential_;
  double beta_;
  double& evaluations_;
};

double rounding_at(double height) { return 1e-14 * std::abs(height); }

/// BFGS with Wolfe's weak conditions, which also follows the valley of a kink.
void approach_by_gradients(const Landscape& landscape, Vector& x) {
  Vector slope = landscape.slope(x);
  double height = landscape.height(x);
  Matrix inverse = Matrix::Identity(x.size(), x.size()) / (1 + slope.norm());
  for (int iteration = 0; iteration < 300; ++iteration) {
    const Vector direction = -inverse * slope;
    const double descent = slope.dot(direction);
    if (!(-descent > 1e-13 + rounding_at(height))) return;
    double low = 0;
    double high = INFINITY;
    double length = 1;
    double next_height = 0;
    Vector next_slope;
    for (int trial = 0;; ++trial) {
      if (trial == 60) return;
      next_height = landscape.height(x + length * direction);
      const bool falls = next_height < height + 1e-4 * length * descent;
      if (falls) next_slope = landscape.slope(x + length * direction);
      if (falls && next_slope.dot(direction) > 0.7 * descent) break;
      (falls ? low : high) = length;
      length = std::isinf(high) ? 2 * low : (low + high) / 2;
    }
    const Vector move = length * direction;
    const Vector change = next_slope - slope;
    const double curvature = move.dot(change);
    const Vector image = inverse * change / curvature;
    const Vector paired = (1 + change.dot(image)) / (2 * curvature) * move - image;
    inverse += move * paired.transpose() + paired * move.transpose();
    x += move;
    slope = next_slope;
    height = next_height;
  }
}

/// Moves to the lowest of the points x + 2^k move that a walk from k = 0 meets, if that is lower.
bool step_down(const Landscape& landscape, const Vector& move, Vector& x, double& height) {
  double length = 1;
  double next = landscape.height(x + move);
  const double factor = next < height ? 2 : 0.5;
  for (int trial = 0; trial < 200; ++trial) {
    const Vector further = x + factor * length * move;
    if (further == x || further.norm() > 2 * horizon) break;
    const double beyond = landscape.height(further);
    if (next < height && !(beyond < next)) break;
    length *= factor;
    next = beyond;
  }
  if (!(next < height)) return false;
  x += length * move;
  height = next;
  return true;
}

/// Newton's method with the curvatures' sizes. Returns whether it came to rest.
bool settle(const Landscape& landscape, Vector& x, double& height) {
  for (int iteration = 0; iteration < 200; ++iteration) {
    const Vector slope = landscape.slope(x);
    if (!slope.allFinite() || x.norm() > horizon) return false;
    if (slope.isZero(0)) return true;
    const SymmetricEigen axes = landscape.curvature(x);
    const Vector along = axes.vectors.transpose() * slope;
    // Where V is straight, a step goes no farther than the point is from the origin.
    const Vector stiffness =
        axes.values.cwiseAbs().cwiseMax(along.cwiseAbs() / (1 + x.norm())).cwiseMax(1e-300);
    const Vector move = -axes.vectors * along.cwiseQuotient(stiffness);
    const double before = height;
    if (-move.dot(slope) < 1e-13 + rounding_at(height)) {
      // Values no longer tell points apart, but the gradient still does.
      if (axes.values(0) > 0 && landscape.slope(x + move).norm() < slope.norm()) x += move;
      return true;
    }
    if (!step_down(landscape, move, x, height) || before - height < 1e-13) return true;
  }
  return false;
}

/// What lies along a ray from a point at rest.
struct Side {
  double reach = INFINITY;  ///< where the height has risen by unit_rise, unless it spills first
  bool rises = false;       ///< at first, before any fall
};

Side walk_out(const Landscape& landscape, const Vector& x, double height, const Vector& direction) {
  // Less than this is the error of the point itself.
  const double noise = 1e-9 + rounding_at(height);
  const auto rise = [&](double length) {
    return landscape.height(x + length * direction) - height;
  };
  Side side;
  double far = 1e-14 * (1e-6 + x.norm());
  for (double here = rise(far); here < unit_rise; here = rise(far)) {
    side.rises = side.rises || here > noise;
    const bool spills = here < (side.rises ? -noise : -1e-4 - noise);
    if (spills || far > horizon) return side;
    far *= std::abs(here) > noise ? 2 : 16;
  }
  double near = far / 16;
  for (int halving = 0; halving < 8; ++halving) {
    const double middle = std::sqrt(near * far);
    (rise(middle) < unit_rise ? near : far) = middle;
  }
  return {far, true};
}

/// The width of the well along an axis of its Hessian; none if the point is no minimum.
std::optional<double> width_along(const Landscape& landscape, const Vector& x, double height,
                                  const Vector& axis, double curvature) {
  const double laplace = 1 / std::sqrt(curvature);
  if (laplace < horizon) {
    const double rise =
        std::max(landscape.height(x + laplace * axis), landscape.height(x - laplace * axis)) -
        height;
    if (rise > unit_rise / 16 && rise < unit_rise * 16) return laplace;
  }
  double sum = 0;
  int sides = 0;
  for (const double sign : {1.0, -1.0}) {
    const Side side = walk_out(landscape, x, height, sign * axis);
    if (!side.rises) return std::nullopt;
    if (std::isinf(side.reach)) continue;
    sum += side.reach;
    ++sides;
  }
  if (sides > 0) return sum / sides;
  return laplace < horizon ? std::optional(laplace) : std::nullopt;
}

}  // namespace

std::optional<Well> descend_to_well(const Potential& potential, double beta, const Vector& seed,
                                    double& evaluations) {
  const Landscape landscape(potential, beta, evaluations);
  Vector x = seed;
  if (x.size() > largest_for_newton || potential.regularity().kinks)
    approach_by_gradients(landscape, x);
  double height = landscape.height(x);
  if (!std::isfinite(height) || !settle(landscape, x, height) || !std::isfinite(height)) {
    return std::nullopt;
  }
  const SymmetricEigen axes = landscape.curvature(x);
  Vector variances(x.size());
  double log_mass = -height;
  for (Index k = 0; k < x.size(); ++k) {
    const std::optional<double> width =
        width_along(landscape, x, height, axes.vectors.col(k), axes.values(k));
    if (!width) return std::nullopt;
    variances(k) = *width * *width;
    log_mass += std::log(2 * std::numbers::pi * variances(k)) / 2;
  }
  return Well{x, axes.with_values(variances), height / beta, log_mass};
}

}  // namespace gaussgap::well_search
