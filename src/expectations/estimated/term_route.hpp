#pragma once

#include <memory>
#include <optional>

#include "expectations/estimated/vector_field.hpp"

namespace gaussgap {

/// A way to fit the gradient of a potential of one special form, in any dimension, by integrals in
/// one variable.
class TermRoute {
 public:
  virtual ~TermRoute() = default;
  /// As fit_field, without Hermite coefficients. Nothing if it does not suit this law.
  virtual std::optional<FieldFit> fit(const Vector& mean, const Matrix& factor,
                                      const FitRequest& request) const = 0;
};

// Each is null unless the potential has its form.

/// Any function of a norm |R (x - c)|.
std::unique_ptr<const TermRoute> radial_route(const Formula& potential);
/// A multiple of the largest or least among independent affine forms, their absolute values and a
/// constant.
std::unique_ptr<const TermRoute> maximum_route(const Formula& potential);

inline std::unique_ptr<const TermRoute> find_term_route(const Formula& potential) {
  auto route = maximum_route(potential);
  return route ? std::move(route) : radial_route(potential);
}

}  // namespace gaussgap
