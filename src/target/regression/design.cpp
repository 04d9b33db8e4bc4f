#include "target/regression/design.hpp"

#include <cmath>
#include <vector>

#include "base/errors.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/algebra/products.hpp"

namespace gaussgap {
namespace {

Vector solve_upper(const PointsIn& upper, const Vector& right) {
  return upper.topLeftCorner(right.size(), right.size())
      .triangularView<Eigen::Upper>()
      .solve(right);
}

/// Lawson and Hanson's active set for the shortest `offset` + sum of weights * generators, with
/// positive weights.
class ConeProjection {
 public:
  explicit ConeProjection(const Vector& offset)
      : offset_(offset),
        shortest_(offset),
        basis_(offset.size(), offset.size()),
        upper_(offset.size(), offset.size()) {}

  const Vector& shortest() const { return shortest_; }

  /// The generator must make an obtuse angle with shortest().
  void add(const Vector& generator) {
    generators_.push_back(generator);
    weights_.push_back(0);
    for (Index changed = count() - 1; changed >= 0;) changed = move_towards_optimum(changed);
  }

 private:
  Index count() const { return std::ssize(weights_); }

  /// Removes the parts of `vector` along the first basis vectors, twice for accuracy, and returns
  /// them.
  Vector project_out(Vector& vector, Index first_ones) const {
    Vector parts = Vector::Zero(first_ones);
    for (Index k = 0; k < 2 * first_ones; ++k) {
      const double part = basis_.col(k % first_ones).dot(vector);
      vector -= part * basis_.col(k % first_ones);
      parts[k % first_ones] += part;
    }
    return parts;
  }

  /// Returns the generator whose weight fell to zero on the way and which left, or -1.
  Index move_towards_optimum(Index first_changed) {
    for (Index j = first_changed; j < count(); ++j) {
      Vector rest = generators_[j];
      upper_.col(j).head(j) = project_out(rest, j);
      upper_(j, j) = rest.norm();
      basis_.col(j) = rest / upper_(j, j);
    }
    shortest_ = offset_;
    const Vector best = solve_upper(upper_, -project_out(shortest_, count()));
    double fraction = 1;
    Index leaving = -1;
    for (Index j = 0; j < count(); ++j) {
      if (best[j] >= 0 || weights_[j] >= fraction * (weights_[j] - best[j])) continue;
      fraction = weights_[j] / (weights_[j] - best[j]);
      leaving = j;
    }
    for (Index j = 0; j < count(); ++j) weights_[j] += fraction * (best[j] - weights_[j]);
    if (leaving >= 0) {
      weights_.erase(weights_.begin() + leaving);
      generators_.erase(generators_.begin() + leaving);
    }
    return leaving;
  }

  Vector offset_;
  Vector shortest_;
  std::vector<Vector> generators_;
  std::vector<double> weights_;
  Matrix basis_;  ///< with upper_, the QR factors of the generators
  Matrix upper_;
};

}  // namespace

Matrix triangular_root(const Matrix& design, const Vector& weights, const Vector& ridge) {
  Matrix root = ridge.cwiseSqrt().asDiagonal();
  Matrix rows;
  for_blocks({0, design.rows()}, cached_rows, [&](Index first, Index count) {
    rows.resize(count, design.cols());
    scale_rows(design.middleRows(first, count), Vector(weights.segment(first, count).cwiseSqrt()),
               rows);
    absorb_rows(rows, root);
  });
  return root;
}

FactoredGaussian ridge_fit(const Matrix& design, const Vector& responses, const Vector& precisions,
                           const Vector& prior_means, const Vector& prior_precisions) {
  FactoredGaussian law{{}, invert_upper(triangular_root(design, precisions, prior_precisions))};
  Vector pull = prior_precisions.cwiseProduct(prior_means);
  add_cross_products(design, Vector(precisions.cwiseProduct(responses)), pull);
  law.mean = law.factor * (law.factor.transpose() * pull);
  return law;
}

std::optional<Vector> collinear_direction(const Matrix& root) {
  constexpr double smallest_angle = 1e-11;
  for (Index j = 0; j < root.cols(); ++j) {
    if (root(j, j) > smallest_angle * root.col(j).norm()) continue;
    Vector direction = -Vector::Unit(root.cols(), j);
    direction.head(j) = solve_upper(root, root.col(j).head(j));
    return direction;
  }
  return std::nullopt;
}

// Let q_i be the rows of X inv(R), whose columns are orthonormal, and let -q_i count too where a
// response is positive. If a unit u has u . q_i <= 0 for all of them, then every sum of the
// q_i with weights of at least 1 has a length of at least sum |u . q_i| >= 1. Otherwise one such
// sum is 0 (Stiemke's lemma). The shortest sum decides, with room to spare for rounding.
std::optional<Vector> separating_direction(const Matrix& design, const Vector& responses,
                                           const Matrix& root) {
  const Matrix inverse = invert_upper(root);
  const auto whitened = [&](const Vector& row) {
    Vector result = Vector::Zero(row.size());
    add_cross_products(inverse, row, result);
    return result;
  };
  const Vector largest = design.cwiseAbs().colwise().maxCoeff();
  ConeProjection cone(whitened(design.colwise().sum()));
  Vector direction(design.cols());
  Vector rises(design.rows());
  for (Index iteration = 0; iteration < 100 + 50 * design.cols(); ++iteration) {
    const double length = cone.shortest().norm();
    if (length < 0.5) return std::nullopt;
    multiply_rows(inverse, Vector(cone.shortest() / -length), direction);
    for_blocks({0, design.rows()}, cached_rows, [&](Index first, Index count) {
      multiply_rows(design.middleRows(first, count), direction, rises.segment(first, count));
    });
    Index worst = 0;
    double steepest = 0;
    for (Index i = 0; i < rises.size(); ++i) {
      const bool pinned = responses[i] > 0;
      const double rise = pinned ? std::abs(rises[i]) : rises[i];
      if (rise > steepest) {
        steepest = rise;
        worst = i;
      }
    }
    if (steepest <= 1e-11 + 1e-14 * largest.dot(direction.cwiseAbs())) return direction;
    cone.add(whitened(std::copysign(1.0, rises[worst]) * design.row(worst)));
  }
  throw InputError("the data are too close to separated for a flat prior; give a finite prior_sd");
}

}  // namespace gaussgap
