#include "hermite/multi_indices.hpp"

#include <cmath>

namespace gaussgap::hermite {

// Each index is made once, by raising a parent along its last axis or a later one. Raising it along
// an earlier axis is raising the parent along that, and the result along the last.
MultiIndices::MultiIndices(Index dimension, int degree) : dimension_(dimension), counts_{1} {
  std::vector<std::int32_t> parents{0};
  std::vector<Index> last_axes{0};
  for (int level = 0; level < degree; ++level) {
    const Range indices{count(level - 1), count(level)};
    links_.resize(indices.end * dimension);
    for (Index index = indices.begin; index < indices.end; ++index) {
      const Index last = last_axes[index];
      for (Index axis = last; axis < dimension; ++axis) {
        const int power = index > 0 && axis == last ? links(parents[index])[last].power : 0;
        links_[index * dimension + axis] = {static_cast<std::int32_t>(parents.size()), power + 1};
        parents.push_back(static_cast<std::int32_t>(index));
        last_axes.push_back(axis);
      }
    }
    for (Index index = indices.begin; index < indices.end; ++index) {
      for (Index axis = 0; axis < last_axes[index]; ++axis) {
        const Link aside = links(parents[index])[axis];
        links_[index * dimension + axis] = {links(aside.raised)[last_axes[index]].raised,
                                            aside.power};
      }
    }
    counts_.push_back(std::ssize(parents));
  }
  for (int power = 0; power <= degree; ++power) roots_.push_back(std::sqrt(power));
}

void MultiIndices::gradient(const double* coefficients, int degree, Matrix& gradients) const {
  gradients.resize(dimension_, count(degree - 1));
  double* const entries = gradients.data();
  for (Index k = 0; k < gradients.size(); ++k) {
    entries[k] = weight(links_[k]) * coefficients[links_[k].raised];
  }
}

void MultiIndices::gradient_adjoint(const Matrix& field, VectorOut coefficients) const {
  coefficients.setZero();
  const double* const entries = field.data();
  for (Index k = 0; k < field.size(); ++k) {
    coefficients[links_[k].raised] += weight(links_[k]) * entries[k];
  }
}

}  // namespace gaussgap::hermite
