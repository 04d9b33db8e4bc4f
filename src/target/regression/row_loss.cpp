#include "target/regression/row_loss.hpp"

#include <algorithm>

namespace gaussgap {

void RegressionRows::reflect_likely_ones() {
  const Vector signs = responses.unaryExpr([](double y) { return y > 0.5 ? -1.0 : 1.0; });
  design = signs.asDiagonal() * design;
  offsets = offsets.cwiseProduct(signs);
  if (failures.size() == 0) failures = 1 - responses.array();
  responses = (signs.array() < 0).select(failures, responses);
  failures = {};
}

Vector RowLoss::slopes(Vector predictors) const {
  const Vector zeros = Vector::Zero(most_rows_at_once);
  for (std::span<double> left = as_span(predictors); !left.empty();) {
    const std::size_t count = std::min(left.size(), most_rows_at_once);
    loss_and_slopes(left.first(count), zeros.data(), nullptr, false);
    left = left.subspan(count);
  }
  return predictors;
}

Vector RowLoss::least_curvatures(const Vector& centres, const Vector& spreads,
                                 double radius) const {
  // l'' either rises, or is even and rises up to 0.
  Vector least = (family().rising ? centres : Vector(-centres.cwiseAbs())) - radius * spreads;
  curvatures(as_span(least));
  return least;
}

Vector RowLoss::greatest_curvatures(const Vector& centres, const Vector& spreads,
                                    double radius) const {
  Vector greatest = centres + radius * spreads;
  if (!family().rising) greatest = (radius * spreads - centres.cwiseAbs()).cwiseMin(0);
  curvatures(as_span(greatest));
  return greatest;
}

}  // namespace gaussgap
