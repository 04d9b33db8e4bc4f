#include "numerics/solve/cached_minimiser.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace gaussgap {

const Vector& CachedMinimiser::find(const Function& function, Index dimension) const {
  if (point_) return *point_;
  struct Vertex {
    Vector point;
    double value;
  };
  const auto vertex_at = [&](const Vector& point) {
    const double value = function(point);
    return Vertex{point, std::isnan(value) ? INFINITY : value};
  };
  std::vector<Vertex> simplex{vertex_at(Vector::Zero(dimension))};
  for (Index i = 0; i < dimension; ++i) simplex.push_back(vertex_at(Vector::Unit(dimension, i)));

  for (Index iteration = 0; iteration < 300 * dimension; ++iteration) {
    std::stable_sort(simplex.begin(), simplex.end(), [](const Vertex& first, const Vertex& second) {
      return first.value < second.value;
    });
    Vertex& worst = simplex.back();
    Vector centre = Vector::Zero(dimension);
    for (Index i = 0; i < dimension; ++i) centre += simplex[i].point / dimension;
    const auto along = [&](double reach) {
      return vertex_at(centre + reach * (centre - worst.point));
    };
    const Vertex reflected = along(1);
    if (reflected.value < simplex[0].value) {
      const Vertex expanded = along(2);
      worst = expanded.value < reflected.value ? expanded : reflected;
    } else if (reflected.value < simplex[dimension - 1].value) {
      worst = reflected;
    } else if (const Vertex contracted = along(-0.5); contracted.value < worst.value) {
      worst = contracted;
    } else {
      for (Index i = 1; i <= dimension; ++i) {
        simplex[i] = vertex_at(0.5 * (simplex[0].point + simplex[i].point));
      }
    }
  }
  return point_.emplace(simplex[0].point);
}

}  // namespace gaussgap
