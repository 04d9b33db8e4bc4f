#include "variational/sampled_optimum.hpp"

#include <algorithm>
#include <cmath>

#include "base/activity.hpp"
#include "base/errors.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/algebra/triangular_factor.hpp"
#include "target/wells/seeds.hpp"
#include "target/wells/well_list.hpp"
#include "variational/well_groups.hpp"
#include "variational/whitened_target.hpp"

namespace gaussgap {
namespace {

// How far each of the two descents may miss the conditions for an optimum, along each axis.
constexpr double rough_miss = 0.03;
constexpr double final_miss = 0.002;

/// The wells that descents from scattered points reach, for the cost of a few averages.
std::vector<Well> nearby_wells(const Dynamics& dynamics, const std::optional<Gaussian>& start) {
  constexpr int seeds = 48;
  const Index size = dynamics.dimension();
  const double budget = 1500 + 100 * static_cast<double>(size);
  well_search::WellList list(dynamics, 0);
  if (start) list.descend_from(start->mean());
  list.descend_from(Vector::Zero(size));
  for (int k = 0; k < seeds && list.evaluations() < budget; ++k) {
    report_activity("looking for the target's modes");
    // The first dozen lie on the diagonal, where a model with exchangeable parts has only saddles.
    list.descend_from(well_search::scattered_seed((k + 12) % seeds, size));
  }
  std::vector<Well> wells = list.wells();
  std::ranges::stable_sort(wells, std::greater(), &Well::log_mass);
  return wells;
}

/// A descent on a few nodes comes near, and one on many finishes. All is collective.
class SampledSearch {
 public:
  SampledSearch(const Dynamics& dynamics, const Communicator& ranks)
      : dynamics_(dynamics),
        ranks_(ranks),
        few_(sobol_replicates(dynamics.dimension(), 0, 32).front().nodes),
        many_(sampling_nodes(dynamics.dimension())) {}

  FactoredGaussian approach(const FactoredGaussian& start) const {
    return descend(few_, start, rough_miss);
  }
  FactoredGaussian finish(const FactoredGaussian& start) const {
    return descend(many_, start, final_miss);
  }

  /// The KL divergence but for a constant, roughly.
  double energy(const FactoredGaussian& law) const {
    double sum = 0;
    double count = 0;
    for (const double value :
         energies_at(dynamics_, place_nodes(few_, law.mean, law.factor), ranks_)) {
      if (std::isinf(value)) continue;
      sum += value;
      ++count;
    }
    if (count < static_cast<double>(few_.rows()) / 2) return INFINITY;
    return sum / count - lower_triangular(law.factor).diagonal().array().log().sum();
  }

  /// The best end of the descents from the heaviest wells and from N(0, I).
  FactoredGaussian best_approach(const std::vector<Well>& wells) const {
    constexpr std::size_t most_wells_tried = 4;
    const Index size = dynamics_.dimension();
    std::optional<FactoredGaussian> best;
    double least = INFINITY;
    const FactoredGaussian standard{Vector::Zero(size), Matrix::Identity(size, size)};
    // The mode of a funnel is far down its neck, and a poor place to start from.
    const double of_standard = energy(standard);
    for (std::size_t k = 0; k < std::min(most_wells_tried, wells.size()); ++k) {
      const FactoredGaussian start = gaussian_of(wells[k]);
      if (energy(start) > of_standard) continue;
      try {
        FactoredGaussian found = approach(start);
        if (const double rated = energy(found); rated < least) {
          least = rated;
          best = std::move(found);
        }
      } catch (const ComputeError&) {
        // Another start may do better.
      }
    }
    return best ? *best : approach(standard);
  }

 private:
  FactoredGaussian descend(const Matrix& nodes, const FactoredGaussian& start, double miss) const {
    bool met_wall = false;
    const FitFunction fit = [&](const FactoredGaussian& law) {
      report_activity("fitting the Gaussian");
      Matrix gradients = whitened_gradients(dynamics_, law, nodes, ranks_);
      met_wall = !gradients.allFinite();
      return fit_to_gradients(nodes, gradients);
    };
    try {
      return descend_to_optimum(fit, start, miss * std::sqrt(static_cast<double>(nodes.cols())));
    } catch (const ComputeError&) {
      if (!met_wall) throw;
      throw ComputeError(
          "no Gaussian fits the model, since its density is undefined at too many of the points "
          "tried. Look for a fault in it, or for a parameter whose bounds are not declared");
    }
  }

  const Dynamics& dynamics_;
  const Communicator& ranks_;
  Matrix few_;
  Matrix many_;
};

}  // namespace

Matrix sampling_nodes(Index dimension, Index least) {
  const std::vector<QuadratureRule>& replicates = sobol_replicates(dimension, least, 64);
  const Index each = replicates.front().nodes.rows();
  const Index used =
      std::clamp<Index>(std::max<Index>(least, 16 * dimension) / each, 2, std::ssize(replicates));
  Matrix nodes(used * each, dimension);
  for (Index k = 0; k < used; ++k) nodes.middleRows(k * each, each) = replicates[k].nodes;
  return nodes;
}

WhitenedFit fit_to_gradients(const Matrix& nodes, Matrix& gradients) {
  constexpr double most_rejected_share = 0.125;
  // Each node that crosses a wall makes the fit jump, so no descent can settle exactly.
  constexpr double error_at_a_wall = 0.02;
  Index rejected = 0;
  for (Index k = 0; k < nodes.rows(); ++k) {
    if (gradients.row(k).allFinite()) continue;
    gradients.row(k) = nodes.row(k);
    ++rejected;
  }
  if (static_cast<double>(rejected) > most_rejected_share * static_cast<double>(nodes.rows())) {
    throw ComputeError("the model's density is undefined at {} of the {} points tried", rejected,
                       nodes.rows());
  }
  Matrix sums = Matrix::Zero(nodes.cols(), nodes.cols());
  add_cross_products(gradients, nodes, sums);
  return {gradients.colwise().mean(), symmetric_part(sums) / static_cast<double>(nodes.rows()),
          rejected > 0 ? error_at_a_wall : 0};
}

SampledOptimum sampled_optimum(const Dynamics& dynamics, const std::optional<Gaussian>& start,
                               const Communicator& ranks) {
  // The few nodes rate two copies of one optimum this far apart at most.
  constexpr double rating_noise = 0.1;
  SampledOptimum result;
  ranks.agree([&] { result.wells = nearby_wells(dynamics, start); });
  const SampledSearch search(dynamics, ranks);
  if (!start) {
    result.optimum = {search.finish(search.best_approach(result.wells))};
    return result;
  }
  const FactoredGaussian reached = search.approach({start->mean(), start->factor()});
  result.optimum = {search.finish(reached)};
  if (result.wells.size() < 2) return result;
  try {
    const FactoredGaussian best = search.best_approach(result.wells);
    const double excess = search.energy(reached) - search.energy(best);
    if (excess > rating_noise) result.optimum = {result.optimum, false, best, excess};
  } catch (const ComputeError&) {
    // Only the start has led to an optimum.
  }
  return result;
}

}  // namespace gaussgap
