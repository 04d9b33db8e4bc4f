// With y = R (x - c) along its principal axes, the y_i are independent, and the field is h(|y|) R'
// y. Under the weight exp(-s |y|^2) they stay independent normals, so the Laplace transforms of the
// density of q = |y|^2, and of E[y | q] and E[y y' | q] times it, have closed forms. They are
// inverted along hyperbolas through their saddle points, one for each zone of q.
#include <cmath>
#include <complex>
#include <numbers>

#include "expectations/estimated/term_route.hpp"
#include "formula/proof/shape.hpp"
#include "gaussian/quadrature/line_integral.hpp"

namespace gaussgap {
namespace {

using Complex = std::complex<double>;

/// The law of q = the sum of y_i^2, for independent normal y_i.
struct SquaredNorm {
  Eigen::ArrayXd means;
  Eigen::ArrayXd variances;

  /// q under the weight exp(-s q).
  struct Tilt {
    double s;
    double mean;
    double deviation;
    double log_tail;  ///< at least the logarithm of the mass beyond that mean
  };
  Tilt tilted(double s) const {
    const Eigen::ArrayXd shrink = (1 + 2 * s * variances).inverse();
    const Eigen::ArrayXd spread = variances * shrink;
    const Eigen::ArrayXd shift = (means * shrink).square();
    return {s, (spread + shift).sum(), std::sqrt((2 * spread * (spread + 2 * shift)).sum()),
            (0.5 * shrink.log() + s * spread * (1 - 2 * s * means.square() * shrink)).sum()};
  }

  /// Half a zone further, towards small q if `direction` is 1, and large q if it is -1.
  Tilt beside(const Tilt& from, double direction) const {
    const double to_pole = from.s + 0.5 / variances.maxCoeff();
    const double most = (direction > 0 ? 0.8 : 0.25) * to_pole;
    return tilted(from.s + direction * std::min(1.25 / from.deviation, most));
  }
};

/// The density near q0 is the real part of the sum of weights_k exp(places_k (q - q0)).
struct Contour {
  Eigen::VectorXcd places;
  Eigen::VectorXcd weights;

  /// It serves from `lowest` upwards, and q0 is the saddle's mean.
  Contour(const SquaredNorm& law, const SquaredNorm::Tilt& saddle, double lowest) {
    // Where q is nearly normal the transform decays only within 45 degrees of the vertical. Halfway
    // there, this spacing leaves an error near 1e-11.
    constexpr double angle = std::numbers::pi / 8;
    constexpr double spacing = 0.09;
    constexpr Index most_nodes = 120;
    const double scale = 1.5 / saddle.deviation;
    const double above_means = saddle.mean - law.means.square().sum();
    places.resize(most_nodes);
    weights.resize(most_nodes);
    Index count = 0;
    for (double size = 1; size > 1e-14 && count < most_nodes; ++count) {
      const Complex turn(-angle, spacing * static_cast<double>(count));
      const Complex s = saddle.s + scale * (std::sin(angle) + std::sin(turn));
      Complex exponent = s * above_means;
      for (Index i = 0; i < law.means.size(); ++i) {
        const Complex stretch = 2.0 * s * law.variances[i];
        const Complex whole = 1.0 + stretch;
        exponent +=
            s * stretch * std::conj(whole) * (std::pow(law.means[i], 2) / std::norm(whole)) -
            Complex(0.25 * std::log(std::norm(whole)), 0.5 * std::arg(whole));
      }
      places[count] = s;
      weights[count] = std::exp(exponent) * std::cos(turn) * scale * spacing / std::numbers::pi;
      size = std::abs(weights[count] / weights[0]) *
             std::exp((s.real() - saddle.s) * (lowest - saddle.mean));
    }
    weights[0] /= 2;
    places.conservativeResize(count);
    weights.conservativeResize(count);
  }
};

/// E w y, E w y y' and the derivative of the first in the means, for a weight w(q).
struct RadialMoments {
  Vector first;
  Matrix second;
  Matrix slope;

  explicit RadialMoments(Index size)
      : first(Vector::Zero(size)), second(Matrix::Zero(size, size)), slope(second) {}

