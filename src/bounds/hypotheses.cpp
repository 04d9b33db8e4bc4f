#include "bounds/hypotheses.hpp"

#include <cmath>

#include "formula/proof/prove.hpp"
#include "formula/proof/time_range.hpp"
#include "target/moment_profile.hpp"

namespace gaussgap {
namespace {

/// A line above -2 convex(z) at every z, and close to it at `square`. Beyond two points, a convex
/// function lies above their secant.
template <class Convex>
Line line_above_pull(const Convex& convex, double square) {
  const double step = 1e-5 * square;
  const double before = convex(square - step);
  const double at = convex(square);
  const double after = convex(square + step);
  const double slope = (after - before) / (2 * step);
  // The values' rounding is magnified by the differences, as far as one step of a curve goes.
  const double rounding = 1e-9 * (std::abs(at) + std::abs(slope) * square);
  const double margin = std::abs(after + before - 2 * at) + rounding;
  return {-2 * (at - margin - slope * square), -2 * slope};
}

}  // namespace

Hypotheses::Hypotheses(const Dynamics& dynamics, const Vector& guess, Communicator ranks)
    : dynamics_(&dynamics),
      ranks_(std::move(ranks)),
      center_(Vector::Zero(guess.size())),
      is_gradient_(dynamics.is_gradient()) {
  // Every proof shares the noise between two processes, or counts on its size.
  if (std::optional<AdditiveNoise> noise = AdditiveNoise::of(dynamics)) {
    noise_ = std::make_shared<const AdditiveNoise>(std::move(*noise));
  } else {
    return;
  }
  const Constants& constants = dynamics.constants();
  alpha_ = constants.alpha;
  profile_ = constants.profile;
  if (std::optional<MomentProfile> known = MomentProfile::of(dynamics, guess)) {
    moment_profile_ = std::move(known->chi);
    if (known->center.size() > 0) center_ = std::move(known->center);
  }
  if (stein() && constants.least_hessian.rows() > 1) {
    hessian_range_.emplace(constants.least_hessian, constants.greatest_hessian);
  }
}

Hypotheses::Hypotheses(const Dynamics& dynamics)
    : dynamics_(&dynamics),
      ranks_(Communicator::self()),
      center_(Vector::Zero(dynamics.dimension())) {}

/// The sizes of the parts of a drift that depend on time alone.
static Vector clock_sizes(const Formula& drift, Interval times, int parts) {
  const formula::Expressions& written = drift.expressions();
  const std::vector<double> unused(written.roots.size());
  const std::vector<Interval> ranges = proof::ranges_in_time(
      written.graph, proof::clocks_of(written.graph, written.roots, written.variables - 1), times,
      parts, unused);
  Vector sizes(std::ssize(ranges));
  std::ranges::transform(ranges, sizes.begin(), &Interval::magnitude);
  return sizes;
}

std::optional<Hypotheses> Hypotheses::during(double from, double to, double end) const {
  // A proof takes milliseconds, so it is repeated only where some clock is this much weaker.
  constexpr double least_lull = 8;
  const bool steady = !dynamics_->depends_on_time() || dynamics_->drift_potential() != nullptr;
  if (steady || !(profile() || moment())) return std::nullopt;
  const Formula* drift = dynamics_->drift_formula();
  if (drift == nullptr) return std::nullopt;
  const Interval times{from, outward(to, to).hi};
  if (sizes_until_ != end) clock_sizes_ = clock_sizes(*drift, {0, end}, proof::time_range_parts);
  sizes_until_ = end;
  if ((least_lull * clock_sizes(*drift, times, 1).array() >= clock_sizes_.array()).all())
    return std::nullopt;

  // The copy shares the enclosers.
  encloser();
  noise_encloser();
  Hypotheses stronger = *this;
  const Constants own = proof::prove_drift_during(*drift, times, center_);
  if (alpha_) stronger.alpha_ = std::max(alpha_, own.alpha);
  if (profile() && own.profile) stronger.profile_ = proof::greater_profile(profile_, own.profile);
  if (moment() && own.moment_profile) {
    stronger.moment_profile_ = proof::greater_profile(moment_profile_, own.moment_profile);
  }
  return stronger;
}

bool Hypotheses::any() const {
  const Potential* potential = dynamics_->drift_potential();
  return profile() || moment() ||
         (noise_ && potential != nullptr && potential->formula() != nullptr);
}

bool Hypotheses::has_tame_moment() const { return moment() && !repels(moment_profile_); }

double Hypotheses::beta(double from, double to) const {
  return noise_ ? (1 + 1e-15) / noise_->least(from, to) : INFINITY;
}

double Hypotheses::contraction(double distance) const {
  return best_profile(alpha_, profile_, distance * distance) / distance;
}

Line Hypotheses::contraction_line(double square) const {
  if (alpha_ && !(profile_ && profile_(square) > *alpha_ * square)) return {0, -2 * *alpha_};
  return line_above_pull(profile_, square);
}

const FieldEncloser* Hypotheses::encloser() const {
  if (!encloser_) encloser_ = field_encloser(*dynamics_, ranks_);
  return encloser_->get();
}

const NoiseEncloser& Hypotheses::noise_encloser() const {
  if (!noise_encloser_) noise_encloser_ = std::make_shared<const NoiseEncloser>(*noise_);
  return *noise_encloser_;
}

double Hypotheses::second_moment(const Moments& law) const {
  return (law.mean - center_).squaredNorm() + law.covariance.trace();
}

double Hypotheses::second_moment_rate(double second_moment, double trace) const {
  return 2 * (trace - moment_profile_(second_moment));
}

Line Hypotheses::second_moment_line(double second_moment, double trace) const {
  Line line = line_above_pull(moment_profile_, second_moment);
  line.intercept += 2 * trace;
  return line;
}

double Hypotheses::moment_bound(double second_moment, const Vector& mean, double variance) const {
  constexpr double rounding = 1e-12;
  return (1 + rounding) *
         std::hypot(std::sqrt(second_moment) + (mean - center_).norm(), std::sqrt(variance));
}

}  // namespace gaussgap
