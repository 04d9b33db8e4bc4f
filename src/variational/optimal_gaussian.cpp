#include "variational/optimal_gaussian.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/errors.hpp"
#include "gaussian/quadrature/gaussian_integral.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "target/independent_blocks.hpp"
#include "target/regression/data_model.hpp"
#include "target/wells.hpp"
#include "variational/exponential_terms.hpp"
#include "variational/lambert_flow.hpp"
#include "variational/well_groups.hpp"

namespace gaussgap {
namespace {

/// A descent that is only to be compared stops here, where its KL is off by about the square.
constexpr double scouting_goal = 1e-3;
/// How many wells, and how many groups of them, a descent starts from at most.
constexpr int most_well_starts = 12;
constexpr int most_group_starts = 4;
/// A Gaussian within a well of mass M has a free energy of at least -log M. Laplace's method may
/// underrate that mass, and is allowed this much in its logarithm.
constexpr double laplace_slack = 4;
/// A Gaussian over several wells that must lose more KL than this would only fall into one of them.
constexpr double most_gain_per_axis = 3;

/// A Gaussian with its free energy, E beta V less its entropy, which is its KL but for a constant.
struct Rated {
  FactoredGaussian law;
  double energy = INFINITY;
  double error = 0;

  bool beats(const Rated& other) const {
    return energy + error + other.error + 10 * scouting_goal * scouting_goal < other.energy;
  }
};

/// The optima of one potential. All is collective.
class Search {
 public:
  Search(const Dynamics& dynamics, const Communicator& ranks)
      : dynamics_(dynamics),
        ranks_(ranks),
        exponentials_(exponential_terms(*dynamics.potential())),
        rest_(exponentials_ ? std::make_optional<Langevin>(exponentials_->rest, dynamics.beta())
                            : std::nullopt),
        expectations_(integrated(), ranks) {}

  FactoredGaussian descend(const FactoredGaussian& start) const {
    return descend_to_optimum(fit_within(1e-9), start);
  }

  /// The optimum at which the flow from `start` rests.
  FactoredGaussian follow_flow(const Gaussian& start) const {
    constexpr double duration = 1e15;
    LambertFlow flow(dynamics_, start, duration, {.tolerance = 1e-4}, ranks_);
    Gaussian law = start;
    // The descent takes over once it is clear where the flow will rest.
    for (int step = 0; step < 1000 && flow.step_end() < duration; ++step) {
      const WhitenedFit fit =
          whiten(flow.expectations(law, 0, false), law.factor(), dynamics_.beta());
      const Matrix identity = Matrix::Identity(law.dimension(), law.dimension());
      if (fit.gradient.norm() + (fit.hessian - identity).norm() < 1e-2 + fit.error) break;
      flow.step();
      law = flow.at(flow.step_end());
    }
    return descend({law.mean(), law.factor()});
  }

  /// The one optimum of a convex V: from `start`, or from its well if that is out of reach.
  FactoredGaussian only_optimum(const FactoredGaussian& start) const {
    try {
      return descend(start);
    } catch (const ComputeError&) {
      const Wells wells = find_wells(dynamics_, {start.mean});
      if (wells.found.empty()) throw;
      return descend(gaussian_of(wells.found.front()));
    }
  }

  /// The least KL among descents from `start`, the wells and their groups; the earliest of equals.
  FactoredGaussian best_optimum(const FactoredGaussian& start) const {
    const std::vector<Well> wells = find_wells(dynamics_, {start.mean}).found;
    if (wells.empty()) return descend(start);
    Rated best;
    const auto scout_from = [&](const FactoredGaussian& law) {
      try {
        Rated found = rate(descend_to_optimum(fit_within(1e-4), law, scouting_goal));
        if (found.beats(best)) best = std::move(found);
      } catch (const ComputeError&) {
        // Another start may do better.
      }
    };
    scout_from(start);
    for (int k = 0; k < std::min<Index>(most_well_starts, std::ssize(wells)); ++k) {
      if (k > 1 && -wells[k].log_mass > best.energy + laplace_slack) break;
      scout_from(gaussian_of(wells[k]));
    }
    int groups = 0;
    for (const auto& [energy, law] : rated_groups(wells)) {
      const double gain = most_gain_per_axis * static_cast<double>(start.mean.size());
      if (++groups > most_group_starts || energy - gain > best.energy) break;
      scout_from(law);
    }
    // With no optimum at all, the descent from the start says what is wrong.
    return descend(std::isfinite(best.energy) ? best.law : start);
  }

  /// An optimum that beats `found`, or else that one.
  FactoredGaussian better_optimum(const FactoredGaussian& found) const {
    try {
      if (find_wells(dynamics_, {found.mean}).found.size() < 2) return found;
      const Rated other = rate(best_optimum(found));
      return other.beats(rate(found)) ? other.law : found;
    } catch (const ComputeError&) {
      return found;
    }
  }

  /// The energy is infinite where V overflows.
  Rated rate(FactoredGaussian law) const {
    const Index size = law.mean.size();
    const Potential& potential = *integrated().potential();
    const double middle = value_at(potential, law.mean);
    const Integrand rise = [&](const PointsIn& nodes, MatrixOut values) {
      potential.value(place_nodes(nodes, law.mean, law.factor), values.col(0));
      values = dynamics_.beta() * (values.array() - middle);
      if (!values.allFinite()) throw ComputeError("V is not finite");
    };
    try {
      const auto [mean, error] =
          size <= 2 ? mean_by_quadrature(rise, size) : mean_by_sampling(rise, size);
      const double height =
          dynamics_.beta() * (middle + (exponentials_ ? exponentials_->means(law).sum() : 0));
      const Gaussian gaussian(law.mean, law.moments().covariance);
      const double minus_entropy =
          gaussian.log_density(Matrix(law.mean.transpose()))(0) - static_cast<double>(size) / 2;
      return {std::move(law), height + mean + minus_entropy, error + 1e-14 * std::abs(height)};
    } catch (const ComputeError&) {
      return {std::move(law)};
    }
  }

