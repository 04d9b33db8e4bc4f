#include "adapters/methods/exact_draws.hpp"

#include <algorithm>
#include <numeric>

#include "experiment/shared_start.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap {
namespace {

/// Among `count` runs of `stride` cells from `first`, finds the one that holds the quantile `share`
/// and moves `first` to it. Returns the quantile's position in runs.
double find_run(const std::vector<double>& mass_before, Index& first, Index count, Index stride,
                double share) {
  const double* const sums = &mass_before[first];
  const double total = sums[count * stride];
  const double wanted = std::min(std::lerp(sums[0], total, share), std::nextafter(total, 0.0));
  const Index cell = std::upper_bound(sums + 1, sums + count * stride, wanted) - sums - 1;
  const Index run = cell / stride;
  first += run * stride;
  return static_cast<double>(run) +
         (wanted - sums[run * stride]) / (sums[(run + 1) * stride] - sums[run * stride]);
}

/// Collective. Replaces the draws of a Gaussian by draws of the masses, each uniform in its cell,
/// by matching quantiles axis by axis (Knothe and Rosenblatt's map).
void map_to_masses(const Field& masses, std::uint64_t seed, Cloud& cloud) {
  const Field mass = masses.divided(Partition::slabs(masses.grid(), masses.ranks()));
  std::vector<double> mass_before(mass.values().size() + 1);
  std::partial_sum(mass.values().begin(), mass.values().end(), mass_before.begin() + 1);
  std::vector<double> mass_up_to = cloud.ranks().concatenate({&mass_before.back(), 1});
  std::partial_sum(mass_up_to.begin(), mass_up_to.end(), mass_up_to.begin());
  const int rank = cloud.ranks().rank();
  const double below = rank == 0 ? 0 : mass_up_to[rank - 1];

  // Each rank places the particles that fall in its slab.
  Matrix points(cloud.count(), cloud.dimension());
  RandomStream(seed, RandomStream::Use::start).normals(0, 0, points);
  points = points.unaryExpr(&normal_mass_below);
  for (Index i = 0; i < points.rows(); ++i) {
    const double wanted = points(i, 0) * mass_up_to.back();
    if (wanted < below || wanted >= mass_up_to[rank]) {
      points.row(i).setZero();
      continue;
    }
    points(i, 0) = (wanted - below) / mass_before.back();
    Index first = 0;
    Index stride = mass.box().size();
    for (Index j = 0; j < points.cols(); ++j) {
      const Axis& axis = mass.grid().axes[j];
      const Range layers = mass.box().along(j);
      stride /= layers.size();
      const double position = find_run(mass_before, first, layers.size(), stride, points(i, j));
      points(i, j) = axis.lower + (static_cast<double>(layers.begin) + position) * axis.spacing();
    }
  }
  cloud.ranks().sum_in_place(as_span(points));
  cloud.positions() = points.middleRows(cloud.owned().begin, cloud.owned().size());
}

}  // namespace

Cloud draw_exact_start(const Problem& problem, const FokkerPlanckMethod* flow, Index count,
                       std::uint64_t seed) {
  if (problem.shared_start) {
    Cloud cloud(*problem.start, count, seed, problem.ranks);
    problem.shared_start->map_draws(*problem.start, cloud.positions());
    return cloud;
  }
  const std::optional<Gaussian> law = problem.gaussian_exact_start();
  Cloud cloud(law.value_or(*problem.start), count, seed, problem.ranks);
  if (!law) map_to_masses(flow->mass(), seed, cloud);
  return cloud;
}

}  // namespace gaussgap
