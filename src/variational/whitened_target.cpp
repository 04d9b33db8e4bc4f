#include "variational/whitened_target.hpp"

#include <cmath>
#include <numbers>

#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/products.hpp"

namespace gaussgap {

Matrix stack_rows(const Matrix& own, const Communicator& ranks) {
  if (ranks.size() == 1) return own;
  const Matrix columns = own.transpose();
  const std::vector<double> all = ranks.concatenate(as_span(columns));
  return Eigen::Map<const Matrix>(all.data(), own.cols(), std::ssize(all) / own.cols()).transpose();
}

Vector energies_at(const Dynamics& dynamics, const Matrix& points, const Communicator& ranks) {
  const Range own = ranks.share(points.rows());
  Matrix values(own.size(), 1);
  ranks.agree([&] {
    for_blocks(own, cached_rows, [&](Index first, Index count) {
      dynamics.potential()->value(points.middleRows(first, count),
                                  values.col(0).segment(first - own.begin, count));
    });
  });
  for (double& value : as_span(values)) {
    value = std::isfinite(value) ? dynamics.beta() * value : INFINITY;
  }
  return stack_rows(values, ranks);
}

Matrix whitened_gradients(const Dynamics& dynamics, const FactoredGaussian& law,
                          const Matrix& nodes, const Communicator& ranks) {
  const Range own = ranks.share(nodes.rows());
  const Matrix to_whitened = dynamics.beta() * law.factor;
  Matrix slopes(own.size(), nodes.cols());
  ranks.agree([&] {
    for_blocks(own, cached_rows, [&](Index first, Index count) {
      Matrix gradients(count, nodes.cols());
      dynamics.potential()->gradient(
          place_nodes(nodes.middleRows(first, count), law.mean, law.factor), gradients);
      multiply_rows(gradients, to_whitened, slopes.middleRows(first - own.begin, count));
    });
  });
  return stack_rows(slopes, ranks);
}

Rays::Rays(const Dynamics& dynamics, const FactoredGaussian& law, const Communicator& ranks) {
  constexpr Index steps = 100;
  constexpr Index steps_at_once = 10;
  // A formula is cheap enough to be followed over any hill.
  const double highest = dynamics.potential()->formula() != nullptr ? INFINITY : 60;
  radii.resize(steps);
  for (Index k = 0; k < steps; ++k) radii[k] = nearest * std::pow(ratio, k + 1);
  const Range own = ranks.share(2 * law.mean.size());
  rises.setConstant(own.size(), steps, INFINITY);
  ranks.agree([&] {
    const double middle = value_at(*dynamics.potential(), law.mean);
    Vector values(steps_at_once);
    for (Index ray = own.begin; ray < own.end; ++ray) {
      const Matrix direction = (ray % 2 == 0 ? 1 : -1) * law.factor.col(ray / 2);
      for (Index first = 0; first < steps; first += steps_at_once) {
        dynamics.potential()->value(
            place_nodes(radii.segment(first, steps_at_once), law.mean, direction), values);
        values = dynamics.beta() * (values.array() - middle);
        rises.row(ray - own.begin).segment(first, steps_at_once) = values;
        if (std::isfinite(highest) && !(values[steps_at_once - 1] < highest)) break;
      }
    }
  });
  rises = stack_rows(rises, ranks);
}

double Rays::width(Index step) const {
  return radii[step] * std::log(ratio) / std::sqrt(2 * std::numbers::pi);
}

double Rays::mass(Index ray, Index step) const {
  const double rise = rises(ray, step);
  return std::isnan(rise) ? 0 : std::exp(std::min(-rise, 300.0)) * width(step);
}

}  // namespace gaussgap
