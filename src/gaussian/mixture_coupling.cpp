#include "gaussian/mixture_coupling.hpp"

#include <algorithm>
#include <boost/math/tools/roots.hpp>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap {
namespace {

/// The part of a standard normal variable between two of its quantiles.
struct NormalSlice {
  double below = 0;
  double above = 0;  ///< the masses outside it
  double from = -INFINITY;
  double to = INFINITY;

  double mass() const { return 1 - below - above; }
  double mean() const { return (normal_density(from) - normal_density(to)) / mass(); }
  /// At most its covariance with the standard normal variable of the same rank.
  double least_covariance() const {
    if (mass() == 1) return 1;
    return mass() / (2 * std::sqrt(std::numbers::pi) * normal_density(std::clamp(0.0, from, to)));
  }

  /// Two slices, the first with this share of its mass.
  std::pair<NormalSlice, NormalSlice> cut(double share) const {
    constexpr double least_tail = 1e-300;
    const double left = std::max(below + share * mass(), least_tail);
    const double right = std::max(above + (1 - share) * mass(), least_tail);
    const double at = left < right ? normal_quantile(left) : -normal_quantile(right);
    return {{below, right, from, at}, {left, above, at, to}};
  }
};

/// Halves the components along the Gaussian's principal axes, and the Gaussian with them, until
/// each has a box of its own weight.
class BoxMatching {
 public:
  using Visit = std::function<void(Index component, const std::vector<NormalSlice>& box,
                                   std::span<const Index> draws)>;

  BoxMatching(const Mixture& mixture, const Gaussian& law)
      : weights_(mixture.weights),
        deviations_(law.principal().values.cwiseSqrt()),
        places_((mixture.means.rowwise() - law.mean().transpose()) * law.principal().vectors),
        box_(law.dimension()) {}

  /// The components' means, from the Gaussian's and along its axes.
  const Matrix& places() const { return places_; }

  /// Visits each component with its box, and the rows of `normals` that lie in it.
  void run(const Matrix& normals, const Visit& visit) {
    std::vector<Index> components(weights_.size());
    std::vector<Index> draws(normals.rows());
    std::iota(components.begin(), components.end(), 0);
    std::iota(draws.begin(), draws.end(), 0);
    divide(components, normals, draws, visit);
  }

 private:
  void divide(std::span<Index> components, const Matrix& normals, std::span<Index> draws,
              const Visit& visit) {
    if (components.size() == 1) return visit(components[0], box_, draws);
    const Index axis = best_axis(components);
    const std::size_t half = components.size() / 2;
    std::ranges::nth_element(components, components.begin() + static_cast<Index>(half), {},
                             [&](Index k) { return std::pair(places_(k, axis), k); });
    const NormalSlice whole = box_[axis];
    const auto slices = whole.cut(weight_of(components.first(half)) / weight_of(components));
    const auto is_earlier = [&](Index i) { return normals(i, axis) < slices.first.to; };
    const std::size_t later = draws.end() - std::partition(draws.begin(), draws.end(), is_earlier);
    box_[axis] = slices.first;
    divide(components.first(half), normals, draws.first(draws.size() - later), visit);
    box_[axis] = slices.second;
    divide(components.subspan(half), normals, draws.last(later), visit);
    box_[axis] = whole;
  }

  double weight_of(std::span<const Index> components) const {
    double sum = 0;
    for (const Index k : components) sum += weights_[k];
    return sum;
  }

  /// That along which a cut would add the most covariance.
  Index best_axis(std::span<const Index> components) const {
    Index best = 0;
    double most = -1;
    for (Index axis = 0; axis < deviations_.size(); ++axis) {
      double centre = 0;
      double spread = 0;
      for (const Index k : components) centre += places_(k, axis) / double(components.size());
      for (const Index k : components) spread += std::abs(places_(k, axis) - centre);
      const double gain = spread * deviations_[axis] * box_[axis].least_covariance();
      if (gain <= most) continue;
      most = gain;
      best = axis;
    }
    return best;
  }