  /// `shares` are the contour's weights times the integrals of w exp(s (q - q0)).
  void add(const SquaredNorm& law, const Eigen::VectorXcd& places, const Eigen::VectorXcd& shares,
           bool with_slope) {
    const Eigen::MatrixXcd shrink =
        (1 + 2 * (law.variances.matrix() * places.transpose()).array()).inverse();
    const Eigen::MatrixXcd means = law.means.matrix().asDiagonal() * shrink;
    const Vector shrunk = shrink.lazyProduct(shares).real();
    const Eigen::MatrixXcd weighted =
        means *
        (with_slope ? Eigen::VectorXcd(-2 * places.cwiseProduct(shares)) : shares).asDiagonal();
    Matrix& sum = with_slope ? slope : second;
    sum += Matrix(weighted.real()) * Matrix(means.real().transpose()) -
           Matrix(weighted.imag()) * Matrix(means.imag().transpose());
    sum.diagonal() += with_slope ? shrunk : Vector(law.variances * shrunk.array());
    first += law.means.matrix().cwiseProduct(shrunk);
  }
};

class RadialRoute final : public TermRoute {
 public:
  RadialRoute(Matrix rows, Vector origin, const Formula& profile)
      : rows_(std::move(rows)),
        origin_(std::move(origin)),
        slope_(profile.jacobian(1)),
        features_({&profile}, 1) {}

  std::optional<FieldFit> fit(const Vector& mean, const Matrix& factor,
                              const FitRequest& request) const override;

 private:
  class Zones;

  Matrix rows_;
  Vector origin_;
  Formula slope_;  ///< of the potential in the radius
  NarrowFeatures features_;
};

/// Integrates h - level, and its square, over the zones of q, outwards from its mean.
class RadialRoute::Zones {
 public:
  Zones(const RadialRoute& route, const SquaredNorm& law, const FitRequest& request)
      : once(law.means.size()),
        twice(law.means.size()),
        route_(route),
        law_(law),
        request_(request),
        features_(route.features_.all()) {
    const SquaredNorm::Tilt centre = law.tilted(0);
    const double radius = std::sqrt(centre.mean);
    // The middle one of three, lest it be taken from a narrow peak.
    Vector radii{{radius, 0.5 * radius + 0.5 * std::sqrt(centre.mean + centre.deviation),
                  std::sqrt(centre.mean + centre.deviation)}};
    radii = route.slope_(radii).cwiseQuotient(radii);
    std::sort(radii.begin(), radii.end());
    level = radii[1];
    for (const double direction : {1.0, -1.0}) march(centre, direction);
  }

  RadialMoments once, twice;
  double level = 0;
  Eigen::Array2d sizes = Eigen::Array2d::Zero();   ///< about E |h - level| r, and E of its square
  Eigen::Array2d errors = Eigen::Array2d::Zero();  ///< of those
  bool converged = true;

 private:
  void march(SquaredNorm::Tilt edge, double direction) {
    constexpr double negligible_mass = -25;
    constexpr double least_mass = -600;
    // Features are sought as far as a mass that no height could make up for.
    constexpr double searched_mass = -70;
    bool spent = false;
    while (edge.log_tail > (spent ? searched_mass : least_mass)) {
      const SquaredNorm::Tilt saddle = law_.beside(edge, direction);
      const SquaredNorm::Tilt next = law_.beside(saddle, direction);
      const auto [low, high] = std::minmax(edge.mean, next.mean);
      if (!(low < high)) break;
      std::vector<double> edges{std::sqrt(low), std::sqrt(high)};
      add_feature_edges(features_, Vector::Zero(1), Vector::Ones(1), 0, edges);
      if (!spent || edges.size() > 2) {
        const Eigen::Array2d added = add_zone(Contour(law_, saddle, low), saddle, edges);
        spent =
            next.log_tail < negligible_mass && (added <= 0.01 * request_.tolerance * sizes).all();
      }
      edge = next;
    }
  }

