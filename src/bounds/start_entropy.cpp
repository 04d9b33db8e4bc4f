#include "bounds/start_entropy.hpp"

#include <array>
#include <cmath>

#include "expectations/enclosed/field_encloser.hpp"
#include "formula/proof/geometry.hpp"
#include "formula/proof/polynomial.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "target/formula_drift.hpp"

namespace gaussgap {
namespace {

/// exp(-beta V) as a multiple of a Gaussian's density times exp(-rest).
struct TiltedGaussian {
  Gaussian base;
  Formula rest;
  Formula weight;  ///< exp(-rest)
};

std::optional<TiltedGaussian> as_tilted_gaussian(const Formula& potential, double beta) {
  formula::Expressions written = potential.expressions();
  formula::Graph& graph = written.graph;
  std::vector<formula::Operand> quadratics;
  std::vector<formula::Operand> others;
  for (const auto& [node, weight] : graph.summands(written.roots[0])) {
    (graph[node].degree_at_most(2) ? quadratics : others).push_back({node, beta * weight});
  }
  const auto polynomial = proof::Polynomial::expand(graph, graph.sum(quadratics));
  if (!polynomial) return std::nullopt;
  const proof::Quadratic quadratic(*polynomial, proof::first_indices(written.variables));
  // The inverse of a thinner one would lose too many digits.
  constexpr double least_ratio = 1e-8;
  const Interval precisions = proof::spectrum(quadratic.hessian);
  if (!(precisions.lo > least_ratio * precisions.hi)) return std::nullopt;
  const Matrix covariance = symmetric_part(
      solve(quadratic.hessian, Matrix::Identity(written.variables, written.variables)));
  written.roots = {graph.sum(others)};
  Formula rest(written);
  written.roots = {graph.apply(formula::Op::exp, graph.scaled(-1, written.roots[0]))};
  return TiltedGaussian{
      {-covariance * quadratic.linear, covariance}, std::move(rest), Formula(std::move(written))};
}

}  // namespace

double gaussian_entropy(const Gaussian& first, const Gaussian& second) {
  const Matrix whitener =
      solve(second.factor(), Matrix::Identity(first.dimension(), first.dimension()));
  const Matrix image = whitener * first.factor();
  const Eigen::ArrayXd ratios = symmetric_eigenvalues(image * Matrix(image.transpose()));
  const double shift = (whitener * (first.mean() - second.mean())).squaredNorm();
  // Whitening loses digits as the two laws grow thin.
  const auto thinness = [](const Gaussian& law) {
    return law.principal().values.maxCoeff() / law.principal().values[0];
  };
  const double rounding =
      1e-14 * static_cast<double>(first.dimension()) * (thinness(first) + thinness(second));
  const double entropy = (shift + (ratios - 1 - ratios.log()).sum()) / 2;
  return entropy >= -rounding ? (1 + rounding) * entropy + 2 * rounding : INFINITY;
}

double entropy_to_target(const Gaussian& law, const Formula& potential, double beta) {
  // In more dimensions the integrals would cost more than the rest of the bounds.
  constexpr Index most_dimensions_integrated = 2;
  // An entropy is found to a tenth of itself, but no more closely than the finest tolerance.
  constexpr double loss = 0.1;
  constexpr std::array tolerances{0.03, 2e-3, 1e-4, 1e-5};
  if (law.dimension() > most_dimensions_integrated) return INFINITY;
  const std::optional<TiltedGaussian> tilted = as_tilted_gaussian(potential, beta);
  if (!tilted) return INFINITY;
  const double base = gaussian_entropy(law, tilted->base);
  const double rough_rest = rough_mean(tilted->rest, law);
  double scale = rough_mean(tilted->weight, tilted->base);
  double best = INFINITY;
  for (const double tolerance : tolerances) {
    if (!std::isnormal(scale) || !std::isfinite(rough_rest)) break;
    const Interval weight = enclosed_mean(tilted->weight, tilted->base, tolerance * scale);
    if (!weight.finite()) break;
    const Interval rest = enclosed_mean(tilted->rest, law, tolerance * (1 + base));
    const double log_weight = std::log(weight.hi);
    const double entropy = (Interval::point(base) + rest + outward(log_weight, log_weight)).hi;
    best = std::fmin(best, entropy);
    if (!(rest.width() + weight.width() / weight.hi > loss * entropy)) break;
    scale = weight.hi;
  }
  return std::max(best, 0.0);
}

Interval enclosed_mean(const Formula& function, const Gaussian& law, double slack) {
  const auto values = field_dynamics(function, law.dimension(), 0);
  const std::unique_ptr<FieldEncloser> encloser = field_encloser(*values, Communicator::self());
  if (!encloser) return {};
  const GaussianPath still{{law.mean()}, {law.covariance()}};
  const std::unique_ptr<EnclosedField> field = encloser->along(still, slack);
  const AffineFit& fit = field->fit();
  if (!std::isfinite(fit.error)) return {};
  return (Interval::point(fit.mean[0](0)) + Interval{-fit.error, fit.error}).or_anything();
}

double rough_mean(const Formula& function, const Gaussian& law) {
  return function(place_nodes(cubature_rule(law.dimension()).nodes, law.mean(), law.factor()))
      .mean();
}

}  // namespace gaussgap
