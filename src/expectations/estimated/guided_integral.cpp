#include "expectations/estimated/guided_integral.hpp"

#include <algorithm>
#include <deque>

#include "expectations/estimated/spot.hpp"
#include "formula/proof/geometry.hpp"
#include "gaussian/quadrature/panel_integral.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"

namespace gaussgap {
namespace {

Integral by_guided_panels(Index dimension, const Integrand& integrand, IntegralOptions options,
                          const std::vector<Feature>& features) {
  options.add_edges = [&](const Vector& origin, const Vector& direction, Index free_axes,
                          std::vector<double>& edges) {
    add_feature_edges(features, origin, direction, free_axes, edges);
  };
  return panel_integral(dimension, options.absolute.size(), integrand, options, std::nullopt);
}

/// Guides the integral along the orthonormal rows of `narrow`, and takes Gauss-Hermite rules of
/// rising order across them.
Integral by_slices(const Matrix& narrow, const Integrand& integrand, IntegralOptions options,
                   const std::vector<Feature>& features) {
  const Index across = narrow.cols() - narrow.rows();
  const Matrix inner = narrow.transpose();
  const Matrix outer = symmetric_eigen(inner * narrow).vectors.leftCols(across);
  const Vector allowed = options.absolute;
  const double most_slices = narrow.rows() == 1 ? 15000 : narrow.rows() == 2 ? 500 : 40;
  options.focus = {};
  Integral result{{}, {}, false};
  for (int order = 8; order <= 128 && std::pow(order, across) < most_slices;
       order += order / 4 * 2) {
    const QuadratureRule& rule = trimmed_gauss_hermite(order, across);
    Integral sum{0 * allowed, 0 * allowed};
    Vector magnitude = 0 * allowed;
    for (Index p = 0; p < rule.weights.size(); ++p) {
      const Vector origin = outer * rule.nodes.row(p).transpose();
      std::vector<Feature> sliced;
      sliced.reserve(features.size());
      for (const Feature& feature : features) sliced.push_back(feature.along(origin, inner));
      // A slice gets the more slack, the less it weighs.
      options.absolute = allowed / (rule.weights[p] * static_cast<double>(rule.weights.size()));
      const Integral slice = guided_integral(
          inner.cols(),
          [&](const PointsIn& nodes, const MatrixOut& values) {
            integrand(place_nodes(nodes, origin, inner), values);
          },
          options, sliced);
      sum.value += rule.weights[p] * slice.value;
      sum.error += rule.weights[p] * slice.error;
      magnitude += rule.weights[p] * slice.value.cwiseAbs();
      sum.converged = sum.converged && slice.converged;
    }
    const bool first = result.value.size() == 0;
    const Vector change = first ? sum.value : Vector(sum.value - result.value);
    const Vector limit = allowed + options.relative * magnitude + 2 * sum.error;
    result = {sum.value, sum.error + change.cwiseAbs(), false};
    if (!first && (change.cwiseAbs().array() <= limit.array()).all()) {
      result.converged = sum.converged;
      break;
    }
  }
  return result;
}

/// Patches the spots one after another, the smallest first, and integrates what is left.
Integral by_patches(std::vector<Spot> spots, const Integrand& integrand,
                    const IntegralOptions& options, const std::vector<Feature>& features,
                    const std::vector<Feature>& unpatched) {
  std::ranges::sort(spots, {}, [](const Spot& spot) { return spot.axes.norm(); });
  Integral result{0 * options.absolute, 0 * options.absolute};
  const auto add = [&](const Integral& part) {
    result = {result.value + part.value, result.error + part.error,
              result.converged && part.converged};
  };
  std::deque<Integrand> patched{integrand};
  for (auto spot = spots.begin(); spot != spots.end(); ++spot) {
    const auto concentric = [&](const Spot& larger) {
      return solve(spot->axes, larger.centre - spot->centre).norm() < 0.3;
    };
    if (std::any_of(spot + 1, spots.end(), concentric)) continue;
    add(spot->excess(patched.back(), options, features));
    patched.push_back(spot->patched(patched.back()));
  }
  add(guided_integral(features[0].slopes.cols(), patched.back(), options, unpatched));
  return result;
}

}  // namespace

Integral guided_integral(Index dimension, const Integrand& integrand,
                         const IntegralOptions& options, const std::vector<Feature>& features) {
  if (features.empty()) {
    return standard_normal_integral(dimension, options.absolute.size(), integrand, options);
  }
  if (dimension <= 2) return by_guided_panels(dimension, integrand, options, features);

  Matrix slopes(0, dimension);
  for (const Feature& feature : features) {
    slopes.conservativeResize(slopes.rows() + feature.slopes.rows(), dimension);
    slopes.bottomRows(feature.slopes.rows()) = feature.slopes;
  }
  const Matrix span = proof::span_of_rows(slopes);
  if (span.rows() < dimension) return by_slices(span, integrand, options, features);

  std::vector<Spot> spots;
  std::vector<Feature> unpatched;
  for (const Feature& feature : features) {
    if (const auto own = Spot::holding(feature)) {
      spots.insert(spots.end(), own->begin(), own->end());
    } else {
      unpatched.push_back(feature);
    }
  }
  if (unpatched.size() < features.size()) {
    return by_patches(std::move(spots), integrand, options, features, unpatched);
  }
  if (dimension == 3) return by_guided_panels(dimension, integrand, options, features);
  // Lines in no special position cross every sheet.
  const Vector direction = Vector::LinSpaced(dimension, 0.2, 1.1).array().cos();
  return by_slices(direction.normalized().transpose(), integrand, options, features);
}

}  // namespace gaussgap
