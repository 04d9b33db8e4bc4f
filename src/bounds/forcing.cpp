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

/// The first Stein bound's e and s^2, for the theta that is best at this distance.
Push corrected_push(const Forcing& forcing, double distance) {
  const double beta = forcing.beta;
  const double residual_square = forcing.residual_square;
  const double uncancelled = forcing.uncancelled;
  const double uncancelled_square = forcing.uncancelled_square;
  // With theta = t (2 - c t), s^2 is beta q^2 t^2 and the objective is smooth and convex in t.
  // Every t in the range gives a valid bound, so Newton's method need not converge.
  const double c = beta * forcing.curvature;
  const double cost = beta * forcing.noise_square / distance;
  const double floor = forcing.misfit * forcing.misfit + 1e-24 * residual_square;
  const double bend = 2 * (residual_square - 2 * uncancelled + uncancelled_square);
  const double most = c >= 1 ? 1 / c : 1 / (1 + std::sqrt(1 - c));
  double low = 0;
  double high = most;
  double t = 0;
  Push push{forcing.plain()};
  double best = std::sqrt(residual_square + forcing.misfit * forcing.misfit);
  bool tried_most = false;
  for (int iteration = 0; iteration < 40; ++iteration) {
    const double theta = t * (2 - c * t);
    const double rest = std::max(1 - theta, 0.0);
    const double e = std::sqrt(floor + rest * (rest * residual_square + 2 * theta * uncancelled) +
                               theta * theta * uncancelled_square);
    if (e + cost * t * t < best) {
      best = e + cost * t * t;
      push = {e + forcing.residual_error, beta * forcing.noise_square * t * t};
    }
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
  return push;
}

}  // namespace

Forcing residual_forcing(const Vector& variances, const Vector& squares, double stretch,
                         double skew) {
  Forcing forcing{.residual_square = squares.sum()};
  const double widest = variances.maxCoeff();
  double turned_square = 0;
  for (Index i = 0; i < variances.size(); ++i) {
    const double share = (widest - variances[i]) / (widest + variances[i]);
    forcing.uncancelled += squares[i] * share;
    forcing.uncancelled_square += squares[i] * share * share;
    // In units of the least precision.
    const double gap = widest / variances[i] - 1;
    const double mode = std::max(2.0, gap);
    forcing.noise_square += squares[i] * (mode / (mode + gap)) / (mode + gap);
    turned_square += squares[i] * ((gap + 1) / (gap + 2)) / (gap + 2);
    forcing.anisotropic_noise_square += (1 + stretch) * squares[i] * (variances[i] + widest) / 4;
  }
  const double shift = 2 * (std::sqrt(skew) - 1) / (std::sqrt(skew) + 1);
  forcing.uncancelled += shift * forcing.residual_square;
  forcing.uncancelled_square = std::pow(
      std::sqrt(forcing.uncancelled_square) + shift * std::sqrt(forcing.residual_square), 2);
  forcing.noise_square =
      (1 + stretch) * widest *
      std::pow(std::sqrt(forcing.noise_square) + (skew - 1) * std::sqrt(skew / 2 * turned_square),
               2);
  return forcing;
}

Forcing forcing_of(const Gaussian& law, const Expectations& field, const Hypotheses& hypotheses) {
  Forcing forcing = residual_forcing(law.principal().values, field.residual_squares);
  forcing.misfit = field.fit_error;
  forcing.residual_error = field.residual_error;
  if (!hypotheses.stein())
    return {.residual_square = forcing.residual_square,
            .misfit = forcing.misfit,
            .residual_error = forcing.residual_error};

  const double widest = law.principal().values.maxCoeff();
  // No weight in q^2 exceeds 1 / 2w, and an error in H moves xi by at most this much.
  for (double* square : {&forcing.noise_square, &forcing.anisotropic_noise_square}) {
    *square = std::pow(std::sqrt(*square) + field.residual_error * std::sqrt(widest / 2), 2);
  }
  const double error = field.fit_error * std::sqrt(widest);
  forcing.curvature = stein_curvature(law, field.slope, *hypotheses.alpha()) + error;
  if (const auto& range = hypotheses.hessian_range()) {
    forcing.anisotropic_curvature = range->curvature(law, field.slope).sharp + error;
  }
  return forcing;
}

Forcing greater_of(const Forcing& first, const Forcing& second) {
  Forcing greater = first;
  for (const auto member :
       {&Forcing::residual_square, &Forcing::uncancelled, &Forcing::uncancelled_square,
        &Forcing::noise_square, &Forcing::curvature, &Forcing::misfit, &Forcing::residual_error,
        &Forcing::beta, &Forcing::anisotropic_noise_square, &Forcing::anisotropic_curvature}) {
    greater.*member = std::max(first.*member, second.*member);
  }
  return greater;
}

Push best_push(const Forcing& forcing, const Hypotheses& hypotheses, double distance) {
  return hypotheses.stein() ? forcing.stein(distance) : Push{forcing.plain()};
}

double Forcing::plain() const {
  return std::sqrt(residual_square + misfit * misfit) + residual_error;
}

Push Forcing::stein(double distance) const {
  const Push first = corrected_push(*this, distance);
  if (!std::isfinite(anisotropic_curvature)) return first;
  const Push second = corrected_push({.residual_square = residual_square,
                                      .noise_square = anisotropic_noise_square,
                                      .curvature = anisotropic_curvature,
                                      .misfit = misfit,
                                      .residual_error = residual_error,
                                      .beta = beta},
                                     distance);
  return second.at(distance) < first.at(distance) ? second : first;
}

}  // namespace gaussgap
