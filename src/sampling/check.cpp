#include "sampling/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/activity.hpp"
#include "numerics/algebra/products.hpp"
#include "sampling/pareto.hpp"
#include "variational/whitened_target.hpp"

namespace gaussgap::sampling {
namespace {

constexpr Index batch_draws = 2048;
constexpr Index least_weighted_draws = 4 * batch_draws;
/// Up to the first, the weights have a variance. Up to the second their smoothed averages are still
/// reliable, and are trusted if the weights are nearly equal.
constexpr double finite_variance_khat = 0.5;
constexpr double highest_khat = 0.7;

constexpr Index first_chain_draws = 64;
/// With 32 split chains, this is an effective sample of 1,600.
constexpr double highest_rhat = 1.02;
/// The first draws of chains that mix well stay below this.
constexpr double unmixed_rhat = 1.1;
constexpr double most_divergent_share = 5e-4;
constexpr int most_step_halvings = 3;
/// In sds. The error of a moment that is known less well than this is itself unreliable.
constexpr double largest_trusted_error = 0.1;
/// Of the variance along an axis; it is a twentieth of the sd.
constexpr double most_unseen_share = 0.1;
/// At the usual precision: some twenty times what four default chains of NUTS take on an easy
/// model, and twice what they take on a hard one.
constexpr double gradient_budget = 2e6;

/// Of that, once the verdict is in and the moments can be trusted. What they then lack comes from
/// heavy tails, against which more draws do little.
constexpr double share_once_settled = 0.25;

double effort_for(double precision) {
  return std::max(1.0, std::pow(usual_precision / precision, 2));
}

/// How many draws are kept at most, in whole batches. Chains that need more are thinned.
Index most_draws(Index dimension, double precision) {
  constexpr double most_numbers = 1e7;
  const double draws =
      std::min(65536 * effort_for(precision), most_numbers / static_cast<double>(dimension));
  return std::max(least_weighted_draws, static_cast<Index>(draws) / batch_draws * batch_draws);
}

/// Whether they are worth two thirds of as many equal ones.
bool are_nearly_equal(const Vector& weights) {
  return static_cast<double>(weights.size()) * weights.squaredNorm() < 1.5;
}

Draws draw_batch(const Dynamics& dynamics, const Proposal& proposal, Index batch,
                 const Communicator& ranks) {
  report_activity(fmt::format("checking the fit: weighing draw {}", batch * batch_draws + 1));
  Draws draws{proposal.draw(batch, batch_draws), {}};
  draws.energies = energies_at(dynamics, draws.points, ranks);
  return draws;
}

/// Each chain's second, fourth and further even draws.
Draws every_other(const Draws& draws) {
  const Index kept = draws.count() / draw_groups / 2;
  Draws half{Matrix(kept * draw_groups, draws.points.cols()), Vector(kept * draw_groups)};
  for (Index k = 0; k < kept; ++k) {
    const Index from = (2 * k + 1) * draw_groups;
    half.points.middleRows(k * draw_groups, draw_groups) =
        draws.points.middleRows(from, draw_groups);
    half.energies.segment(k * draw_groups, draw_groups) = draws.energies.segment(from, draw_groups);
  }
  return half;
}

class Checker {
 public:
  Checker(const Dynamics& dynamics, const Frame& fit, const std::vector<Well>& wells,
          const CheckRequest& request, const Communicator& ranks)
      : dynamics_(dynamics),
        fit_(fit),
        proposal_(fit, wells, request.seed),
        request_(request),
        ranks_(ranks),
        capacity_(most_draws(dynamics.dimension(), request.precision)),
        check_{fit} {}

