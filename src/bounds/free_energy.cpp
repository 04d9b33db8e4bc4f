#include "bounds/free_energy.hpp"

#include <cmath>

#include "expectations/enclosed/field_encloser.hpp"
#include "formula/proof/weighted_pull.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "target/formula_drift.hpp"

namespace gaussgap {
namespace {

/// Covers the distance between two Gaussians and the trace of a precision, in double precision.
constexpr double energy_rounding = 1 + 1e-9;
/// The share of the free energy by which the mean of V may be overestimated.
constexpr double energy_loss = 0.02;

}  // namespace

FreeEnergyBound::FreeEnergyBound(const Dynamics& dynamics, const Gaussian& start)
    : dynamics_(&dynamics),
      start_(start),
      narrowness_(energy_rounding * std::sqrt(start.principal().values.cwiseInverse().sum())) {}

std::optional<FreeEnergyBound> FreeEnergyBound::of(const Dynamics& dynamics,
                                                   const Gaussian& start) {
  const Potential* potential = dynamics.potential();
  if (potential == nullptr || potential->formula() == nullptr) return std::nullopt;
  return FreeEnergyBound(dynamics, start);
}

double FreeEnergyBound::travel(double time, double drop) const {
  constexpr int iterations = 30;
  const auto dimension = static_cast<double>(start_.dimension());
  const double beta = dynamics_->beta();
  // With x for log(1 + x) the inequality is a quadratic. Each iterate is then a bound too.
  double distance = time * narrowness_ / beta + std::sqrt(time * drop);
  for (int k = 0; k < iterations; ++k) {
    const double entropy = dimension * std::log1p(narrowness_ * distance / dimension);
    distance = std::sqrt(time * (drop + entropy / beta));
  }
  return distance;
}

double FreeEnergyBound::enclosed_mean(double slack) const {
  const auto values = field_dynamics(*dynamics_->potential()->formula(), start_.dimension(), 0);
  const std::unique_ptr<FieldEncloser> encloser = field_encloser(*values, Communicator::self());
  if (!encloser) return INFINITY;
  const GaussianPath still{{start_.mean()}, {start_.covariance()}};
  const std::unique_ptr<EnclosedField> field = encloser->along(still, slack);
  return std::isfinite(field->fit().error) ? field->fit().mean[0](0) + field->fit().error
                                           : INFINITY;
}

double FreeEnergyBound::improve(double known, double time, const Gaussian& law) const {
  if (!(travel(time, 0) < known)) return known;
  const double apart = bures_distance(law.moments(), start_.moments());
  const auto bound = [&](double mean) {
    return energy_rounding * (apart + travel(time, std::max(mean - *least_value_, 0.0)));
  };
  if (!(apart + travel(time, 0) < known)) return known;
  if (!least_value_) {
    const Potential& potential = *dynamics_->potential();
    least_value_ = proof::prove_least_value(*potential.formula());
    const Matrix points =
        place_nodes(cubature_rule(start_.dimension()).nodes, start_.mean(), start_.factor());
    estimated_mean_ = (*potential.formula())(points).mean();
  }
  if (!(bound(*estimated_mean_) < known)) return known;
  if (!proved_mean_) {
    proved_mean_ =
        enclosed_mean(energy_loss * (*estimated_mean_ - *least_value_ + 1 / dynamics_->beta()));
  }
  return std::fmin(known, bound(*proved_mean_));
}

}  // namespace gaussgap
