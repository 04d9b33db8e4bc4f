#include "variational/gaussian_schemes.hpp"

#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "variational/proximal_solver.hpp"

namespace gaussgap {
namespace {

constexpr ExpectationRequest scheme_request{.tolerance = 1e-8, .residual = false};

/// One Bures-JKO step, in the principal axes of the law N(m, C) that it starts from. The unknowns
/// are the shift u of the mean and the symmetric E of the optimal map S = I + E, in which
///   E V(m + u + S (X - m)) - log det S / beta + (|u|^2 + tr E C E) / (2 step)
/// is convex whenever step alpha > -1.
class BuresStep {
 public:
  BuresStep(const ExpectationSolver& solver, const Gaussian& from, double step, double beta)
      : solver_(solver),
        from_(from),
        axes_(from.principal().vectors),
        variances_(from.principal().values),
        size_(from.dimension()),
        step_(step),
        beta_(beta) {}

  Vector start() const { return Vector::Zero(size_ * (size_ + 1)); }

  Gaussian law_at(const Vector& point) const {
    const Matrix factor = axes_ * map_at(point) * variances_.cwiseSqrt().asDiagonal();
    return {from_.mean() + axes_ * point.head(size_), factor * factor.transpose()};
  }

  std::optional<ProximalModel> operator()(const Vector& point) const {
    const Matrix map = map_at(point);
    if (!cholesky(map)) return std::nullopt;
    Expectations field;
    try {
      field = solver_(law_at(point), 0, scheme_request);
    } catch (const ComputeError&) {
      if (point.isZero(0)) throw;
      return std::nullopt;
    }
    const Matrix hessian = axes_.transpose() * field.slope * axes_;
    const Matrix inverse_map = solve(map, Matrix::Identity(size_, size_));
    const Matrix pull = (hessian * map + matrix_part(point) / step_) * variances_.asDiagonal();
    ProximalModel model{joined(axes_.transpose() * field.mean + point.head(size_) / step_,
                               symmetric_part(pull - inverse_map / beta_))};
    if (!model.gradient.allFinite()) return std::nullopt;

    SymmetricEigen stiffness = symmetric_eigen(hessian);
    stiffness.values = safely_positive(stiffness.values.array() + 1 / step_, 0.05 / step_);
    const double reach = from_.mean().norm() + point.head(size_).norm() +
                         (map * variances_.cwiseSqrt().asDiagonal()).norm();
    model.noise = 2 * field.fit_error / std::sqrt(stiffness.values.minCoeff()) +
                  64 * std::numeric_limits<double>::epsilon() *
                      (reach * std::sqrt(stiffness.values.maxCoeff()) +
                       inverse_map.norm() * map.norm() / std::sqrt(beta_));
    model.precondition = preconditioner(stiffness, inverse_map);
    return model;
  }

 private:
  Matrix matrix_part(const Vector& point) const {
    return Eigen::Map<const Matrix>(point.data() + size_, size_, size_);
  }
  Matrix map_at(const Vector& point) const {
    return matrix_part(point) + Matrix::Identity(size_, size_);
  }
  static Vector joined(const Vector& shift, const Matrix& matrix) {
    Vector point(shift.size() + matrix.size());
    point.head(shift.size()) = shift;
    point.tail(matrix.size()) = Eigen::Map<const Vector>(matrix.data(), matrix.size());
    return point;
  }

  /// With E hess V held fixed, the Hessian in E is nearly diagonal in the basis that diagonalises
  /// both C and the stiffness E hess V + I / step.
  std::function<Vector(const Vector&)> preconditioner(const SymmetricEigen& stiffness,
                                                      const Matrix& inverse_map) const {
    const Matrix softness = stiffness.with_values(stiffness.values.cwiseInverse());
    const Matrix root = stiffness.with_values(stiffness.values.cwiseInverse().cwiseSqrt());
    const SymmetricEigen spread = symmetric_eigen(root * variances_.asDiagonal() * root);
    const Matrix basis = root * spread.vectors;
    const Vector barrier = (basis.transpose() * inverse_map * basis).diagonal();
    Matrix divisors = barrier * barrier.transpose() / beta_;
    divisors.colwise() += spread.values.cwiseAbs() / 2;
    divisors.rowwise() += spread.values.cwiseAbs().transpose() / 2;
    return [this, softness, basis, divisors](const Vector& gradient) {
      const Matrix modes =
          (basis.transpose() * matrix_part(gradient) * basis).cwiseQuotient(divisors);
      return joined(softness * gradient.head(size_),
                    symmetric_part(basis * modes * basis.transpose()));
    };
  }

  const ExpectationSolver& solver_;
  const Gaussian& from_;
  const Matrix& axes_;
  const Vector& variances_;
  Index size_;
  double step_;
  double beta_;
};

}  // namespace

Gaussian GaussianSchemes::bures_jko(const Gaussian& law) const {
  const BuresStep problem(solver_, law, step_, beta_);
  const ProximalOptions options{.tolerance = 1e-7, .scale = 1 / std::sqrt(beta_), .memory = 20};
  return problem.law_at(solve_proximal(std::cref(problem), problem.start(), options));
}

GaussianSchemes::ForwardBackward GaussianSchemes::forward_backward(const Gaussian& law) const {
  const Expectations field = solver_(law, 0, scheme_request);
  const double curvature = symmetric_eigenvalues(field.slope).maxCoeff();
  if (step_ * curvature >= 2 - 1e-9) {
    throw ComputeError(
        "the step {:g} is past the stable range: the mean curvature is {:.4g}, so the step must be "
        "below {:.3g}, and at most half that for the covariance to settle rightly",
        step_, curvature, 2 / curvature);
  }
  const Matrix factor = law.factor() - step_ * field.slope * law.factor();
  const SymmetricEigen moved = symmetric_eigen(factor * factor.transpose());
  const Eigen::ArrayXd variances = moved.values.array().max(0);
  const Vector widened = (variances.sqrt() + (variances + 4 * step_ / beta_).sqrt()).square() / 4;
  return {{law.mean() - step_ * field.mean, moved.with_values(widened)}, curvature};
}

}  // namespace gaussgap
