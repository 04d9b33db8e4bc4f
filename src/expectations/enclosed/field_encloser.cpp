#include "expectations/enclosed/field_encloser.hpp"

#include "expectations/enclosed/path_shape.hpp"
#include "expectations/estimated/expectations.hpp"

namespace gaussgap {

std::unique_ptr<FieldEncloser> field_encloser(const Dynamics& dynamics, const Communicator& ranks) {
  const Potential* potential = dynamics.drift_potential();
  if (potential != nullptr && potential->regression() != nullptr) {
    return regression_encloser(*potential->regression(), ranks);
  }
  std::optional<SplitField> split = split_field(dynamics);
  const bool steady_polynomial =
      dynamics.regularity().degree && (potential != nullptr || !dynamics.depends_on_time());
  if ((!split || split->wide) && steady_polynomial && dynamics.drift_formula() != nullptr) {
    return polynomial_encloser({std::shared_ptr<void>(), &dynamics});
  }
  if (!split) return nullptr;
  std::unique_ptr<FieldEncloser> wide;
  if (split->wide) wide = polynomial_encloser(std::make_shared<Langevin>(split->wide, 1));
  return term_encloser(std::move(*split), std::move(wide));
}

std::optional<Expectations> enclosed_expectations(const Dynamics& dynamics, const Gaussian& law,
                                                  const Expectations& estimate,
                                                  const Communicator& ranks) {
  const std::unique_ptr<FieldEncloser> encloser = field_encloser(dynamics, ranks);
  if (!encloser) return std::nullopt;
  // One Gaussian is cheap, so it gets more accuracy than a flow does.
  const double slack =
      1e-3 * std::sqrt(estimate.residual_squares.sum()) + 1e-10 * field_spread(estimate, law);
  const GaussianPath still{{law.mean()}, {law.covariance()}};
  const std::optional<Slab> slab = PathShape(still).slab(0, 0);
  const std::unique_ptr<EnclosedField> field = encloser->along(still, slack);
  const AffineFit& fit = field->fit();
  if (!slab || !std::isfinite(fit.error)) return std::nullopt;
  Expectations proved{fit.mean[0], fit.slope[0], field->residual_squares(*slab), fit.error};
  // The principal axes are those of a covariance that differs by the stretch.
  proved.residual_error = 4 * slab->stretch * std::sqrt(proved.residual_squares.sum());
  if (!std::isfinite(proved.residual_error)) return std::nullopt;
  return proved;
}

}  // namespace gaussgap
