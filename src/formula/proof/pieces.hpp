#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "formula/proof/calculus.hpp"
#include "formula/proof/geometry.hpp"

namespace gaussgap::proof {

/// One summand g of a field, which involves only the coordinates `support`. Its bounds measure a
/// displacement D by |rows D|, where `rows` has norm 1.
struct Piece {
  std::vector<int> support;
  Matrix rows;
  /// Lower bounds on <g(x) - g(y), x - y>, by rising curvature; empty if none is known.
  std::vector<Level> levels = {};
  /// If not empty, D' floor D adds to every level.
  Matrix floor = {};
  double highest_curvature = infinity;
  /// Besides the first level, g holds the gradients of these weights times |rows (x - origin)|^2k,
  /// by k.
  std::map<int, double> powers = {};
  /// The y for which one-sided deficits hold. Without one they hold for every y.
  std::optional<Vector> origin = {};
  /// At most <g(x), x - origin>, and not positive.
  double least_pull = -infinity;
  /// Holds all the values of g.
  std::optional<Ball> range = {};
  /// Holds the values of g at a point, at all times. May be empty if there is a range.
  std::function<Ball(const Vector&)> at = {};
};

/// The field linear x + offset + the pieces.
struct Decomposition {
  explicit Decomposition(Index dimension)
      : linear(Matrix::Zero(dimension, dimension)), offset(Vector::Zero(dimension)) {}

  Matrix linear;
  Vector offset;
  std::vector<Piece> pieces;
};

/// The gradient of a ridge or radial function, whose profile has the derivative `slope`. The
/// profile itself, which a drift lacks, helps to show convexity.
Piece line_piece(const Shape& shape, NodeId slope, std::optional<NodeId> profile, Lines& lines);

/// A gradient about which no more is known than `bounds`.
Piece bounded_piece(const Bounds& bounds);

/// The gradient of `weight` times the log-sum-exp of affine forms with these slopes, one a row.
Piece softmax_piece(std::vector<int> support, const Matrix& slopes, double weight);

/// The gradient of -weight log sum exp(-q_k), for quadratics q_k with these Hessians. `gradients`
/// gives theirs at a point, one a row.
Piece blend_piece(std::vector<int> support, const std::vector<Matrix>& hessians,
                  std::function<Matrix(const Vector&)> gradients, double weight);

}  // namespace gaussgap::proof
