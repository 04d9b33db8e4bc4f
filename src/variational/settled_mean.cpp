#include "variational/settled_mean.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "numerics/solve/line_search.hpp"

namespace gaussgap {
namespace {

/// Several times what a prior of any width needs, so that an improper target soon fails.
constexpr int most_settling_fits = 50'000;
/// The error after a step of Newton's method is about the square of these.
constexpr double passing_tolerance = 0.03;
constexpr double settled_tolerance = 1e-4;
/// Where E hess is nearly singular, rounding may stop its changes from falling below this.
constexpr double rounding_change = 0.2;
/// A predicted mean at which E hess has grown by more than this is too far up a wall, where each
/// step of Newton's method gains only a factor e.
constexpr double most_stiffening = 1e3;

}  // namespace

SettledMean::SettledMean(const FitFunction& fit, const FactoredGaussian& start)
    : fit_(fit), law_(start), fits_left_(most_settling_fits) {
  if (!settle(law_, settled_tolerance)) throw ComputeError("the mean does not settle");
}

std::optional<WhitenedFit> SettledMean::try_fit(const FactoredGaussian& law) {
  --fits_left_;
  try {
    WhitenedFit fit = fit_(law);
    if (std::isfinite(fit.gradient.norm() + fit.hessian.norm())) return fit;
  } catch (const ComputeError&) {
    // Too far: the expectations overflow.
  }
  return std::nullopt;
}

std::optional<WhitenedFit> SettledMean::settle(FactoredGaussian& law, double tolerance) {
  std::optional<WhitenedFit> here = try_fit(law);
  if (!here || here->hessian.norm() > most_stiffening * stiffness_) return std::nullopt;
  double previous = INFINITY;
  for (int step = 0; step < 200 && fits_left_ > 0; ++step) {
    Matrix hessian = here->hessian;
    hessian.diagonal().array() += 1e-15 * hessian.norm();
    if (!cholesky(hessian)) break;
    const Vector move = -solve(hessian, here->gradient);
    const Vector shift = law.factor * move;
    std::optional<WhitenedFit> next;
    double tried = 0;
    const auto slope = [&](double length) {
      tried = length;
      next = try_fit({law.mean + length * shift, law.factor});
      return next ? next->gradient.dot(move) : INFINITY;
    };
    const double whole = slope(1);
    const double change = next ? solve(hessian, next->hessian - here->hessian).norm() : INFINITY;
    if (next &&
        (change < tolerance + next->error || (previous < change && change < rounding_change))) {
      law.mean += shift;
      stiffness_ = std::max(1.0, next->hessian.norm());
      return next;
    }
    previous = change;
    const double descent = here->gradient.dot(move);
    const bool sound = change < rounding_change || std::abs(whole) < -descent / 2;
    const double length = sound ? 1 : flattening_step(slope, descent, 0.5, 0.5);
    if (!std::isnormal(length)) break;
    if (length != tried) slope(length);
    law.mean += length * shift;
    here = std::move(next);
  }
  return std::nullopt;
}

// The covariance changes along a straight line, in ever longer strides, and each stride's mean is
// predicted from the stride before.
WhitenedFit SettledMean::move_to(const Matrix& factor) {
  const Matrix stretch = solve(law_.factor, factor);
  const SymmetricEigen variances = symmetric_eigen(stretch * Matrix(stretch.transpose()));
  const Matrix axes = law_.factor * variances.vectors;
  Vector mean = law_.mean;
  Vector velocity = Vector::Zero(mean.size());
  double done = 0;
  for (double stride = 1; stride > 1e-18 && fits_left_ > 0;) {
    const double share = std::min(1.0, done + stride);
    const Vector widths = (1 - share + share * variances.values.array()).sqrt();
    FactoredGaussian law{mean + (share - done) * velocity,
                         share == 1 ? factor : Matrix(axes * widths.asDiagonal())};
    std::optional<WhitenedFit> fit =
        settle(law, share == 1 ? settled_tolerance : passing_tolerance);
    if (!fit) {
      stride = (share - done) / (done == 0 ? 16 : 4);
      continue;
    }
    if (share == 1) {
      law_ = std::move(law);
      return std::move(*fit);
    }
    if (share == done) break;
    velocity = (law.mean - mean) / (share - done);
    mean = law.mean;
    done = share;
    stride *= 8;
  }
  throw ComputeError("the mean does not settle");
}

}  // namespace gaussgap
