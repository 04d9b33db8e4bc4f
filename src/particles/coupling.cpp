#include "particles/coupling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/errors.hpp"
#include "numerics/algebra/products.hpp"
#include "particles/noiseless_path.hpp"
#include "particles/paired_sample.hpp"

namespace gaussgap {
namespace {

// Limits on the coarse step times a rate of the drift. Heun's bias is a quarter of that product's
// square, so the halved steps leave under 1 %; his scheme is stable up to 2.
constexpr double typical_rate_limit = 0.3;
constexpr double extreme_rate_limit = 1.0;
constexpr double most_coupling_steps = 1e7;
/// Coarse steps of a quarter of a pulse's width leave Heun's scheme a like bias.
constexpr double pulse_coarseness = 0.5;

/// Heun's scheme, of weak order 2 under additive noise. `drift(points, at_end, drifts)`. Leaves the
/// predictor's move and the change of the drift over it.
struct HeunStep {
  Matrix move;
  Matrix change;

  template <class Drift>
  void take(Drift drift, double step, const Matrix& kicks, Matrix& positions) {
    before_.resize(positions.rows(), positions.cols());
    change.resize(positions.rows(), positions.cols());
    drift(positions, false, before_);
    move = step * before_ + kicks;
    positions += move;
    drift(positions, true, change);
    change -= before_;
    positions += step / 2 * change;
  }