  const Vector& weights_;
  Vector deviations_;
  Matrix places_;
  std::vector<NormalSlice> box_;
};

/// The point with the rank of `normal` in a mixture on a line.
double matching_quantile(double normal, const Vector& weights, const Vector& centres,
                         const Vector& deviations) {
  const double side = normal > 0 ? -1 : 1;  // so that both tails keep their digits
  const Vector own = centres + normal * deviations;
  const auto excess = [&](double x) {
    double mass = 0;
    for (Index k = 0; k < weights.size(); ++k) {
      mass += weights[k] * normal_mass_below(side * (x - centres[k]) / deviations[k]);
    }
    return side * (mass - normal_mass_below(side * normal));
  };
  const double least = own.minCoeff();
  const double most = own.maxCoeff();
  if (excess(least) >= 0) return least;
  if (excess(most) <= 0) return most;
  const double allowed = 1e-10 * deviations.minCoeff();
  std::uintmax_t iterations = 200;  // more than bisection would need
  return boost::math::tools::toms748_solve(
             excess, least, most,
             [&](double low, double high) { return high - low <= allowed + 1e-15 * std::abs(low); },
             iterations)
      .first;
}

/// Knothe and Rosenblatt's map along these axes. Replaces standard normals by offsets along them.
void map_by_conditionals(const Mixture& mixture, const Matrix& places, const Matrix& axes,
                         Matrix& normals) {
  const Index count = mixture.weights.size();
  std::vector<Matrix> factors;
  factors.reserve(count);
  for (const Matrix& covariance : mixture.covariances) {
    factors.push_back(
        smooth_factor({Vector::Zero(axes.rows()), axes.transpose() * covariance * axes}));
  }
  Vector deviations(count);
  for (Index i = 0; i < normals.rows(); ++i) {
    Vector log_weights = mixture.weights.array().log();
    Matrix centres = places;
    for (Index j = 0; j < normals.cols(); ++j) {
      for (Index k = 0; k < count; ++k) deviations[k] = factors[k](j, j);
      const Vector weights = (log_weights.array() - log_weights.maxCoeff()).exp();
      normals(i, j) =
          matching_quantile(normals(i, j), weights / weights.sum(), centres.col(j), deviations);
      for (Index k = 0; k < count; ++k) {
        const double standard = (normals(i, j) - centres(k, j)) / deviations[k];
        log_weights[k] -= standard * standard / 2 + std::log(deviations[k]);
        centres.row(k) += standard * factors[k].col(j).transpose();
      }
    }
  }
}

}  // namespace

Moments Mixture::moments() const {
  const Vector mean = means.transpose() * weights;
  const Matrix offsets = weights.cwiseSqrt().asDiagonal() * (means.rowwise() - mean.transpose());
  Matrix covariance = offsets.transpose() * offsets;
  for (Index k = 0; k < std::ssize(covariances); ++k) covariance += weights[k] * covariances[k];
  return {mean, symmetric_part(covariance)};
}

std::vector<Gaussian> Mixture::components() const {
  std::vector<Gaussian> laws;
  laws.reserve(covariances.size());
  for (Index k = 0; k < std::ssize(covariances); ++k) {
    laws.emplace_back(means.row(k).transpose(), covariances[k]);
  }
  return laws;
}

double mixture_distance_bound(const Mixture& mixture, const Gaussian& law) {
  BoxMatching matching(mixture, law);
  const Vector deviations = law.principal().values.cwiseSqrt();
  double squares = law.covariance().trace();
  double products = 0;
  double unmatched = mixture.covariances.empty() ? INFINITY : 0;
  matching.run({}, [&](Index k, const std::vector<NormalSlice>& box, std::span<const Index>) {
    const double weight = mixture.weights[k];
    Vector scales = deviations;
    for (Index j = 0; j < scales.size(); ++j) {
      products += weight * matching.places()(k, j) * deviations[j] * box[j].mean();
      scales[j] *= box[j].least_covariance();
    }
    squares += weight * matching.places().row(k).squaredNorm();
    if (mixture.covariances.empty()) return;
    const Matrix& covariance = mixture.covariances[k];
    const Matrix axes = law.principal().vectors * scales.asDiagonal();
    const Matrix cross = symmetric_root(covariance) * axes;
    squares += weight * covariance.trace();
    products += weight * nearest_orthogonal(cross).cwiseProduct(cross).sum();
    const double apart =
        bures_distance({mixture.means.row(k).transpose(), covariance}, law.moments());
    unmatched += weight * apart * apart;
  });
  // Covers the rounding of the boxes' weights and means.
  const double rounding = 1e-12 + 1e-14 * static_cast<double>(mixture.weights.size());
  const double matched = (1 + rounding) * squares - 2 * products;
  // A box of next to no weight may have lost its mean to rounding.
  return std::sqrt(
      std::fmin(std::isfinite(matched) ? matched : INFINITY, (1 + rounding) * unmatched));
}

void map_to_mixture(const Gaussian& law, const Mixture& mixture, MatrixOut points) {
  const SymmetricEigen& principal = law.principal();
  Matrix normals = (points.rowwise() - law.mean().transpose()) * principal.vectors;
  normals *= principal.values.cwiseSqrt().cwiseInverse().asDiagonal();
  BoxMatching matching(mixture, law);
  if (mixture.covariances.empty()) {
    matching.run(normals,
                 [&](Index k, const std::vector<NormalSlice>&, std::span<const Index> draws) {
                   for (const Index i : draws) points.row(i) = mixture.means.row(k);
                 });
    return;
  }
  map_by_conditionals(mixture, matching.places(), principal.vectors, normals);
  points = place_nodes(normals, law.mean(), principal.vectors);
}

}  // namespace gaussgap
