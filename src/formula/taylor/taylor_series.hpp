#pragma once

#include <array>
#include <optional>

#include "formula/proof/enclosure.hpp"

namespace gaussgap {

inline constexpr int highest_model_order = 7;

/// f(centre + x) = sum of coefficients[n] x^n for n <= order, give or take rest |x|^(order + 1).
struct TaylorSeries {
  std::array<double, highest_model_order + 1> coefficients{};
  double rest = 0;
  /// The coefficients from the first on are rounded relative to this as well as to themselves.
  double scale = 0;
};

/// The series of a unary operation of a formula, valid throughout `range`, which holds the centre.
/// Nothing if it is not smooth there. log_add_exp stands for log(1 + exp(x)).
std::optional<TaylorSeries> taylor_series(formula::Op op, double number, double centre,
                                          Interval range, int order);

}  // namespace gaussgap
