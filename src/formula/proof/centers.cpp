#include "formula/proof/centers.hpp"

#include "numerics/solve/line_search.hpp"

namespace gaussgap::proof {
namespace {

Vector field_at(const Decomposition& field, const Vector& x) {
  Vector total = field.linear * x + field.offset;
  for (const Piece& piece : field.pieces) {
    total(piece.support) += piece.at ? piece.at(x(piece.support)).center : piece.range->center;
  }
  return total;
}

/// Where the linear part balances the middle of every bounded piece.
Vector balance_point(const Decomposition& field) {
  Vector pull = -field.offset;
  for (const Piece& piece : field.pieces) {
    if (piece.range) pull(piece.support) -= piece.range->center;
  }
  Matrix linear = field.linear;
  for (Index i = 0; i < linear.rows(); ++i) {
    if (linear.col(i).isZero(0) || linear.row(i).isZero(0)) linear(i, i) = 1;
  }
  const Vector point = linear.isDiagonal(0) ? Vector(pull.cwiseQuotient(linear.diagonal()))
                                            : Vector(solve(linear, pull));
  return point.allFinite() ? point : Vector::Zero(pull.size());
}

/// Projects onto each piece's origin in turn, those with powers last.
Vector towards_origins(const Decomposition& field, Vector point) {
  for (int sweep = 0; sweep < 6; ++sweep) {
    for (const Piece& piece : field.pieces) {
      if (!piece.origin || piece.powers.empty() != (sweep % 2 == 0)) continue;
      Vector local = *piece.origin;
      if (piece.rows.rows() < piece.rows.cols()) {
        const Vector now = point(piece.support);
        local = now + piece.rows.transpose() *
                          solve(piece.rows * piece.rows.transpose(), piece.rows * (local - now));
      }
      for (Index i = 0; i < local.size(); ++i) point(piece.support[i]) = local(i);
    }
  }
  return point;
}

/// A point where the field is small, by conjugate gradients.
Vector rest_point(const Decomposition& field, Vector x) {
  Vector best = x;
  Vector gradient = field_at(field, x);
  Vector direction = -gradient;
  const double first = gradient.norm();
  double least_norm = first;
  double step = 1;
  for (int iteration = 0; iteration < 40 && least_norm > 1e-10 * first; ++iteration) {
    if (!(gradient.dot(direction) < 0)) direction = -gradient;
    step =
        flattening_step([&](double t) { return field_at(field, x + t * direction).dot(direction); },
                        gradient.dot(direction), step, 1e-3);
    if (step == 0 || step == infinity) break;
    x += step * direction;
    const Vector next = field_at(field, x);
    direction =
        std::max(next.dot(next - gradient) / gradient.squaredNorm(), 0.0) * direction - next;
    gradient = next;
    if (!gradient.allFinite()) break;
    if (gradient.norm() < least_norm) {
      least_norm = gradient.norm();
      best = x;
    }
  }
  return best;
}

}  // namespace

std::vector<Vector> likely_centers(const Decomposition& field) {
  const Vector balanced = balance_point(field);
  if (field.pieces.empty()) return {balanced};
  const Vector symmetric = towards_origins(field, balanced);
  std::vector<Vector> centers{symmetric};
  for (const Vector& other : {balanced, rest_point(field, symmetric)}) {
    if (other != symmetric) centers.push_back(other);
  }
  return centers;
}

bool is_at_origin(const Piece& piece, const Vector& center) {
  if (!piece.origin) return true;
  const Vector local = center(piece.support);
  return (piece.rows * (local - *piece.origin)).norm() <=
         16 * epsilon * (piece.rows.cwiseAbs() * local.cwiseAbs()).norm() + 1e-30;
}

}  // namespace gaussgap::proof
