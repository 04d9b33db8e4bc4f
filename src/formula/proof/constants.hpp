#pragma once

#include <functional>
#include <optional>
#include <string>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// What is known of the field g (grad V, or minus the drift) on all of R^d and at all times.
/// Nothing here comes from sampling. None of it involves beta.
struct Constants {
  /// <g(x) - g(y), x - y> >= alpha |x - y|^2.
  std::optional<double> alpha;
  /// A convex phi with <g(x) - g(y), x - y> >= phi(|x - y|^2); empty if none is known.
  std::function<double(double)> profile;
  /// A convex chi with <g(x), x - center> >= chi(|x - center|^2); empty if none is known.
  std::function<double(double)> moment_profile;
  Vector center;
  /// hess V <= smoothness.
  std::optional<double> smoothness;
  /// least_hessian <= hess V <= greatest_hessian, as matrices. Both are empty unless both are
  /// known.
  Matrix least_hessian;
  Matrix greatest_hessian;
  /// Whether any of these rests on the user's word and not on a proof.
  bool declared = false;
  /// Why a constant is missing, as a clause for the user.
  std::string why_missing;

  /// Whether V is known to be convex, or the drift never to part two paths.
  bool is_convex() const { return alpha && *alpha >= 0; }
};

}  // namespace gaussgap
