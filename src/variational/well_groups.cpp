#include "variational/well_groups.hpp"

#include <algorithm>
#include <cmath>

namespace gaussgap {
namespace {

/// Joining takes the cube of this many steps.
constexpr Index most_grouped_wells = 24;

/// The moments and mass of two wells together.
Well joined(const Well& first, const Well& second) {
  const double odds = std::exp(-std::abs(first.log_mass - second.log_mass));
  const double share = (second.log_mass > first.log_mass ? 1 : odds) / (1 + odds);
  const Vector gap = second.place - first.place;
  return {.place = first.place + share * gap,
          .covariance = (1 - share) * first.covariance + share * second.covariance +
                        share * (1 - share) * gap * gap.transpose(),
          .log_mass = std::max(first.log_mass, second.log_mass) + std::log1p(odds)};
}

/// The squared distance in units of the two wells' widths, axis by axis.
double separation(const Well& first, const Well& second) {
  return ((first.place - second.place).array().square() /
          (first.covariance.diagonal() + second.covariance.diagonal()).array())
      .sum();
}

}  // namespace

FactoredGaussian gaussian_of(const Well& well) {
  return {well.place, cholesky(well.covariance).value_or(symmetric_root(well.covariance))};
}

std::vector<FactoredGaussian> gaussians_over_groups(const std::vector<Well>& wells) {
  if (wells.size() < 2) return {};
  Well all = wells.front();
  for (std::size_t k = 1; k < wells.size(); ++k) all = joined(all, wells[k]);
  std::vector<FactoredGaussian> gaussians{gaussian_of(all)};

  std::vector<Well> groups(wells.begin(),
                           wells.begin() + std::min(most_grouped_wells, std::ssize(wells)));
  while (groups.size() > 2) {
    std::pair<Index, Index> nearest{0, 1};
    double least = INFINITY;
    for (Index j = 1; j < std::ssize(groups); ++j) {
      for (Index i = 0; i < j; ++i) {
        const double distance = separation(groups[i], groups[j]);
        if (distance < least) nearest = {i, j};
        least = std::min(least, distance);
      }
    }
    groups[nearest.first] = joined(groups[nearest.first], groups[nearest.second]);
    gaussians.push_back(gaussian_of(groups[nearest.first]));
    groups.erase(groups.begin() + nearest.second);
  }
  return gaussians;
}

}  // namespace gaussgap
