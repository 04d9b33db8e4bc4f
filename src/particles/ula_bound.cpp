#include "particles/ula_bound.hpp"

#include <algorithm>
#include <cmath>

namespace gaussgap {
namespace {

/// Of the factor (1 - alpha h) / (1 + alpha h) by which a step shrinks W2 squared.
double log_contraction(double alpha, double step) {
  return std::log1p(-std::min(1.0, alpha * step)) - std::log1p(alpha * step);
}

}  // namespace

double UlaBound::after(double steps, double step) const {
  if (step * smoothness > 1 + 1e-14) return INFINITY;
  if (steps == 0) return start_distance;
  return std::sqrt(std::exp(steps * log_contraction(alpha, step)) * start_distance *
                       start_distance +
                   smoothness * static_cast<double>(dimension) * step / (alpha * beta));
}

// Each of the bound's two terms gets half of the accuracy's square.
double UlaBound::step_for(double accuracy) const {
  return std::min(1.0, accuracy * accuracy * alpha * beta / (2 * static_cast<double>(dimension))) /
         smoothness;
}

double UlaBound::steps_for(double accuracy, double step) const {
  if (start_distance <= accuracy) return 0;
  const double shrinking = std::log(2.0) + 2 * std::log(start_distance / accuracy);
  return std::max(1.0, std::ceil(-shrinking / log_contraction(alpha, step)));
}

}  // namespace gaussgap
