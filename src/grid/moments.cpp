#include <array>

#include "grid/field.hpp"
#include "grid/rows.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap {
namespace {

/// The sums of mass times 1, x and x^2 along a row.
inline std::array<double, 3> row_powers(const double* mass, const double* position, Index count) {
  double zeroth = 0;
  double first = 0;
  double second = 0;
#pragma omp simd reduction(+ : zeroth, first, second)
  for (Index i = 0; i < count; ++i) {
    const double weighted = mass[i] * position[i];
    zeroth += mass[i];
    first += weighted;
    second += weighted * position[i];
  }
  return {zeroth, first, second};
}

/// The sum of mass times y y', where y is the centre less `origin`, followed by a 1.
[[gnu::flatten]] GAUSSGAP_VECTORISED Matrix products_about(const Field& mass,
                                                           const Vector& origin) {
  const Box box = mass.box();
  const std::vector<Axis>& axes = mass.grid().axes;
  const Index last = box.last_axis();
  const Index one = box.dimension;
  std::vector<double> position(box.row_length());
  for (Index i = 0; i < box.row_length(); ++i) {
    position[i] = axes[last].centre(box.start[last] + i) - origin[last];
  }
  Matrix sums = Matrix::Zero(one + 1, one + 1);
  std::array<double, max_grid_dimension + 1> factor{};
  factor[last] = factor[one] = 1;
  for_each_row(box, [&](const Cell& first) {
    const auto powers =
        row_powers(mass.values().data() + box.offset(first), position.data(), box.row_length());
    if (powers[0] == 0) return;
    for (Index k = 0; k < last; ++k) factor[k] = axes[k].centre(first[k]) - origin[k];
    for (Index j = 0; j <= one; ++j) {
      for (Index k = 0; k <= one; ++k) {
        sums(j, k) += factor[j] * factor[k] * powers[(j == last ? 1 : 0) + (k == last ? 1 : 0)];
      }
    }
  });
  mass.ranks().sum_in_place(as_span(sums));
  return sums / sums(one, one);
}

}  // namespace

Moments moments(const Field& mass) {
  const Index dimension = mass.grid().dimension();
  // The second pass is about the mean, so that a narrow law far from the origin keeps its digits.
  Vector mean = products_about(mass, Vector::Zero(dimension)).col(dimension).head(dimension);
  const Matrix sums = products_about(mass, mean);
  mean += sums.col(dimension).head(dimension);
  return {mean, sums.topLeftCorner(dimension, dimension)};
}

std::vector<std::vector<double>> marginals(const Field& mass) {
  const Box box = mass.box();
  const Index last = box.last_axis();
  std::vector<std::vector<double>> layers;
  for (const Axis& axis : mass.grid().axes) layers.emplace_back(axis.cells);
  for_each_row(box, [&](const Cell& first) {
    const auto row = mass.values().subspan(box.offset(first), box.row_length());
    const double sum = accurate_sum(row);
    for (Index k = 0; k < last; ++k) layers[k][first[k]] += sum;
    for (Index i = 0; i < box.row_length(); ++i) layers[last][first[last] + i] += row[i];
  });
  for (std::vector<double>& layer : layers) mass.ranks().sum_in_place(layer);
  return layers;
}

}  // namespace gaussgap
