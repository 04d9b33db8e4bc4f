#include "target/cosh_growth.hpp"

namespace gaussgap {

// As y grows, tanh(theta y) / y falls, and it lies between theta / sqrt(1 + theta^2 y^2) and the
// lesser of theta and 1 / y.
double growth_on(const Shell& shell, double theta, double noise, double sideways) {
  const double push = sideways - shell.pull;
  const double outer = shell.distances.hi;
  const double pushed = push > 0 ? push * std::min(theta, 1 / shell.distances.lo)
                                 : push / std::sqrt(1 / (theta * theta) + outer * outer);
  return theta * (theta * noise + pushed + growth_rounding * (theta * noise + std::abs(pushed)));
}

double log_cosh_above(double x) {
  return (1 + growth_rounding) * (x < 1 ? std::log1p(2 * std::pow(std::sinh(x / 2), 2))
                                        : x + std::log1p(std::expm1(-2 * x) / 2));
}

}  // namespace gaussgap
