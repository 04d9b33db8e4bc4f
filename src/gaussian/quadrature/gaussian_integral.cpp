#include "gaussian/quadrature/gaussian_integral.hpp"

#include <array>
#include <cmath>

#include "base/errors.hpp"
#include "gaussian/quadrature/panel_integral.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap {
namespace {

struct RuleSum {
  Vector value;
  Vector magnitude;  ///< E|f|
};

/// Adds the weighted sum of the values to `sum`, and that of their magnitudes to `magnitude`.
GAUSSGAP_VECTORISED void add_weighted(const double* values, const double* weights, Index count,
                                      double& sum, double& magnitude) {
  constexpr Index lanes = 8;
  std::array<double, lanes> sums{}, magnitudes{};
  const Index whole = count - count % lanes;
  for (Index first = 0; first < whole; first += lanes) {
#pragma omp simd
    for (Index i = 0; i < lanes; ++i) {
      const double term = values[first + i] * weights[first + i];
      sums[i] += term;
      magnitudes[i] += std::abs(term);
    }
  }
  for (Index i = 0; i < lanes; ++i) {
    const double rest = whole + i < count ? values[whole + i] * weights[whole + i] : 0;
    sum += sums[i] + rest;
    magnitude += magnitudes[i] + std::abs(rest);
  }
}

RuleSum sum_by_rule(const QuadratureRule& rule, Index components, const Integrand& integrand) {
  constexpr Index batch = 256;
  RuleSum sum{Vector::Zero(components), Vector::Zero(components)};
  Matrix values;
  for (Index first = 0; first < rule.weights.size(); first += batch) {
    const Index count = std::min(batch, rule.weights.size() - first);
    values.resize(count, components);
    integrand(rule.nodes.middleRows(first, count), values);
    for (Index c = 0; c < components; ++c) {
      add_weighted(&values(0, c), &rule.weights[first], count, sum.value[c], sum.magnitude[c]);
    }
  }
  return sum;
}

/// Even orders, so that no node lies at the mean, where a cone's gradient is undefined. Lower
/// ones could agree merely because neither reaches into the tails.
std::span<const int> gauss_hermite_ladder(Index dimension) {
  static constexpr std::array two{20, 32, 64, 128, 256};
  static constexpr std::array three{14, 20, 32, 64, 128, 256};
  static constexpr std::array four{10, 14, 20, 32, 48};
  if (dimension == 2) return two;
  return dimension == 3 ? std::span<const int>(three) : four;
}

/// The focus, unless it is so far out that lines through it would mostly miss the law.
std::optional<Vector> near_focus(const IntegralOptions& options, Index dimension) {
  if (!options.focus || dimension == 1) return std::nullopt;
  Vector focus = options.focus();
  if (!(focus.norm() < 5.5)) return std::nullopt;
  return focus;
}

/// Compares each rule with the one before. Where panels can take over, stops as soon as the errors
/// fall too slowly for the last rule to pass.
Integral climb_gauss_hermite(Index dimension, Index components, const Integrand& integrand,
                             const IntegralOptions& options) {
  const std::span<const int> orders = gauss_hermite_ladder(dimension);
  const auto rule = options.kinks ? turned_gauss_hermite : trimmed_gauss_hermite;
  Integral result{{}, {}, false};
  double previous_excess = INFINITY;
  for (std::size_t rung = 0; rung < orders.size(); ++rung) {
    RuleSum sum = sum_by_rule(rule(orders[rung], dimension), components, integrand);
    if (rung > 0) result.error = (sum.value - result.value).cwiseAbs();
    result.value = std::move(sum.value);
    if (rung == 0) continue;
    const Vector allowed = options.absolute + options.relative * sum.magnitude;
    const double excess = (result.error.array() / (allowed.array() + 1e-300)).maxCoeff();
    // The difference is the coarser rule's error. Each rung gains at least what the one before did,
    // and an analytic integrand gains ever more.
    const double gain = excess / previous_excess;
    const double discount = rung == 1 ? 1 : std::clamp(3 * gain, 0.01, 1.0);
    // Coarse rules may all miss a small region that a kink encloses.
    result.converged = excess * discount <= 1 && (!options.kinks || rung + 1 == orders.size());
    if (result.converged) result.error *= discount;
    const auto rungs_left = static_cast<double>(orders.size() - 1 - rung);
    const auto hopeless = [&](double patience) {
      return rung > 2 && excess * discount * std::pow(gain, patience * rungs_left) > 1;
    };
    if (result.converged) break;
    // In three dimensions panels are cheap only around a focus.
    if (dimension == 2 ? hopeless(2.5)
                       : dimension == 3 && hopeless(1.5) && near_focus(options, dimension))
      break;
    previous_excess = excess;
  }
  return result;
}

}  // namespace

Integral standard_normal_integral(Index dimension, Index components, const Integrand& integrand,
                                  const IntegralOptions& options) {
  if (dimension < 1 || dimension > most_integral_dimensions) {
    throw ComputeError("adaptive quadrature takes 1 to {} dimensions, not {}",
                       most_integral_dimensions, dimension);
  }
  if (options.absolute.size() == 0) {
    IntegralOptions filled = options;
    filled.absolute = Vector::Zero(components);
    return standard_normal_integral(dimension, components, integrand, filled);
  }
  if (dimension == 1 || (dimension == 2 && options.kinks)) {
    return panel_integral(dimension, components, integrand, options,
                          near_focus(options, dimension));
  }
  Integral by_rules = climb_gauss_hermite(dimension, components, integrand, options);
  if (by_rules.converged || dimension == 4) return by_rules;
  const std::optional<Vector> focus = near_focus(options, dimension);
  // A jump across a surface needs too many lines.
  if (options.kinks && !focus) return by_rules;
  const Integral by_panels = panel_integral(dimension, components, integrand, options, focus);
  return by_panels.converged || by_panels.error.norm() < by_rules.error.norm() ? by_panels
                                                                               : by_rules;
}

}  // namespace gaussgap
