#include "methods/case_basics.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "fokker_planck/automatic_grid.hpp"
#include "methods/fokker_planck.hpp"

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
void map_to_masses(const Field& mass, std::uint64_t seed, Cloud& cloud) {
  std::vector<double> mass_before(mass.values().size() + 1);
  std::partial_sum(mass.values().begin(), mass.values().end(), mass_before.begin() + 1);
  std::vector<double> mass_up_to = cloud.ranks().concatenate({&mass_before.back(), 1});
  std::partial_sum(mass_up_to.begin(), mass_up_to.end(), mass_up_to.begin());
  const int rank = cloud.ranks().rank();
  const double below = rank == 0 ? 0 : mass_up_to[rank - 1];

  // Each rank places the particles that fall in its slab.
  Matrix points(cloud.count(), cloud.dimension());
  RandomStream(seed, RandomStream::Use::start).normals(0, 0, points);
  points = points.unaryExpr([](double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; });
  for (Index i = 0; i < points.rows(); ++i) {
    const double wanted = points(i, 0) * mass_up_to.back();
    if (wanted < below || wanted >= mass_up_to[rank]) {
      points.row(i).setZero();
      continue;
    }
    points(i, 0) = (wanted - below) / mass_before.back();
    Index first = 0;
    Index stride = mass.cells().size();
    for (Index j = 0; j < points.cols(); ++j) {
      const Axis& axis = mass.grid().axes[j];
      const Range layers = j == 0 ? mass.planes() : Range{0, axis.cells};
      stride /= layers.size();
      const double position = find_run(mass_before, first, layers.size(), stride, points(i, j));
      points(i, j) = axis.lower + (static_cast<double>(layers.begin) + position) * axis.spacing();
    }
  }
  cloud.ranks().sum_in_place(as_span(points));
  cloud.positions() = points.middleRows(cloud.owned().begin, cloud.owned().size());
}

}  // namespace

std::optional<Gaussian> gaussian_start_of_exact_flow(const Context& context) {
  if (!context.root.has("fokker_planck")) return context.start;
  const Table flow = context.root.table("fokker_planck");
  if (!flow.has("start")) return context.start;
  const Table start = flow.table("start");
  if (!start.has("mean") || !start.has("covariance")) return std::nullopt;
  return start.gaussian(context.dynamics->dimension());
}

Gaussian rough_exact_start(const Context& context) {
  if (std::optional<Gaussian> law = gaussian_start_of_exact_flow(context)) return std::move(*law);
  const fokker_planck::Start& start = context.find<FokkerPlanckMethod>()->initial();
  try {
    const auto box = fokker_planck::start_extent(start, Communicator::self());
    constexpr double deviations_across = 8;
    const Vector deviations = (box.upper - box.lower) / deviations_across;
    return {(box.lower + box.upper) / 2, deviations.cwiseAbs2().asDiagonal()};
  } catch (const fokker_planck::BadStart&) {
    return *context.start;  // The density has no box of its own, and lives between walls.
  }
}

Cloud draw_exact_start(const Context& context, Index count, std::uint64_t seed) {
  const std::optional<Gaussian> law = gaussian_start_of_exact_flow(context);
  Cloud cloud(law.value_or(*context.start), count, seed, context.ranks);
  if (!law) map_to_masses(context.find<FokkerPlanckMethod>()->mass(), seed, cloud);
  return cloud;
}

InputError target_error(const Context& context, std::string_view complaint) {
  const Table target = context.root.table("target");
  return target.error(target.has("potential") ? "potential"
                      : target.has("drift")   ? "drift"
                                              : "",
                      complaint);
}

bool target_is_undefined_at_start(const Context& context) {
  constexpr Index count = 36;
  const Matrix axes = context.start->factor();
  Matrix points(count, axes.rows());
  Matrix drifts(count, axes.rows());
  Vector values = Vector::Zero(count);
  for (Index axis = 0; axis < axes.cols(); ++axis) {
    for (Index k = 0; k < count; ++k) {
      const double deviations = 0.5 * static_cast<double>(k) - 8.75;
      points.row(k) = context.start->mean() + deviations * axes.col(axis);
    }
    context.dynamics->drift(points, 0, drifts);
    if (const Potential* potential = context.dynamics->potential())
      potential->value(points, values);
    if (!drifts.allFinite() || !values.allFinite()) return true;
  }
  return false;
}

}  // namespace gaussgap
