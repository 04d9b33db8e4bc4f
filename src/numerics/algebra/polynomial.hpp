#pragma once

#include <vector>

// Polynomials in one variable, lowest power first. Coefficients are numbers, vectors or matrices.
namespace gaussgap {

template <class Coefficient>
Coefficient value_at(const std::vector<Coefficient>& polynomial, double s) {
  Coefficient value = polynomial.back();
  for (auto k = polynomial.size() - 1; k-- > 0;) value = s * value + polynomial[k];
  return value;
}

/// p(shift + scale s), as a polynomial in s.
template <class Coefficient>
std::vector<Coefficient> shifted(std::vector<Coefficient> polynomial, double shift,
                                 double scale = 1) {
  double power = 1;
  for (std::size_t k = 0; k < polynomial.size(); ++k) {
    for (auto j = polynomial.size() - 1; j > k; --j) polynomial[j - 1] += shift * polynomial[j];
    polynomial[k] *= power;
    power *= scale;
  }
  return polynomial;
}

/// The same polynomial on [from, to], with that interval mapped to [-1, 1].
template <class Coefficient>
std::vector<Coefficient> restricted(std::vector<Coefficient> polynomial, double from, double to) {
  return shifted(std::move(polynomial), (from + to) / 2, (to - from) / 2);
}

template <class Coefficient>
std::vector<Coefficient> derivative_of(std::vector<Coefficient> polynomial) {
  if (polynomial.size() == 1) return {0 * polynomial.front()};
  for (std::size_t k = 1; k < polynomial.size(); ++k) {
    polynomial[k - 1] = static_cast<double>(k) * polynomial[k];
  }
  polynomial.pop_back();
  return polynomial;
}

template <class Coefficient>
std::vector<Coefficient> product_of(const std::vector<Coefficient>& first,
                                    const std::vector<Coefficient>& second) {
  std::vector<Coefficient> product;
  product.reserve(first.size() + second.size() - 1);
  for (std::size_t i = 0; i < first.size(); ++i) {
    for (std::size_t j = 0; j < second.size(); ++j) {
      Coefficient term = first[i] * second[j];
      if (i + j < product.size()) {
        product[i + j] += term;
      } else {
        product.push_back(std::move(term));
      }
    }
  }
  return product;
}

}  // namespace gaussgap
