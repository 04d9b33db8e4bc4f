#include "particles/unsampled_regions.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "numerics/algebra/products.hpp"
#include "numerics/special/normal.hpp"
#include "particles/noiseless_path.hpp"
#include "variational/whitened_target.hpp"

namespace gaussgap {
namespace {

/// With fewer particles than this in a region, the central limit theorem says little of it.
constexpr Index enough_particles = 10;
/// How many times a drift that changes is surveyed at, without pulses and at most.
constexpr int even_surveys = 6;
constexpr std::size_t most_surveys = 24;
/// Probes lie along rays from the cloud, each this much farther out than the one before.
constexpr double probe_ratio = 1.3;
constexpr Index probes_on_ray = 40;
/// How many probes are followed at one time, and by how much one must gain on the cloud to escape.
constexpr int most_followed_probes = 6;
constexpr double escape_growth = 1.25;

/// The points that belong to a well: within about three widths of it, and, for a potential, where
/// its Gaussian makes up a tenth of the density.
class WellInterior {
 public:
  WellInterior(const Dynamics& dynamics, const Well& well) : dynamics_(dynamics), well_(well) {
    const SymmetricEigen axes = symmetric_eigen(well.covariance);
    const Vector variances = axes.values.cwiseMax(1e-12 * axes.values.maxCoeff() + 1e-300);
    whitening_ = axes.vectors * variances.cwiseSqrt().cwiseInverse().asDiagonal();
    log_peak_ = well.log_mass - (2 * std::numbers::pi * variances.array()).log().sum() / 2;
  }

  /// The squared distances from the well, in its widths.
  Vector squares(const PointsIn& points) const {
    Matrix whitened(points.rows(), points.cols());
    multiply_rows(Matrix(points.rowwise() - well_.place.transpose()), whitening_, whitened);
    return whitened.rowwise().squaredNorm();
  }

  Index count_inside(const PointsIn& points, const Vector& squares) const {
    const double reach = std::sqrt(static_cast<double>(points.cols())) + 2;
    Eigen::ArrayX<bool> inside = squares.array() < reach * reach;
    if (dynamics_.potential() != nullptr && inside.any()) {
      Vector values(points.rows());
      dynamics_.potential()->value(points, values);
      inside = inside && (log_peak_ - squares.array() / 2 + dynamics_.beta() * values.array() >
                          -std::numbers::ln10);
    }
    return inside.count();
  }

  bool holds(const Vector& point) const {
    const Matrix row = point.transpose();
    return count_inside(row, squares(row)) > 0;
  }