 private:
  Matrix before_;
};

TimeFeatures pulses_around(const Dynamics& dynamics, const StartSpread& start, double end) {
  TimeFeatures features(dynamics, pulse_coarseness);
  const double reach = start.radius + 4 * std::sqrt(start.variance);
  features.watch(start.mean.array() - reach, start.mean.array() + reach, end);
  return features;
}

/// The integral of D's diagonal, by Gauss's rule of two points. Both simulations share their noise,
/// so their difference would not show its error, which must be of a higher order than Heun's.
Vector spreading_over(const AdditiveNoise& diffusion, double from, double length) {
  const double offset = std::numbers::inv_sqrt3 / 2;
  return length / 2 *
         (diffusion.at(from + (0.5 - offset) * length).diagonal() +
          diffusion.at(from + (0.5 + offset) * length).diagonal());
}

void apply_affine(Matrix& points, const Vector& from, const Matrix& slope, const Vector& to) {
  const Matrix centred = points.rowwise() - from.transpose();
  multiply_rows(centred, slope, points);
  points.rowwise() += to.transpose();
}

}  // namespace

/// velocity + (y - mean) slope, for a row y.
struct Coupling::AffineDrift {
  Vector mean;
  Vector velocity;
  Matrix slope;
  double spread;  ///< the Gaussian's total variance
};

/// What all the particles share in one step.
struct Coupling::StepPlan {
  double step;
  TimeFeatures::Stretch stretch;
  std::array<AffineDrift, 3> drifts;  ///< at its start, middle and end
  std::array<Vector, 2> spreading;    ///< the integrals of D's diagonal over its halves
};

/// Of the squared rates |f(x') - f(x)|^2 / |x' - x|^2 that the particles met.
struct Coupling::Stiffness {
  double sum = 0;
  double largest = 0;
};

Coupling::Coupling(const Dynamics& dynamics, const Gaussian& start, const ExactStart& exact_start,
                   const CouplingOptions& options, const Communicator& ranks)
    : dynamics_(&dynamics),
      options_(options),
      diffusion_(AdditiveNoise::of(dynamics).value()),
      noise_(dynamics, options.seed),
      flow_(dynamics, start, options.end, options.flow, ranks),
      features_(pulses_around(dynamics, exact_start.spread, options.end)),
      unsampled_(dynamics, exact_start.spread.mean, features_, options.end),
      start_spread_(exact_start.spread),
      fine_([&] {
        const Cloud draws(start, options.particles, options.seed, ranks);
        Pairs pairs{draws, draws};
        exact_start.map(pairs.exact);
        return pairs;
      }()),
      coarse_(fine_),
      next_fine_(fine_),
      next_coarse_(fine_),
      next_step_(options.end) {}

// Any F with F Sigma + Sigma F' = Sigma' - 2 D gives Y the flow's law, however the flow was
// computed. For a gradient F is symmetric and so unique; otherwise it starts from the drift's
// slope.
Coupling::AffineDrift Coupling::gaussian_drift(double time,
                                               const TimeFeatures::Stretch& stretch) const {
  const Gaussian law = flow_.at(time);
  const Moments velocity = flow_.velocity_at(time);
  Matrix slope = Matrix::Zero(law.dimension(), law.dimension());
  if (!dynamics_->is_gradient()) {
    fine_.exact.ranks().agree([&] { slope -= cubature_expectations(*dynamics_, law, time).slope; });
  }
  const SymmetricEigen& axes = law.principal();
  const Matrix rest = velocity.covariance -
                      2 * diffusion_.at(std::clamp(time, stretch.first, stretch.last)) -
                      2 * symmetric_part(slope * law.covariance());
  slope += axes.solve_lyapunov(rest);
  return {law.mean(), velocity.mean, slope.transpose(), axes.values.sum()};
}

void Coupling::step_block(Index row, Index count, const StepPlan& plan, Stiffness& stiffness) {
  const double step = plan.step;
  std::array<Matrix, 2> kicks;
  for (int half = 0; half < 2; ++half) {
    const Index first = fine_.exact.owned().begin + row;
    if (diffusion_.constant()) {
      noise_.draw(2 * steps_ + half, first, fine_.exact.positions().middleRows(row, count), time_,
                  step / 2, kicks[half]);
    } else {
      kicks[half].resize(count, dynamics_->dimension());
      noise_.draw(2 * steps_ + half, first, plan.spreading[half], kicks[half]);
    }
  }

  // A move that happens to be tiny must not make a kink, or a change in time, look stiff.
  const double least_move =
      (plan.spreading[0] + plan.spreading[1]).sum() / 10 + 1e-6 * plan.drifts[0].spread;
  HeunStep heun;
  // From one of the step's three times to another.
  const auto advance = [&](const Pairs& pairs, Pairs& next, int from, int to, const Matrix& kick) {
    Matrix positions = pairs.gaussian.positions().middleRows(row, count);
    heun.take(
        [&](const Matrix& points, bool at_end, Matrix& values) {
          const AffineDrift& drift = plan.drifts[at_end ? to : from];
          apply_affine(values = points, drift.mean, drift.slope, drift.velocity);
        },
        (to - from) * step / 2, kick, positions);
    next.gaussian.positions().middleRows(row, count) = positions;
    positions = pairs.exact.positions().middleRows(row, count);
    heun.take(
        [&](const Matrix& points, bool at_end, Matrix& values) {
          const double time = time_ + (at_end ? to : from) * step / 2;
          dynamics_->drift(points, std::clamp(time, plan.stretch.first, plan.stretch.last), values);
        },
        (to - from) * step / 2, kick, positions);
    next.exact.positions().middleRows(row, count) = positions;
    const Vector rates = heun.change.rowwise().squaredNorm().array() /
                         (heun.move.rowwise().squaredNorm().array() + least_move);
    if (to - from == 2) stiffness.sum += rates.sum();
    // A fine path may be thrown out of a narrow well that its coarse twin never met.
    const double share = (to - from) / 2.0;
    const bool lost = first_lost_row(positions) >= 0 || !rates.allFinite();
    stiffness.largest =
        lost ? INFINITY : std::max(stiffness.largest, share * share * rates.maxCoeff());
  };
  advance(fine_, next_fine_, 0, 1, kicks[0]);
  advance(next_fine_, next_fine_, 1, 2, kicks[1]);
  advance(coarse_, next_coarse_, 0, 2, kicks[0] + kicks[1]);
}

bool Coupling::try_step(double step, const TimeFeatures::Stretch& stretch) {
  const StepPlan plan{step,
                      stretch,
                      {gaussian_drift(time_, stretch), gaussian_drift(time_ + step / 2, stretch),
                       gaussian_drift(std::min(time_ + step, flow_.step_end()), stretch)},
                      {spreading_over(diffusion_, time_, step / 2),
                       spreading_over(diffusion_, time_ + step / 2, step / 2)}};
  const Communicator& ranks = fine_.exact.ranks();
  Stiffness stiffness;
  ranks.agree([&] {
    fine_.exact.for_each_block(
        [&](Index row, Index count) { step_block(row, count, plan, stiffness); });
  });
  const double largest = ranks.max(stiffness.largest);
  double longest = 0;
  if (std::isfinite(largest)) {
    const Matrix& slope = plan.drifts[2].slope;
    const double typical =
        std::max(ranks.sum(stiffness.sum) / static_cast<double>(options_.particles),
                 symmetric_eigenvalues(slope * Matrix(slope.transpose())).maxCoeff());
    longest =
        std::min(typical_rate_limit / std::sqrt(typical), extreme_rate_limit / std::sqrt(largest));
  }
  // The slack keeps rejections rare, since they select on the noise.
  const bool kept = step <= 1.8 * longest;
  next_step_ =
      kept ? std::min(longest, 2 * std::max(step, next_step_)) : std::max(longest, step / 8);
  return kept;
}

void Coupling::require_progress() const {
  if (next_step_ < 1e-13 * time_ || next_step_ < 1e-40 * options_.end) {
    throw ComputeError(
        "at t = {:g} no step of the coupling keeps every particle finite: the process explodes, or "
        "the target is undefined where it goes",
        time_);
  }
  if (steps_ % 2000 == 1999 && options_.end - time_ > most_coupling_steps * next_step_) {
    throw ComputeError(
        "at t = {:g} the coupling needs steps of {:.2g}, and more than {:g} of them remain; "
        "shorten the run or rescale the target",
        time_, next_step_, most_coupling_steps);
  }
}

void Coupling::advance_to(double time) {
  while (time_ < time) {
    // A step stays within one of the flow's, which is known only there.
    while (flow_.step_end() <= time_) flow_.step();
    const double stop = std::min(time, flow_.step_end());
    const double longest = std::min({next_step_, options_.longest_step, options_.end / 100});
    const double parts = std::max(1.0, std::ceil((stop - time_) / longest - 1e-6));
    const TimeFeatures::Stretch stretch =
        features_.stretch(time_, parts == 1 ? stop : time_ + (stop - time_) / parts);
    if (try_step(stretch.end - time_, stretch)) {
      std::swap(fine_, next_fine_);
      std::swap(coarse_, next_coarse_);
      time_ = stretch.end;
      ++steps_;
    }
    require_progress();
  }
}

// X is as far from the profile's centre as the tail lemma allows, and Y on the other side of it.
double Coupling::cost_of_event(double probability) {
  if (!tail_) tail_ = TailLemma::of(*dynamics_, start_spread_, options_.end);
  if (!*tail_) return INFINITY;
  const Gaussian law = flow_.at(time_);
  const Vector& variances = law.principal().values;
  // Laurent and Massart's bound on the quantiles of |Y - m|^2, averaged over the farthest ones.
  const double rarity = 1 - std::log(probability);
  const double square = variances.sum() + 2 * variances.norm() * std::sqrt(rarity) +
                        2 * variances.maxCoeff() * rarity;
  return std::sqrt(probability) * ((*tail_)->radius(time_, probability) +
                                   (law.mean() - (*tail_)->center()).norm() + std::sqrt(square));
}

double Coupling::chance_of_escape(const Vector& place) {
  if (!ConfiningBalls::apply_to(*dynamics_)) return 1;
  if (!balls_) {
    balls_.emplace(*dynamics_, start_spread_,
                   follow_drift(*dynamics_, 0, start_spread_.mean, options_.end), options_.end);
  }
  // A ball stops this far short of the nearest place, which keeps the searches few.
  constexpr double share = 0.95;
  double nearest = (place - balls_->center()).norm();
  const auto is_nearer = [&](const Vector& point) {
    return (point - balls_->center()).norm() < share * nearest;
  };
  while (const auto other = unsampled_.find(fine_.exact, time_, is_nearer)) {
    nearest = (other->point - balls_->center()).norm();
  }
  return balls_->chance_of_exit(time_, share * nearest);
}

CouplingBounds Coupling::bounds() {
  const PairedSample fine = summarise_pairs(fine_.exact, fine_.gaussian);
  const PairedSample coarse = summarise_pairs(coarse_.exact, coarse_.gaussian);
  const double upper_bias = std::abs(fine.distance - coarse.distance);
  const double lower_bias = std::abs(fine.gelbrich - coarse.gelbrich);
  CouplingBounds bounds{fine.upper(options_.confidence) + upper_bias,
                        std::max(0.0, fine.lower(options_.confidence) - lower_bias), fine.distance,
                        std::max(upper_bias, lower_bias)};
  if (auto place = unsampled_.find(fine_.exact, time_, [](const Vector&) { return true; })) {
    // Half of the risk goes to the gaps like those seen, and half to the chance of a larger one.
    const double risk = (1 - options_.confidence) / 2;
    const double seen = fine.upper(1 - risk) + upper_bias;
    const double chance = -std::expm1(std::log(risk) / static_cast<double>(options_.particles));
    bounds.upper =
        std::hypot(seen, cost_of_event(std::min(chance, chance_of_escape(place->point))));
    bounds.unsampled = std::move(place->name);
  }
  return bounds;
}

void Coupling::persist(State& state) {
  state.keep("time", time_);
  state.keep("next_step", next_step_);
  state.keep("steps", steps_);
  state.keep("flow", flow_);
  state.keep("fine_exact", fine_.exact);
  state.keep("fine_gaussian", fine_.gaussian);
  state.keep("coarse_exact", coarse_.exact);
  state.keep("coarse_gaussian", coarse_.gaussian);
}

// With factors A and B, and the rotation Q nearest to B'A, the map takes A z to B Q z.
Coupling::ExactStart optimally_coupled(const Gaussian& from, const Gaussian& to) {
  if (from.mean() == to.mean() && from.covariance() == to.covariance())
    return {[](Cloud&) {}, StartSpread::of(to)};
  const Matrix image =
      to.factor() * nearest_orthogonal(Matrix(to.factor().transpose()) * from.factor());
  const Matrix slope = solve(from.factor().transpose(), image.transpose());
  return {[=](Cloud& cloud) { apply_affine(cloud.positions(), from.mean(), slope, to.mean()); },
          StartSpread::of(to)};
}

}  // namespace gaussgap
