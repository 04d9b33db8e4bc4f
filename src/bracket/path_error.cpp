#include "bracket/path_error.hpp"

#include "gaussian/matrix_bounds.hpp"
#include "numerics/special/exponentials.hpp"

namespace gaussgap::bracket {
namespace {

/// Covers the rounding of the few dozen operations on positive numbers in each formula here.
constexpr double rounded_up = 1 + 1e-12;

double or_infinite(double bound) { return std::isnan(bound) ? INFINITY : rounded_up * bound; }

/// A G for which |z|^2 integrates to at most mass G^2 over any part of the normal law with this
/// mass. It comes from the mean of exp(0.45 |z|^2), which is 10^(d/2).
double normal_part_radius(Index dimension, double mass) {
  return std::sqrt((std::log(10.0) * static_cast<double>(dimension) / 2 - std::log(mass)) / 0.45);
}

}  // namespace

double cutoff_distance(int dimension) {
  // 1 - Z is at most the mass outside the ball, which is below (R + 1) exp(-R^2 / 2) in up to three
  // dimensions, plus twice the ball's volume times the density at its edge.
  const double half_square = ball_radius * ball_radius / 2;
  const double lost = std::exp(-half_square) * (ball_radius + 1 +
                                                2 * std::pow(half_square, dimension / 2.0) /
                                                    std::tgamma(dimension / 2.0 + 1));
  return rounded_up * std::sqrt(-2 * std::log1p(-lost));
}

double contracted(const Hypotheses& hypotheses, double distance, double elapsed,
                  const StepDefect& defect, double noise) {
  if (!hypotheses.profile() || !std::isfinite(distance + defect.integral + noise)) return INFINITY;
  const auto under = [&](const Line& line) {
    const double gathered = integrated_growth(line.slope, elapsed);
    const double unforced = distance * distance * std::exp(line.slope * elapsed) +
                            (std::max(line.intercept, 0.0) + 2 * noise) * gathered;
    const double forced =
        std::fmin(std::sqrt(defect.integral * gathered),
                  std::sqrt(defect.peak) * integrated_growth(line.slope / 2, elapsed));
    return or_infinite(std::sqrt(unforced) + forced);
  };
  double least = hypotheses.alpha() ? under({0, -2 * *hypotheses.alpha()}) : INFINITY;
  // Any tangent serves. The best touches the profile somewhere below the free growth.
  double touch = under({});
  for (int tries = 0; tries < 12 && touch > 0; ++tries, touch *= 0.6) {
    Line line = hypotheses.contraction_line(touch * touch);
    // Its own margin covers the rounding of its slope only near where it touches.
    line.slope += 1e-9 * (std::abs(line.slope) + std::abs(line.intercept) / (touch * touch));
    least = std::min(least, under(line));
  }
  return least;
}

ErrorBounds::ErrorBounds(const Subproblem& problem)
    : problem_(problem),
      hypotheses_(*problem.dynamics, problem.path_start.mean()),
      least_diffusion_(eigenvalue_range(*problem.dynamics->constant_diffusion()).lo),
      by_entropy_(least_diffusion_ > 0 && problem.start_distance == 0) {
  if (by_entropy_) {
    lemma_ = TailLemma::of(*problem.dynamics, StartSpread::of(problem.path_start), problem.horizon);
  }
}

PathError ErrorBounds::at_start(const Matrix& frame, const Matrix& slope) const {
  const auto dimension = static_cast<int>(frame.rows());
  const Matrix factor = frame.lazyProduct(slope);
  const Matrix& covariance = problem_.path_start.covariance();
  const Whitening whitening(factor);
  // The exact product is factor (I + E), and the covariance has a factor of that form too.
  const double gap = whitening.gap_to(covariance, Matrix::Zero(dimension, dimension)) +
                     rounding_of(dimension) *
                         whitening.largest_norm(frame.cwiseAbs().lazyProduct(slope.cwiseAbs()));
  const bool rising =
      slope.isLowerTriangular(0) ? slope.diagonal().minCoeff() > 0 : eigenvalue_range(slope).lo > 0;
  if (!(gap < 0.01) || !rising) return {};
  const double cutoff = cutoff_distance(dimension);
  return {or_infinite(problem_.start_distance +
                      (cutoff + 2 * dimension * gap) * (1 + gap) * stretch_bound(factor)),
          by_entropy_ ? or_infinite(cutoff * cutoff / 2 + 3 * dimension * gap) : INFINITY};
}

PathError ErrorBounds::after(const PathError& before, double elapsed,
                             const StepDefect& defect) const {
  const double gathered = std::fmin(defect.integral, defect.peak * elapsed);
  return {contracted(hypotheses_, before.distance, elapsed, defect),
          by_entropy_ ? or_infinite(before.entropy + gathered / (4 * least_diffusion_)) : INFINITY};
}

Interval ErrorBounds::bracket(double time, const PathError& error, const MapComparison& map) const {
  const auto& [mean, factor] = map.reference;
  const auto [low, high] = map.distance;
  const double stretch = stretch_bound(factor);
  double apart = error.distance;
  double exchanged = INFINITY;
  double exchanged_back = INFINITY;
  if (error.entropy < INFINITY && high < INFINITY) {
    // By Pinsker's inequality the two laws differ in no more than this mass.
    const double mass = std::min(1.0, std::sqrt(error.entropy / 2));
    const double normal_part = stretch * normal_part_radius(mean.size(), mass);
    exchanged_back = or_infinite(mass * std::pow(map.reach + normal_part, 2));
    if (lemma_) {
      const double offset = (mean - lemma_->center()).norm();
      exchanged =
          or_infinite(mass * std::pow(lemma_->radius(time, mass) + offset + normal_part, 2));
      // Only the distance of the path's mean from the centre matters, and more raises the bound.
      const double reach = offset + high + rounding_of(2) * lemma_->center().norm();
      const Vector farthest = lemma_->center() + reach * Vector::Unit(mean.size(), 0);
      apart = std::min(
          apart, or_infinite(lemma_->distance(time, error.entropy, map.lipschitz * map.lipschitz,
                                              farthest, std::pow(factor.norm() + high, 2))));
    }
  }
  const double upper = std::min(high + apart, std::sqrt(high * high + exchanged));
  const double lower = std::max(low / rounded_up - apart,
                                std::sqrt(std::fdim(low * low / rounded_up, exchanged_back)));
  const double margin =
      or_infinite(map.reference_error + cutoff_distance(static_cast<int>(mean.size())) * stretch);
  return {std::fmax(lower / rounded_up - margin, 0), or_infinite(upper + margin)};
}

}  // namespace gaussgap::bracket
