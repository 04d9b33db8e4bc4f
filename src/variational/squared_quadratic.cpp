#include "variational/squared_quadratic.hpp"

#include <cmath>

namespace gaussgap {
namespace {

/// The gradient in z of a potential of m + L z.
class WhitenedGradient {
 public:
  WhitenedGradient(const VectorField& field, const Vector& mean, const Matrix& factor)
      : field_(field), mean_(mean), factor_(factor) {}

  Vector at(const Vector& z) const {
    Matrix value(1, z.size());
    field_.at_nodes(Matrix::Zero(1, z.size()), mean_ + factor_ * z, factor_, value);
    return factor_.transpose() * Vector(value.transpose());
  }

  /// Central differences of unit width: the Hessian at z, plus a matrix that is the same for all z.
  Matrix differences(const Vector& z) const {
    const Index size = z.size();
    const Vector centre = mean_ + factor_ * z;
    Matrix points(2 * size, size);
    points << factor_.transpose(), -factor_.transpose();
    points.rowwise() += centre.transpose();
    Matrix values(2 * size, size);
    field_.evaluate(points, values);
    const Matrix slopes = 0.5 * (values.topRows(size) - values.bottomRows(size)).transpose();
    return factor_.transpose() * slopes;
  }

 private:
  const VectorField& field_;
  const Vector& mean_;
  const Matrix& factor_;
};

/// The gradient offset + hessian z + (p.z) A z + (z'Az) (p + A z) / 2, whose last two terms are
/// those beyond the linear one of Q^2 / 2 with Q = p.z + z'Az / 2.
struct SquaredQuadratic {
  Vector offset;
  Matrix hessian;
  Vector p;
  Matrix a;

  Vector at(const Vector& z) const {
    const Vector bent = a * z;
    return offset + hessian * z + p.dot(z) * bent + 0.5 * z.dot(bent) * (p + bent);
  }
};

/// A point in no special position.
Vector generic_point(Index size, int seed, double scale) {
  Vector point(size);
  for (Index i = 0; i < size; ++i) point[i] = scale * std::sin(seed * (i + 1.0) * (i + 2.5));
  return point;
}

/// Reads the coefficients off the even and odd parts of the Hessian along one direction.
SquaredQuadratic read_squared_quadratic(const WhitenedGradient& gradient, Index size) {
  const Vector v = generic_point(size, 1, 8);
  const Matrix centre = gradient.differences(Vector::Zero(size));
  const Matrix ahead = gradient.differences(v);
  const Matrix behind = gradient.differences(-v);
  const Matrix even = 0.5 * (ahead + behind) - centre;  // (v'Av) A / 2 + Av v'A
  const Vector even_v = even * v;
  const Vector odd_v = 0.5 * (ahead * v - behind * v);  // 2 (p.v) Av + (v'Av) p
  const double form = std::sqrt(v.dot(even_v) / 1.5);
  const Vector bent = even_v / (1.5 * form);

  SquaredQuadratic model{gradient.at(Vector::Zero(size)), centre,
                         (odd_v - 2 * v.dot(odd_v) / (3 * form) * bent) / form,
                         symmetric_part(2 / form * (even - bent * bent.transpose()))};
  for (Index j = 0; j < size; ++j) model.hessian.col(j) -= 0.5 * model.a(j, j) * model.a.col(j);
  return model;
}

}  // namespace

std::optional<FieldFit> fit_squared_quadratic(const VectorField& field, const Vector& mean,
                                              const Matrix& factor, bool residual) {
  const Index size = mean.size();
  const WhitenedGradient gradient(field, mean, factor);
  const SquaredQuadratic model = read_squared_quadratic(gradient, size);
  for (int seed = 2; seed <= 4; ++seed) {
    // Two different polynomials agree at almost no point.
    const Vector z = generic_point(size, seed, 2);
    const Vector value = gradient.at(z);
    if (!((value - model.at(z)).norm() <= 1e-10 * value.norm())) return std::nullopt;
  }

  // Isserlis's theorem, and then back from the gradient in z to that in x.
  const Matrix to_x = unwhitened(Matrix::Identity(size, size), factor).transpose();
  const Matrix& a = model.a;
  const Vector& p = model.p;
  const Matrix square = a * a;
  const Vector bent = a * p;
  FieldFit fit;
  fit.mean = to_x * Vector(model.offset + bent + 0.5 * a.trace() * p);
  fit.slope = to_x * Matrix(model.hessian + 0.5 * a.trace() * a + square);
  if (!residual) return fit;

  const double half_norm = 0.5 * a.squaredNorm();
  const Vector partner = 2 * square * p + half_norm * p;
  Matrix products = square * square;
  products += (p.squaredNorm() + half_norm) * square;
  products += symmetric_part(bent * bent.transpose() + partner * p.transpose());
  fit.residual = to_x * products * to_x.transpose();
  fit.residual_error.setZero(size, size);
  return fit;
}

}  // namespace gaussgap