 private:
  /// The part of the target whose expectations need quadrature.
  const Dynamics& integrated() const { return rest_ ? *rest_ : dynamics_; }

  FitFunction fit_within(double tolerance) const {
    return [this, tolerance](const FactoredGaussian& law) {
      const Gaussian gaussian(law.mean, law.moments().covariance);
      WhitenedFit fit =
          whiten(expectations_(gaussian, 0, {.tolerance = tolerance, .residual = false}),
                 law.factor, dynamics_.beta());
      if (exponentials_) exponentials_->add_fit(law, dynamics_.beta(), fit);
      return fit;
    };
  }

  std::pair<double, double> mean_by_quadrature(const Integrand& integrand, Index size) const {
    const Integral mean = standard_normal_integral(
        size, 1, integrand, {.relative = 1e-6, .kinks = dynamics_.regularity().kinks});
    return {mean.value(0), mean.error(0)};
  }

  static std::pair<double, double> mean_by_sampling(const Integrand& integrand, Index size) {
    const std::vector<QuadratureRule>& rules = sobol_replicates(size);
    Vector means(std::ssize(rules));
    for (Index k = 0; k < means.size(); ++k) {
      Matrix values(rules[k].weights.size(), 1);
      integrand(rules[k].nodes, values);
      means(k) = values.col(0).dot(rules[k].weights);
    }
    const double mean = means.mean();
    return {mean, 2 * (means.array() - mean).matrix().norm() / static_cast<double>(means.size())};
  }

  /// The Gaussians over groups of wells, by their energies. Steep walls may call for one narrower
  /// than the group.
  std::multimap<double, FactoredGaussian> rated_groups(const std::vector<Well>& wells) const {
    std::multimap<double, FactoredGaussian> by_energy;
    for (const FactoredGaussian& group : gaussians_over_groups(wells)) {
      const Rated wide = rate(group);
      const Rated narrow = rate({group.mean, group.factor / 2});
      const Rated& lower = narrow.energy < wide.energy ? narrow : wide;
      if (std::isfinite(lower.energy)) by_energy.emplace(lower.energy, lower.law);
    }
    return by_energy;
  }

  const Dynamics& dynamics_;
  const Communicator& ranks_;
  std::optional<ExponentialTerms> exponentials_;
  std::optional<Langevin> rest_;
  ExpectationSolver expectations_;
};

FactoredGaussian standard_normal(Index size) {
  return {Vector::Zero(size), Matrix::Identity(size, size)};
}

FactoredGaussian optimum_from_first_guess(const DataModel& model, double beta,
                                          const Communicator& ranks) {
  // Each step on a wide model takes seconds, and this misfit still hides behind any bound.
  constexpr Index wide_model = 200;
  const double goal = model.dimension() > wide_model ? 1e-7 : 1e-11;
  const FitFunction fit = [&](const FactoredGaussian& law) {
    const WhitenedFit plain = model.fit(law, ranks);
    return WhitenedFit{beta * plain.gradient, beta * plain.hessian, beta * plain.error};
  };
  FactoredGaussian guess = model.first_guess();
  guess.factor /= std::sqrt(std::max(beta, 1.0));
  return iterate_to_optimum(fit, std::move(guess), goal);
}

Optimum optimum_of_model(const Dynamics& dynamics, const DataModel& model,
                         const Communicator& ranks) {
  const FactoredGaussian found = optimum_from_first_guess(model, dynamics.beta(), ranks);
  if (!model.is_searched_for_wells()) return {found, model.regression() != nullptr};
  return {Search(dynamics, ranks).better_optimum(found)};
}

/// Dependence between blocks only lowers the entropy, so each has its own best Gaussian.
FactoredGaussian best_by_blocks(const Dynamics& dynamics, const Search& search,
                                const Communicator& ranks) {
  FactoredGaussian law = standard_normal(dynamics.dimension());
  const std::vector<IndependentBlock> blocks = independent_blocks(*dynamics.potential());
  if (blocks.empty()) return search.best_optimum(law);
  for (const IndependentBlock& block : blocks) {
    const Optimum part =
        optimal_gaussian(Langevin(block.part, dynamics.beta()), std::nullopt, ranks);
    law.mean(block.axes) = part.mean;
    law.factor(block.axes, block.axes) = part.factor;
  }
  return law;
}

}  // namespace

Optimum optimal_gaussian(const Dynamics& dynamics, const std::optional<Gaussian>& start,
                         const Communicator& ranks) {
  if (const DataModel* model = DataModel::of(dynamics.potential())) {
    return optimum_of_model(dynamics, *model, ranks);
  }
  const Search search(dynamics, ranks);
  if (dynamics.constants().is_convex()) {
    return {search.only_optimum(start ? FactoredGaussian{start->mean(), start->factor()}
                                      : standard_normal(dynamics.dimension())),
            true};
  }
  if (!start) return {best_by_blocks(dynamics, search, ranks)};

  const Rated reached = search.rate(search.follow_flow(*start));
  try {
    const Rated best = search.rate(best_by_blocks(dynamics, search, ranks));
    if (best.beats(reached)) return {reached.law, false, best.law, reached.energy - best.energy};
  } catch (const ComputeError&) {
    // Only the flow has found an optimum.
  }
  return {reached.law};
}

}  // namespace gaussgap