  Check run() && {
    if (!dynamics_.constants().is_convex()) rays_.emplace(dynamics_, fit_.law(), ranks_);
    check_.of_fit = draw_batch(dynamics_, Proposal(fit_, {}, request_.seed), 0, ranks_);
    check_.evaluations = batch_draws;
    const SmoothedWeights first = pareto_smooth(check_.of_fit.log_ratios(fit_));
    check_.khat = first.khat;
    // The shape of one batch's tail is too noisy to condemn weights that hardly differ.
    const bool promising =
        proposal_.is_mixture() || first.khat < highest_khat || are_nearly_equal(first.weights);
    if (proposal_.omits_wells() || !promising || !weigh_draws()) run_chains();
    if (check_.failure.empty() && proposal_.omits_wells()) {
      check_.failure = "the target has too many distant wells";
    }
    return std::move(check_);
  }

 private:
  bool all_claims(Verdict verdict) const {
    return std::ranges::all_of(request_.claims, [&](const Claim& claim) {
      return check_.judge(claim).verdict() == verdict;
    });
  }

  bool is_verdict_open() const {
    return std::ranges::any_of(request_.claims, [&](const Claim& claim) {
      return check_.judge(claim).verdict() == Verdict::unknown;
    });
  }

  /// The factor by which the draws should grow; at most 1 if they suffice.
  double growth_needed(double precision) const {
    const double error = check_.summary.relative_error() / precision;
    if (error > 1) return 1.1 * error * error;
    return is_verdict_open() && 3 * check_.summary.relative_error() > request_.precision ? 2 : 1;
  }

  /// The target's density at a radius along an axis, over that at the middle, as an average over
  /// parallel lines. It is far below the ray's own where the ray runs along a narrow ridge.
  double density_beside_ray(Index axis, double radius) const {
    constexpr Index lines = 32;
    const Matrix starts = check_.of_fit.points.topRows(lines);
    const Eigen::RowVectorXd direction = fit_.law().factor.col(axis);
    Matrix points(2 * lines, starts.cols());
    points.topRows(lines) = starts - fit_.whiten(starts).col(axis).lazyProduct(direction);
    points.bottomRows(lines) = points.topRows(lines).rowwise() + radius * direction;
    const Vector energies = energies_at(dynamics_, points, ranks_);
    const Eigen::ArrayXd falls = energies.head(lines) - energies.tail(lines);
    return falls.isFinite().select(falls.min(300).exp(), 0).mean();
  }

  /// Measures what the rays show beyond the farthest draws, over the fit's own tail.
  UnseenTails unseen_tails() const {
    // A smaller second moment is not worth a second look.
    constexpr double least_confirmed = 1e-3;
    // Mass is carried out from the fit's own tail, which starts about here.
    constexpr double tail_start = 3;
    UnseenTails unseen;
    if (!rays_) return unseen;
    const Matrix whitened = fit_.whiten(check_.draws.points);
    for (Index axis = 0; axis < whitened.cols(); ++axis) {
      const std::array farthest{whitened.col(axis).maxCoeff(), -whitened.col(axis).minCoeff()};
      double moment = 0;
      for (Index side = 0; side < 2; ++side) {
        for (Index step = 0; step < rays_->radii.size(); ++step) {
          const double radius = rays_->radii[step];
          double mass = rays_->mass(2 * axis + side, step);
          if (radius <= farthest[side] || mass == 0) continue;
          if (mass * radius * radius > least_confirmed) {
            mass = std::min(
                mass, rays_->width(step) * density_beside_ray(axis, side == 0 ? radius : -radius));
          }
          mass = std::max(0.0, mass - rays_->width(step) * std::exp(-radius * radius / 2));
          moment += mass * radius * radius;
          unseen.transport_cost += mass * std::pow(radius - tail_start, 2);
        }
      }
      unseen.variance_share = std::max(unseen.variance_share,
                                       moment / check_.weights.dot(whitened.col(axis).cwiseAbs2()));
    }
    return unseen;
  }

  bool misses_tails() const { return !(check_.unseen.variance_share < most_unseen_share); }

