#include "target/wells.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "target/independent_blocks.hpp"
#include "target/mixture_potential.hpp"
#include "target/wells/box_search.hpp"
#include "target/wells/local_well.hpp"
#include "target/wells/seeds.hpp"

namespace gaussgap {
namespace well_search {
namespace {

/// The interval operations that one search by boxes may take: some tens of milliseconds.
constexpr double box_work = 2e6;
/// Beyond this many axes, halving boxes finds nothing within that work.
constexpr Index largest_for_boxes = 6;
/// The gradients that the descents from each kind of seed may take, in one dimension.
constexpr double descent_work = 4e4;
constexpr int scattered_seeds = 48;

/// Each well holds a covariance, so fewer are kept in many dimensions.
std::size_t most_wells(Index dimension) {
  return std::clamp<std::size_t>(4'000'000 / (dimension * dimension), 4, 1024);
}

Wells heaviest(std::vector<Well> found, bool complete, Index dimension) {
  std::ranges::stable_sort(found, std::greater(), [](const Well& well) {
    return std::isnan(well.log_mass) ? -well.place.norm() : well.log_mass;
  });
  if (found.size() <= most_wells(dimension)) return {std::move(found), complete};
  found.resize(most_wells(dimension));
  return {std::move(found), false};
}

/// Every component counts, since a wide one may hold mass without making a minimum.
Wells mixture_wells(const MixturePotential& mixture, double beta) {
  std::vector<Well> found;
  for (Index k = 0; k < mixture.log_heights().size(); ++k) {
    const GaussianPotential& component = mixture.components()[k];
    const SymmetricEigen axes = symmetric_eigen(beta * component.precision());
    const Vector variances = axes.values.cwiseInverse();
    found.push_back({component.mean(), axes.with_values(variances),
                     value_at(mixture, component.mean()),
                     beta * mixture.log_heights()(k) +
                         (2 * std::numbers::pi * variances.array()).log().sum() / 2});
  }
  // When cold, components that overlap make a well between their means.
  for (Index k = 0; beta > 1 && k < mixture.log_heights().size(); ++k) {
    double evaluations = 0;
    const std::optional<Well> well = descend_to_well(mixture, beta, found[k].place, evaluations);
    const auto holds_it = [&](const Well& known) { return within_width(known, well->place); };
    if (well && std::ranges::none_of(found, holds_it)) found.push_back(*well);
  }
  return heaviest(std::move(found), true, mixture.dimension());
}

/// Holds every zero of the field: where the moment profile is positive, the field points outward.
Box region_of_zeros(const Dynamics& dynamics) {
  const Constants& constants = dynamics.constants();
  Box region(dynamics.dimension(), {-horizon, horizon});
  if (!constants.moment_profile || constants.declared) return region;
  for (double radius = 1; radius < horizon; radius *= 2) {
    if (!(constants.moment_profile(radius * radius) > 0)) continue;
    for (Index i = 0; i < dynamics.dimension(); ++i) {
      region[i] = {constants.center(i) - radius, constants.center(i) + radius};
    }
    break;
  }
  return region;
}

/// Descends from the seeds, the lowest first, while the work lasts.
void descend_from_each(WellList& list, const std::vector<Vector>& seeds) {
  const Potential* potential = list.dynamics().potential();
  std::multimap<double, const Vector*> by_value;
  for (const Vector& seed : seeds) {
    const double value = potential != nullptr ? value_at(*potential, seed) : 0;
    if (std::isfinite(value)) by_value.emplace(value, &seed);
  }
  const double limit = list.evaluations() + descent_work / std::sqrt(list.dynamics().dimension());
  const Vector* previous = nullptr;
  for (const auto& [value, seed] : by_value) {
    if (list.evaluations() > limit) break;
    if (previous == nullptr || !seed->isApprox(*previous)) list.descend_from(*seed);
    previous = seed;
  }
}

/// The search of a target that is not split further, within a box that holds its wells.
Wells search_whole(const Dynamics& dynamics, const std::vector<Vector>& seeds, double time,
                   const Box& region, double work) {
  const Index dimension = dynamics.dimension();
  const Potential* potential = dynamics.potential();
  const Formula* written = potential != nullptr ? potential->formula() : dynamics.drift_formula();
  WellList list(dynamics, time);
  double highest_seed = -INFINITY;
  for (const Vector& seed : seeds) {
    list.descend_from(seed);
    if (potential != nullptr) highest_seed = std::fmax(highest_seed, value_at(*potential, seed));
  }
  list.descend_from(scattered_seed(0, dimension));
  const bool complete = written != nullptr && dimension <= largest_for_boxes &&
                        search_boxes(list, region, highest_seed, work);
  if (!complete) {
    if (written != nullptr) descend_from_each(list, formula_seeds(*written, dimension));
    std::vector<Vector> scattered{Vector::Zero(dimension)};
    for (int k = 1; k < scattered_seeds; ++k) scattered.push_back(scattered_seed(k, dimension));
    descend_from_each(list, scattered);
  }
  return heaviest(list.wells(), complete, dimension);
}

/// The only well of a convex potential or a contracting drift, if it is one and has one.
std::optional<Wells> only_well(const Dynamics& dynamics, const std::vector<Vector>& seeds,
                               double time) {
  const Constants& constants = dynamics.constants();
  const Potential* potential = dynamics.potential();
  const double alpha = constants.alpha.value_or(-1);
  if (constants.declared || alpha < 0 || (alpha == 0 && potential == nullptr)) return std::nullopt;
  WellList list(dynamics, time);
  std::vector<Vector> starts = seeds;
  starts.emplace_back(Vector::Zero(dynamics.dimension()));
  if (constants.center.size() > 0) starts.insert(starts.begin(), constants.center);
  for (const Vector& start : starts) {
    list.descend_from(start);
    if (!list.wells().empty()) return Wells{list.wells(), true};
  }
  return std::nullopt;
}

/// The heaviest ways to choose one well from each block.
Wells joint_wells(const std::vector<IndependentBlock>& blocks, const std::vector<Wells>& factors,
                  const Dynamics& dynamics) {
  struct Choice {
    double log_mass = 0;
    std::vector<const Well*> parts;
  };
  const Index dimension = dynamics.dimension();
  std::vector<Choice> choices(1);
  bool complete = true;
  for (const Wells& factor : factors) {
    std::vector<Choice> longer;
    // Both lists fall, so the pair (i, j) is no heavier than (i + 1) (j + 1) - 1 others.
    for (std::size_t i = 0; i < choices.size(); ++i) {
      for (std::size_t j = 0; j < factor.found.size(); ++j) {
        if ((i + 1) * (j + 1) > most_wells(dimension)) break;
        longer.push_back(choices[i]);
        longer.back().log_mass += factor.found[j].log_mass;
        longer.back().parts.push_back(&factor.found[j]);
      }
    }
    std::ranges::stable_sort(longer, std::greater(), &Choice::log_mass);
    longer.resize(std::min(longer.size(), most_wells(dimension)));
    complete = complete && factor.complete && longer.size() == choices.size() * factor.found.size();
    choices = std::move(longer);
  }
  std::vector<Well> found;
  for (const Choice& choice : choices) {
    Well well{Vector(dimension), Matrix::Zero(dimension, dimension), 0, 0};
    for (std::size_t k = 0; k < blocks.size(); ++k) {
      well.place(blocks[k].axes) = choice.parts[k]->place;
      well.covariance(blocks[k].axes, blocks[k].axes) = choice.parts[k]->covariance;
      well.value += choice.parts[k]->value;
    }
    // The blocks leave out the constant of V.
    const double constant = value_at(*dynamics.potential(), well.place) - well.value;
    well.value += constant;
    well.log_mass = choice.log_mass - dynamics.beta() * constant;
    found.push_back(std::move(well));
  }
  return {std::move(found), complete};
}

Wells search_blocks(const Dynamics& dynamics, const std::vector<IndependentBlock>& blocks,
                    const std::vector<Vector>& seeds, const Box& region) {
  const double work = box_work / std::min(20.0, static_cast<double>(blocks.size()));
  std::vector<Wells> factors;
  for (const IndependentBlock& block : blocks) {
    const Langevin local(block.part, dynamics.beta());
    std::vector<Vector> local_seeds;
    local_seeds.reserve(seeds.size());
    for (const Vector& seed : seeds) local_seeds.emplace_back(seed(block.axes));
    Box sides;
    for (const int axis : block.axes) sides.push_back(region[axis]);
    std::optional<Wells> only;
    // In one or two dimensions the boxes are quicker than a proof of convexity.
    if (block.axes.size() > 2) only = only_well(local, local_seeds, 0);
    factors.push_back(only ? *only : search_whole(local, local_seeds, 0, sides, work));
  }
  return joint_wells(blocks, factors, dynamics);
}

}  // namespace
}  // namespace well_search

Wells find_wells(const Dynamics& dynamics, const std::vector<Vector>& seeds, double time) {
  using namespace well_search;
  const Potential* potential = dynamics.potential();
  if (const auto* mixture = potential != nullptr ? potential->mixture() : nullptr) {
    return mixture_wells(*mixture, dynamics.beta());
  }
  if (std::optional<Wells> only = only_well(dynamics, seeds, time)) return std::move(*only);
  const Box region = region_of_zeros(dynamics);
  if (potential != nullptr) {
    const std::vector<IndependentBlock> blocks = independent_blocks(*potential);
    if (!blocks.empty()) return search_blocks(dynamics, blocks, seeds, region);
  }
  return search_whole(dynamics, seeds, time, region, box_work);
}

}  // namespace gaussgap