 private:
  const Dynamics& dynamics_;
  const Well& well_;
  Matrix whitening_;
  double log_peak_;
};

/// Collective. The particle that has the tenth least score.
Vector last_of_nearest(const Cloud& cloud, const Vector& scores) {
  std::vector<Index> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const Index count = std::min(enough_particles, scores.size());
  std::ranges::partial_sort(order, order.begin() + count, {}, scores);
  Matrix mine(count, cloud.dimension() + 1);
  for (Index k = 0; k < count; ++k) {
    mine.row(k) << scores(order[k]), cloud.positions().row(order[k]);
  }
  const Matrix all = stack_rows(mine, cloud.ranks());
  std::multimap<double, Index> by_score;
  for (Index k = 0; k < all.rows(); ++k) by_score.emplace(all(k, 0), k);
  return all.row(std::next(by_score.begin(), enough_particles - 1)->second).tail(cloud.dimension());
}

/// Collective. Whether enough particles are in a well, or else on their way into it.
bool is_sampled(const Dynamics& dynamics, double time, const Well& well, const Cloud& cloud,
                bool on_the_way_counts) {
  const WellInterior interior(dynamics, well);
  const Vector squares = interior.squares(cloud.positions());
  const auto inside = static_cast<double>(interior.count_inside(cloud.positions(), squares));
  if (cloud.ranks().sum(inside) >= enough_particles) return true;
  if (!on_the_way_counts) return false;
  const auto arrived = [&](const Vector& point) { return interior.holds(point); };
  return arrived(follow_drift(dynamics, time, last_of_nearest(cloud, squares), INFINITY, arrived));
}

/// A point outside the cloud at which the drift parts paths faster than it does at the cloud's
/// edge.
struct Probe {
  double time;
  Vector edge;
  Vector point;
};

/// Both ways along each axis and along two diagonals.
std::vector<Vector> ray_directions(Index dimension) {
  std::vector<Vector> directions;
  for (Index axis = 0; axis < dimension; ++axis)
    directions.emplace_back(Vector::Unit(dimension, axis));
  if (dimension > 1) {
    Vector diagonal = Vector::Ones(dimension);
    directions.push_back(diagonal);
    diagonal(Eigen::seq(1, Eigen::indexing::last, 2)) *= -1;
    directions.push_back(diagonal);
  }
  for (std::size_t k = directions.size(); k-- > 0;) directions.emplace_back(-directions[k]);
  return directions;
}

/// Adds one probe from each stretch of a ray that has any, keyed by its distance in edges.
void add_probes(const Dynamics& dynamics, double time, double end, const Vector& center,
                const Vector& to_edge, std::multimap<double, Probe>& probes) {
  Vector multiples = Vector::Zero(probes_on_ray + 2);
  for (Index k = 1; k < multiples.size(); ++k) multiples(k) = std::pow(probe_ratio, k - 1);
  const Matrix points = (multiples * to_edge.transpose()).rowwise() + center.transpose();
  Matrix drifts(points.rows(), points.cols());
  dynamics.drift(points, time, drifts);
  const auto rate = [&](Index k) {
    return (drifts.row(k) - drifts.row(0)).dot(to_edge) / (multiples(k) * to_edge.squaredNorm());
  };
  // A slower rate would not part two paths by much before the end.
  const double usual = std::max(2 * rate(1), std::log(escape_growth) / end);
  for (Index k = 2; k < points.rows(); ++k) {
    if (!(rate(k) > usual)) continue;
    // The stretch's first point may lie on its rim, and its far ones may be out of all reach.
    const Index chosen = k + 1 < points.rows() && rate(k + 1) > rate(k) ? k + 1 : k;
    probes.emplace(multiples(chosen), Probe{time, points.row(1), points.row(chosen)});
    while (k + 1 < points.rows() && rate(k + 1) > usual) ++k;
  }
}

/// Where the probe ends, if it moves away from the centre's path much faster than the edge does.
std::optional<Vector> escape_of(const Dynamics& dynamics, const Probe& probe, const Vector& center,
                                double duration) {
  const auto end_of = [&](const Vector& start) {
    return follow_drift(dynamics, probe.time, start, duration);
  };
  const Vector end = end_of(probe.point);
  const Vector center_end = end_of(center);
  const double growth = (end - center_end).norm() / (probe.point - center).norm();
  if (!(growth > escape_growth)) return std::nullopt;
  const double usual = (end_of(probe.edge) - center_end).norm() / (probe.edge - center).norm();
  return growth > escape_growth * usual * usual ? std::optional(end) : std::nullopt;
}

}  // namespace

UnsampledRegions::UnsampledRegions(const Dynamics& dynamics, const Vector& start,
                                   const TimeFeatures& features, double end)
    : dynamics_(&dynamics), end_(end) {
  // Paths under one noise then never part, or do so as the Gaussian's own do.
  if (dynamics.constants().is_convex() || dynamics.regularity().is_affine()) {
    return;
  }
  std::vector<double> stops{0};
  const double longest = dynamics.depends_on_time() ? end / even_surveys : end;
  while (stops.back() < end * (1 - 1e-9) && stops.size() < 100 * most_surveys) {
    stops.push_back(features.stretch(stops.back(), std::min(end, stops.back() + longest)).end);
  }
  const std::size_t stride = (stops.size() + most_surveys - 2) / most_surveys;
  for (std::size_t k = 0; k + 1 < stops.size(); k += stride) {
    const double time = (stops[k] + stops[k + 1]) / 2;
    surveys_.push_back({stops[k], time, find_wells(dynamics, {start}, time).found});
  }
}

std::optional<UnsampledRegions::Place> UnsampledRegions::find(
    const Cloud& cloud, double time, const std::function<bool(const Vector&)>& counts) const {
  if (surveys_.empty() || time == 0) return std::nullopt;
  const Moments moments = cloud.moments();
  const Vector deviations = moments.covariance.diagonal().cwiseSqrt();
  const double edge =
      -normal_quantile(static_cast<double>(enough_particles) / static_cast<double>(cloud.count()));
  std::multimap<double, Probe> probes;
  std::vector<const Well*> wells;
  for (const Survey& survey : surveys_) {
    if (survey.from >= time) break;
    for (const Well& well : survey.wells) {
      if (survey.wells.size() > 1 && counts(well.place) &&
          !is_sampled(*dynamics_, survey.time, well, cloud, true)) {
        return Place{"the well at " + format_point(well.place, 8, 4), well.place};
      }
      wells.push_back(&well);
    }
    for (const Vector& direction : ray_directions(cloud.dimension())) {
      add_probes(*dynamics_, survey.time, end_, moments.mean,
                 edge * deviations.cwiseProduct(direction.normalized()), probes);
    }
  }
  int followed = 0;
  for (const auto& [distance, probe] : probes) {
    if (!counts(probe.point)) continue;
    if (++followed > most_followed_probes) break;
    const std::optional<Vector> end = escape_of(*dynamics_, probe, moments.mean, 10 * end_);
    const auto ends_in_sample = [&](const Well* well) {
      return WellInterior(*dynamics_, *well).holds(*end) &&
             is_sampled(*dynamics_, time, *well, cloud, wells.size() > 1);
    };
    if (end && std::ranges::none_of(wells, ends_in_sample)) {
      return Place{"the region of escape at " + format_point(probe.point, 8, 3), probe.point};
    }
  }
  return std::nullopt;
}

}  // namespace gaussgap
