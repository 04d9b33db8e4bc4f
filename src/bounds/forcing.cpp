#include "bounds/forcing.hpp"

#include <algorithm>
#include <cmath>

namespace gaussgap {
namespace {

/// xi: the largest eigenvalue of (H - alpha I)_ij / (o_i + o_j - w) in the principal axes.
double stein_curvature(const Gaussian& law, const Matrix& slope, double alpha) {
  const SymmetricEigen& principal = law.principal();
  const Vector precisions = principal.values.cwiseInverse();
  const double least = precisions.minCoeff();
  Matrix weighted = principal.vectors.transpose() * slope * principal.vectors;
  weighted.diagonal().array() -= alpha;
  for (Index j = 0; j < weighted.cols(); ++j) {
    for (Index i = 0; i < weighted.rows(); ++i)
      weighted(i, j) /= precisions[i] + precisions[j] - least;
  }
  return std::max(symmetric_eigenvalues(weighted).maxCoeff(), 0.0);
}

}  // namespace

Forcing forcing_of(const Gaussian& law, const Expectations& field, const Hypotheses& hypotheses) {
  Forcing forcing;
  forcing.residual_square = field.residual_squares.sum();
  forcing.misfit = field.fit_error;
  forcing.residual_error = field.residual_error;
  if (!hypotheses.stein()) return forcing;

  const Vector& variances = law.principal().values;
  const double widest = variances.maxCoeff();
  const double least = 1 / widest;
  for (Index i = 0; i < variances.size(); ++i) {
    const double square = field.residual_squares[i];
    const double share = (widest - variances[i]) / (widest + variances[i]);
    forcing.uncancelled += square * share;
    forcing.uncancelled_square += square * share * share;
    const double gap = 1 / variances[i] - least;
    const double mode = std::max(2 * least, gap);
    forcing.noise_square += square * (mode / (mode + gap)) / (mode + gap);
  }
  // No weight in q^2 exceeds 1 / 2w, and an error in H moves xi by at most this much.
  forcing.noise_square =
      std::pow(std::sqrt(forcing.noise_square) + field.residual_error * std::sqrt(widest / 2), 2);
  forcing.curvature =
      stein_curvature(law, field.slope, *hypotheses.alpha()) + field.fit_error * std::sqrt(widest);
  return forcing;
}

double Forcing::plain() const {
  return std::sqrt(residual_square + misfit * misfit) + residual_error;
}

double Forcing::stein(double beta, double distance) const {
  // With theta = t (2 - c t), s^2 is beta q^2 t^2 and the objective is smooth and convex in t.
  // Every t in the range gives a valid bound, so Newton's method need not converge.
  const double c = beta * curvature;
  const double cost = beta * noise_square / distance;
  const double floor = misfit * misfit + 1e-24 * residual_square;
  const double bend = 2 * (residual_square - 2 * uncancelled + uncancelled_square);
  const double most = c >= 1 ? 1 / c : 1 / (1 + std::sqrt(1 - c));
  double low = 0;
  double high = most;
  double t = 0;
  double best = std::sqrt(residual_square + misfit * misfit);
  bool tried_most = false;
  for (int iteration = 0; iteration < 40; ++iteration) {
    const double theta = t * (2 - c * t);
    const double rest = std::max(1 - theta, 0.0);
    const double e = std::sqrt(floor + rest * (rest * residual_square + 2 * theta * uncancelled) +
                               theta * theta * uncancelled_square);
    best = std::fmin(best, e + cost * t * t);
    const double e_by_theta =
        (theta * (uncancelled_square - uncancelled) - rest * (residual_square - uncancelled)) / e;
    const double theta_by_t = 2 * (1 - c * t);
    const double slope = e_by_theta * theta_by_t + 2 * cost * t;
    const double convexity =
        std::max((0.5 * bend - e_by_theta * e_by_theta) / e, 0.0) * theta_by_t * theta_by_t -
        2 * c * e_by_theta + 2 * cost;
    (slope < 0 ? low : high) = t;
    if (!(std::abs(slope) * std::min(high - low, std::abs(slope / convexity)) > 1e-10 * best))
      break;
    t -= slope / convexity;
    if (t >= high && high == most && !tried_most) {
      t = most;
      tried_most = true;
    } else if (!(t > low && t < high)) {
      t = 0.5 * (low + high);
    }
  }
  return best + residual_error;
}

}  // namespace gaussgap
