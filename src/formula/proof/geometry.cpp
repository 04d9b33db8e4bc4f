#include "formula/proof/geometry.hpp"

#include <numeric>

namespace gaussgap::proof {

Interval spectrum(const Matrix& symmetric) {
  if (!symmetric.allFinite()) return {};
  Interval discs{infinity, -infinity};
  bool diagonal = true;
  for (Index j = 0; j < symmetric.cols(); ++j) {
    double radius = 0;
    for (Index i = 0; i < symmetric.rows(); ++i) radius += i == j ? 0 : std::abs(symmetric(i, j));
    diagonal = diagonal && radius == 0;
    discs = {std::min(discs.lo, symmetric(j, j) - radius),
             std::max(discs.hi, symmetric(j, j) + radius)};
  }
  if (diagonal) return discs;
  const Vector values = symmetric_eigenvalues(symmetric);
  const double rounding = 4 * epsilon * static_cast<double>(values.size()) * discs.magnitude();
  return meet(discs, {values(0) - rounding, values(values.size() - 1) + rounding});
}

bool alike(const Matrix& first, const Matrix& second) {
  return first.rows() == second.rows() && first.cols() == second.cols() &&
         ((first - second).array().abs() <= 32 * epsilon * first.array().abs()).all();
}

Matrix span_of_rows(const Matrix& rows) {
  Matrix basis(rows.cols(), 0);
  for (Index i = 0; i < rows.rows() && basis.cols() < rows.cols(); ++i) {
    Vector fresh = rows.row(i).transpose();
    fresh -= basis * (basis.transpose() * fresh);
    if (fresh.norm() <= 32 * epsilon * rows.row(i).norm()) continue;
    fresh -= basis * (basis.transpose() * fresh);
    basis.conservativeResize(Eigen::NoChange, basis.cols() + 1);
    basis.rightCols(1) = fresh.normalized();
  }
  return basis.transpose();
}

// The centre is a weighted mean of the points. Each step moves weight from the nearest point that
// has some to the farthest, by the amount that is best for the dual problem.
Ball enclosing_ball(const Matrix& points) {
  Vector weights = Vector::Unit(points.rows(), 0);
  Vector center = points.row(0).transpose();
  for (int step = 0;; ++step) {
    const Vector squares = (points.rowwise() - center.transpose()).rowwise().squaredNorm();
    Index far = 0;
    const double largest = squares.maxCoeff(&far);
    Index near = far;
    for (Index k = 0; k < points.rows(); ++k) {
      if (weights(k) > 0 && squares(k) < squares(near)) near = k;
    }
    const double gap = largest - squares(near);
    if (!(gap > 1e-12 * largest) || step == 200) return {center, std::sqrt(largest)};
    const Vector towards = (points.row(far) - points.row(near)).transpose();
    const double moved = std::min(weights(near), gap / (2 * towards.squaredNorm()));
    weights(near) -= moved;
    weights(far) += moved;
    center += moved * towards;
  }
}

std::vector<int> first_indices(Index count) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace gaussgap::proof
