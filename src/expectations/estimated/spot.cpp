#include "expectations/estimated/spot.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "gaussian/quadrature/line_integral.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"

namespace gaussgap {
namespace {

/// In radii of the spot: the points on a line through its centre from which a patch interpolates.
constexpr std::array patch_nodes{-1.75, -1.5, -1.25, -1.0, 1.0, 1.25, 1.5, 1.75};
/// In standard deviations. Across a larger spot the rest of the integrand is no polynomial.
constexpr double largest_spot = 1.6;

/// The integrand at those points.
Matrix patch_values(const Integrand& integrand, Index components, const Vector& centre,
                    const Vector& radius) {
  const Eigen::Map<const Vector> places(patch_nodes.data(), patch_nodes.size());
  Matrix values(places.size(), components);
  integrand(place_nodes(places, centre, radius), values);
  return values;
}

/// Their Lagrange polynomials at some places, one a row.
Matrix patch_weights(const Vector& places) {
  Matrix weights = Matrix::Ones(places.size(), patch_nodes.size());
  for (Index i = 0; i < weights.cols(); ++i) {
    for (const double node : patch_nodes) {
      if (node == patch_nodes[i]) continue;
      weights.col(i).array() *= (places.array() - node) * (1 / (patch_nodes[i] - node));
    }
  }
  return weights;
}

/// The middle of the chords of a level set of the phase, along each axis in turn. Lines through the
/// very centre of a round feature are all alike, so that few are needed.
Vector centre_of(const Feature& feature, Vector centre, double radius) {
  Transitions::Phases phases;
  const auto phase = [&](const Vector& point) {
    feature.function->enclose(feature.centres + feature.slopes * point, 0 * feature.centres,
                              phases);
    return phases[0].lo;
  };
  for (Index axis = 0; axis < centre.size(); ++axis) {
    const Vector reach = radius * Vector::Unit(centre.size(), axis);
    const double inside = phase(centre);
    const double drop = phase(centre + reach) - inside;
    if (std::abs(drop) < 1) break;
    double shift = 0;
    for (const double side : {-1, 1}) {
      double share = 0.5;
      for (double step = 0.25; step > 1e-4; step /= 2) {
        share += (phase(centre + side * share * reach) - inside) / drop < 0.5 ? step : -step;
      }
      shift += side * share / 2;
    }
    centre += shift * reach;
  }
  return centre;
}

/// Half of the unit sphere's directions, by the midpoints of `order` parts of each angle, with
/// their shares of its area.
QuadratureRule half_sphere(Index dimension, int order) {
  const double width = std::numbers::pi / order;
  QuadratureRule rule{Matrix::Ones(1, 1), Vector::Ones(1)};
  for (Index level = 0; level + 1 < dimension; ++level) {
    const Index count = rule.weights.size();
    QuadratureRule wider{Matrix(count * order, level + 2), Vector(count * order)};
    for (int k = 0; k < order; ++k) {
      const double angle = (k + 0.5) * width;
      double weight = width * std::pow(std::sin(angle), level);
      if (level == 1) {
        // Fejer's weights, since the sine is not smooth as a periodic function.
        weight = 2.0 / order;
        for (int j = 1; 2 * j < order; ++j) {
          weight -= 4 * std::cos(2 * j * angle) / (order * (4 * j * j - 1));
        }
      }
      wider.nodes.block(k * count, 0, count, level + 1) = std::sin(angle) * rule.nodes;
      wider.nodes.col(level + 1).segment(k * count, count).setConstant(std::cos(angle));
      wider.weights.segment(k * count, count) = weight * rule.weights;
    }
    rule = std::move(wider);
  }
  return rule;
}

}  // namespace

std::optional<std::vector<Spot>> Spot::holding(const Feature& feature) {
  constexpr double reach = 8;
  const Index size = feature.slopes.cols();
  // The coordinates in which the forms are alike, and a well in them is round.
  const SymmetricEigen metric = symmetric_eigen(feature.slopes.transpose() * feature.slopes);
  if (!(metric.values[0] > 1e-12 * metric.values[size - 1])) return std::nullopt;
  const Vector lengths = (metric.values[0] / metric.values.array()).sqrt();
  const Matrix axes = metric.vectors * lengths.asDiagonal();
  std::vector<Spot> spots;
  const Feature round = feature.along(Vector::Zero(size), axes);
  for (const Feature::Box& box :
       round.locate({Vector::Zero(size), reach * lengths.cwiseInverse()})) {
    double radius = 1.2 * box.half.maxCoeff();
    if (radius > largest_spot || box.half.minCoeff() < radius / 8) return std::nullopt;
    const Vector centre = centre_of(round, box.middle, radius);
    radius += (centre - box.middle).norm();
    if (feature.function->has_long_tails(0)) radius = std::max(radius, largest_spot / 2);
    spots.push_back({axes * centre, radius * axes});
  }
  return spots;
}

Integrand Spot::patched(const Integrand& integrand) const {
  const Matrix inverse = solve(axes, Matrix::Identity(centre.size(), centre.size()));
  return [this, &integrand, inverse](const PointsIn& points, MatrixOut values) {
    integrand(points, values);
    const Matrix local = place_nodes(points, -inverse * centre, inverse);
    const Vector distances = local.rowwise().norm();
    for (Index p = 0; p < points.rows(); ++p) {
      if (distances[p] >= 1) continue;
      const Vector radius =
          distances[p] > 0 ? Vector(axes * local.row(p).transpose() / distances[p]) : axes.col(0);
      values.row(p) = patch_weights(distances.segment(p, 1)) *
                      patch_values(integrand, values.cols(), centre, radius);
    }
  };
}

Integral Spot::excess(const Integrand& integrand, const IntegralOptions& options,
                      const std::vector<Feature>& features) const {
  const Index size = centre.size();
  const Index components = options.absolute.size();
  const double volume = axes.colwise().norm().prod() * std::pow(2 * std::numbers::pi, -0.5 * size);
  Vector radius;
  Matrix outside;
  LineIntegral line({components, false, false, options.kinks},
                    [&](std::span<const double> places, MatrixOut values) {
                      const Eigen::Map<const Vector> along(places.data(), values.rows());
                      const Matrix points = place_nodes(along, centre, radius);
                      integrand(points, values);
                      values -= patch_weights(along) * outside;
                      Eigen::ArrayXd shell = along.array().square();
                      if (size == 4) shell *= along.array().abs();
                      values.array().colwise() *=
                          volume * shell * (-0.5 * points.rowwise().squaredNorm().array()).exp();
                    });
  const double most_lines = size == 3 ? 5000 : 9000;
  Integral result{{}, {}, false};
  for (int order = 4; !result.converged && std::pow(order, size - 1) < most_lines;
       order += order / 2) {
    const QuadratureRule directions = half_sphere(size, order);
    Vector sum = Vector::Zero(components);
    Vector magnitude = sum;
    Vector error = sum;
    for (Index p = 0; p < directions.weights.size(); ++p) {
      radius = axes * directions.nodes.row(p).transpose();
      outside = patch_values(integrand, components, centre, radius);
      std::vector<double> edges{-1, 1e-9, 1};
      add_feature_edges(features, centre, radius, 0, edges);
      line.run(edges, options, 0.1, 60);
      for (Index c = 0; c < components; ++c) {
        sum[c] += directions.weights[p] * line.value(c);
        magnitude[c] += directions.weights[p] * std::abs(line.value(c));
        error[c] += directions.weights[p] * line.error(c);
      }
    }
    if (result.value.size() > 0) {
      const Vector change = (sum - result.value).cwiseAbs();
      // The change is the coarser rule's error, and the finer one's is far smaller.
      result.converged =
          (change.array() <= 10 * (options.absolute + options.relative * magnitude).array()).all();
      result.error = error + (result.converged ? 0.1 : 1) * change;
    }
    result.value = sum;
  }
  return result;
}

}  // namespace gaussgap