  /// Returns whether importance sampling has done the job.
  bool weigh_draws() {
    const bool from_fit = !proposal_.is_mixture();
    if (from_fit) check_.draws = check_.of_fit;
    const Marginals known = marginals_of(fit_.law().moments());
    Index batch = 1;
    for (Index wanted = least_weighted_draws;;) {
      while (check_.draws.count() < wanted) {
        check_.draws.append(draw_batch(dynamics_, proposal_, batch++, ranks_));
        check_.evaluations += batch_draws;
      }
      check_.log_proposal = proposal_.log_density(check_.draws.points);
      SmoothedWeights smoothed = pareto_smooth(-check_.draws.energies - check_.log_proposal);
      if (from_fit) check_.khat = smoothed.khat;
      check_.near_fit = from_fit && are_nearly_equal(smoothed.weights);
      if (!(smoothed.khat < (check_.near_fit ? highest_khat : finite_variance_khat))) return false;
      check_.weights = std::move(smoothed.weights);
      const auto count = static_cast<double>(check_.draws.count());
      const Controls controls{check_.draws.points, known};
      check_.summary =
          summarise(check_.draws.points, check_.weights, check_.near_fit ? &controls : nullptr);
      check_.unseen = unseen_tails();
      const double growth = growth_needed(request_.precision);
      const bool precise = check_.summary.relative_error() <= request_.precision;
      if (growth <= 1 || (precise && wanted == capacity_)) return !misses_tails();
      if (!precise && !(growth * count <= static_cast<double>(capacity_))) return false;
      wanted = std::min(capacity_, static_cast<Index>(growth * count));
    }
  }

  static bool diverges(const Chains& chains) {
    return chains.divergences() > most_divergent_share * chains.moves();
  }

  void assess(const Chains& chains) {
    constexpr double least_visits = 100;
    const auto count = static_cast<double>(check_.draws.count());
    check_.weights.setConstant(check_.draws.count(), 1 / count);
    check_.summary = summarise(check_.draws.points, check_.weights);
    check_.unseen = unseen_tails();
    check_.rhat = split_rhat(check_.draws.points);
    check_.divergences = chains.divergences();
    if (diverges(chains)) {
      check_.failure =
          fmt::format("{} of the chains' {} moves diverged, as happens in a funnel or at a wall",
                      chains.divergences(), chains.moves());
    } else if (!(check_.rhat < highest_rhat)) {
      check_.failure = fmt::format("the chains have not mixed (R-hat is {:.3g})", check_.rhat);
    } else if (!(check_.summary.relative_error() < largest_trusted_error) || misses_tails()) {
      check_.failure = "the target's tails are too heavy, or reach beyond the draws";
    } else if (proposal_.rarest_share() * count < least_visits) {
      check_.failure = "the chains too seldom visit a light and distant well";
    } else {
      check_.failure.clear();
    }
  }

  /// Once they have made four times the moves that independent draws would need, a somewhat larger
  /// error will do: the last of it comes from rare visits to a tail, and falls slowly and fitfully.
  double growth_of_chains(const Chains& chains) const {
    constexpr double slack = 1.5;
    const double to_patience = 4 / std::pow(request_.precision, 2) / chains.moves();
    return std::max(growth_needed(slack * request_.precision),
                    std::min(growth_needed(request_.precision), to_patience));
  }

  /// Whether twice the budget would not do, at the rate at which errors fall.
  bool is_hopeless(const Chains& chains, double budget) const {
    constexpr double error_when_mixed = 0.03;
    const double spent = chains.moves() / draw_groups * chains.gradients_per_move();
    return spent > budget / 20 &&
           spent * std::pow(check_.summary.relative_error() / error_when_mixed, 2) > 2 * budget;
  }