  Eigen::Array2d add_zone(const Contour& contour, const SquaredNorm::Tilt& saddle,
                          const std::vector<double>& edges) {
    const Index count = contour.places.size();
    const Index powers = request_.residual ? 2 : 1;
    // For each power of h - level: the real and imaginary shares, and then a measure of their size.
    const Index stride = 2 * count + 1;
    const auto fill = [&](std::span<const double> places, MatrixOut values) {
      const Eigen::Map<const Vector> radii(places.data(), values.rows());
      const Vector excess = route_.slope_(radii).cwiseQuotient(radii).array() - level;
      for (Index p = 0; p < radii.size(); ++p) {
        if (!std::isfinite(excess[p])) {
          const Vector along = route_.rows_.row(0);
          throw NonFiniteField(true,
                               route_.origin_ + radii[p] * along / (route_.rows_ * along).norm());
        }
        const double offset = radii[p] * radii[p] - saddle.mean;
        for (Index k = 0; k < count; ++k) {
          const Complex share = contour.weights[k] * std::exp(contour.places[k] * offset);
          values(p, k) = share.real();
          values(p, count + k) = share.imag();
        }
        values(p, 2 * count) = values.row(p).head(count).sum();
        values.row(p).head(stride) *= 2 * radii[p] * excess[p];
        if (powers == 2) values.row(p).tail(stride) = excess[p] * values.row(p).head(stride);
      }
    };
    const double reach = edges.back();
    IntegralOptions options{0.1 * request_.tolerance, Vector(powers * stride)};
    const double rounding = 8 * proof::epsilon * std::abs(level) * std::exp(saddle.log_tail) *
                            (1 + saddle.mean / saddle.deviation);
    for (Index n = 0; n < powers; ++n) {
      const double floor = n == 0 ? rounding : rounding * sizes[0] / reach;
      options.absolute.segment(n * stride, stride)
          .setConstant(0.01 * request_.tolerance * sizes[n] / std::pow(reach, n + 1) + floor);
    }
    LineIntegral line({powers * stride, false, false, true}, fill);
    line.run(edges, options, 1, 100 + 4 * edges.size());
    converged = converged && line.within_tolerance();

    Eigen::Array2d added = Eigen::Array2d::Zero();
    for (Index n = 0; n < powers; ++n) {
      Eigen::VectorXcd shares(count);
      for (Index k = 0; k < count; ++k) {
        shares[k] = {line.value(n * stride + k), line.value(n * stride + count + k)};
      }
      (n == 0 ? once : twice).add(law_, contour.places, shares, n == 0);
      added[n] = shares.cwiseAbs().maxCoeff() * 10 * std::pow(reach, n + 1);
      errors[n] += line.error(n * stride + 2 * count) * std::pow(reach, n + 1);
    }
    sizes += added;
    return added;
  }

  const RadialRoute& route_;
  const SquaredNorm& law_;
  const FitRequest& request_;
  std::vector<Feature> features_;
};

std::optional<FieldFit> RadialRoute::fit(const Vector& mean, const Matrix& factor,
                                         const FitRequest& request) const {
  const Matrix spread = rows_ * factor;
  const SymmetricEigen principal = symmetric_eigen(spread * spread.transpose());
  const Matrix rows = principal.vectors.transpose() * rows_;
  const SquaredNorm law{rows * (mean - origin_), principal.values.cwiseMax(0.0)};
  const Zones zones(*this, law, request);

  // The error of the contours themselves, relative to those sizes.
  constexpr double inversion_error = 3e-10;
  const Eigen::Array2d errors = zones.errors + inversion_error * zones.sizes;
  const Index size = law.means.size();
  FieldFit fit;
  fit.mean = rows.transpose() * (zones.once.first + zones.level * law.means.matrix());
  fit.slope = rows.transpose() * (zones.once.slope + zones.level * Matrix::Identity(size, size)) *
              rows * factor;
  fit.fit_error = 4 * errors[0];
  fit.converged = zones.converged;
  if (!request.residual) return fit;
  const Matrix fitted = zones.once.slope * law.variances.sqrt().matrix().asDiagonal();
  fit.residual = rows.transpose() *
                 (zones.twice.second - zones.once.first * zones.once.first.transpose() -
                  fitted * fitted.transpose()) *
                 rows;
  fit.residual_error =
      (errors[1] + 2 * errors[0] * zones.sizes[0]) * Matrix::Identity(mean.size(), mean.size());
  return fit;
}

}  // namespace

std::unique_ptr<const TermRoute> radial_route(const Formula& potential) {
  formula::Graph graph = potential.expressions().graph;
  formula::Expressions profile{{}, {}, 1};
  const std::optional<proof::Shape> shape =
      proof::shape_of(graph, potential.expressions().roots.front(), profile.graph);
  if (!shape || !shape->radial) return nullptr;
  profile.roots = {shape->profile};
  Matrix rows = Matrix::Zero(shape->rows.rows(), potential.variables());
  Vector origin = Vector::Zero(potential.variables());
  rows(Eigen::indexing::all, shape->support) = shape->rows;
  origin(shape->support) = shape->origin;
  return std::make_unique<RadialRoute>(std::move(rows), std::move(origin),
                                       Formula(std::move(profile)));
}

}  // namespace gaussgap
