#pragma once

#include <vector>

#include "enclosure/enclosed_field.hpp"

// Polynomials in s whose coefficients are numbers, vectors or matrices, lowest power first.
namespace gaussgap {

template <class Coefficient>
Coefficient value_at(const std::vector<Coefficient>& polynomial, double s) {
  Coefficient value = polynomial.back();
  for (auto k = polynomial.size() - 1; k-- > 0;) value = s * value + polynomial[k];
  return value;
}

/// The same polynomial on [from, to], with that interval mapped to [-1, 1].
template <class Coefficient>
std::vector<Coefficient> restricted(std::vector<Coefficient> polynomial, double from, double to) {
  const double middle = (from + to) / 2;
  double scale = 1;
  for (std::size_t k = 0; k < polynomial.size(); ++k) {
    for (auto j = polynomial.size() - 1; j > k; --j) polynomial[j - 1] += middle * polynomial[j];
    polynomial[k] *= scale;
    scale *= (to - from) / 2;
  }
  return polynomial;
}

/// Part of a path, to rounding.
GaussianPath restricted(const GaussianPath& path, double from, double to);

}  // namespace gaussgap