  void run_chains() {
    check_.draws = {};
    check_.log_proposal = {};
    check_.near_fit = false;
    Chains chains(dynamics_, proposal_, request_.seed, ranks_);
    chains.warm_up();
    const double budget = gradient_budget * effort_for(request_.precision);
    const Index most_each = capacity_ / draw_groups;
    Index spacing = 1;
    int halvings = 0;
    for (Index more = first_chain_draws;;) {
      check_.draws.append(chains.sample(more, spacing));
      assess(chains);
      const bool failed = !check_.failure.empty();
      const double share = failed || is_verdict_open() ? 1 : share_once_settled;
      const double affordable = (share * budget - chains.gradients()) / chains.gradients_per_move();
      if (diverges(chains)) {
        // A shorter step cures a steep side. It only leads deeper into a funnel, where the chains
        // then mix badly too, and by then a poor fit has shown itself.
        const bool in_funnel =
            halvings > 0 && check_.rhat > unmixed_rhat && all_claims(Verdict::poor);
        if (in_funnel || ++halvings > most_step_halvings || affordable < 4 * first_chain_draws)
          break;
        chains.halve_step();
        check_.draws = {};
        spacing = 1;
        more = first_chain_draws;
        continue;
      }
      if (failed && all_claims(Verdict::poor) && is_hopeless(chains, budget)) break;
      const double growth = std::max(growth_of_chains(chains), failed ? 2.0 : 1.0);
      if (growth <= 1) break;
      Index each = check_.draws.count() / draw_groups;
      const double moves = std::min(
          affordable, static_cast<double>(each * spacing) * (std::clamp(growth, 1.2, 3.0) - 1));
      if (moves < static_cast<double>(8 * spacing)) break;
      while (static_cast<double>(each) + moves / spacing > static_cast<double>(most_each)) {
        check_.draws = every_other(check_.draws);
        each /= 2;
        spacing *= 2;
      }
      // An even number, so that the chains split into equal halves.
      more = std::max<Index>(1, static_cast<Index>(moves) / spacing / 2) * 2 + each % 2;
    }
    check_.evaluations += chains.gradients();
  }

  const Dynamics& dynamics_;
  const Frame& fit_;
  Proposal proposal_;
  const CheckRequest& request_;
  const Communicator& ranks_;
  Index capacity_;
  std::optional<Rays> rays_;  ///< none if V is convex, and so has no heavy tails
  Check check_;
};

}  // namespace

ErrorRange Check::judge(const Claim& fit) const {
  if (!failure.empty()) return range_from_departure(fit, draws.points);
  ErrorRange range = range_of_errors(fit, summary);
  range.most.array() += unseen.variance_share / 2;
  return range;
}

Check check_fit(const Dynamics& dynamics, const Frame& fit, const std::vector<Well>& wells,
                const CheckRequest& request, const Communicator& ranks) {
  return Checker(dynamics, fit, wells, request, ranks).run();
}

Summary summarise_functions(const Check& check, const Matrix& values, const Matrix& slopes) {
  if (!check.near_fit || !slopes.allFinite()) return summarise(values, check.weights);
  Matrix linear(values.rows(), values.cols());
  multiply_rows(check.fit.whiten(check.draws.points), slopes, linear);
  const Marginals known{Vector::Zero(values.cols()), slopes.colwise().norm()};
  const Controls controls{linear, known};
  return summarise(values, check.weights, &controls);
}

double khat_of(const Dynamics& dynamics, const Frame& law, std::uint64_t seed,
               const Communicator& ranks) {
  const Draws draws = draw_batch(dynamics, Proposal(law, {}, seed), 0, ranks);
  return pareto_smooth(draws.log_ratios(law)).khat;
}

double check_bytes(Index dimension, double precision) {
  constexpr double copies_of_draws = 4;
  constexpr double square_matrices = 12;
  const auto size = static_cast<double>(dimension);
  return 8 * (copies_of_draws * static_cast<double>(most_draws(dimension, precision)) * (size + 3) +
              square_matrices * size * size);
}

}  // namespace gaussgap::sampling
