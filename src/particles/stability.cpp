#include "particles/stability.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "parallel/errors.hpp"
#include "particles/random_stream.hpp"

namespace gaussgap {
namespace {

/// The largest eigenvalue of the mean Hessian, by Lanczos's method. Differences over `reach`, the
/// length of a step's noise, see the curvature that the steps do, also at a kink.
double steepest_curvature(const Potential& potential, const Matrix& points, double reach) {
  const Index size = points.cols();
  const Index most_vectors = std::min<Index>(size, 20);
  Matrix basis(size, most_vectors);
  Matrix projected = Matrix::Zero(most_vectors, most_vectors);
  Matrix ahead(points.rows(), size);
  Matrix behind(points.rows(), size);
  Vector next(size);
  RandomStream(0, RandomStream::Use::start).normals(0, 0, next);
  for (Index k = 0; k < most_vectors; ++k) {
    basis.col(k) = next.normalized();
    potential.gradient(Matrix(points.rowwise() + reach * basis.col(k).transpose()), ahead);
    potential.gradient(Matrix(points.rowwise() - reach * basis.col(k).transpose()), behind);
    next = (ahead - behind).colwise().mean() / (2 * reach);
    const double length = next.norm();
    if (!std::isfinite(length)) return 0;  // the step itself will name such a point
    for (Index j = 0; j <= k; ++j) {
      projected(k, j) = basis.col(j).dot(next);
      next -= projected(k, j) * basis.col(j);
    }
    if (next.norm() <= 1e-6 * length) break;
  }
  return symmetric_eigenvalues(projected).maxCoeff();
}

/// By Gelfand's formula, squaring the matrix again and again.
double log_spectral_radius(Matrix matrix) {
  double logarithm = 0;
  for (int squarings = 0; squarings < 50; ++squarings) {
    const double norm = matrix.norm();
    if (norm == 0) return -INFINITY;
    logarithm += std::ldexp(std::log(norm), -squarings);
    matrix /= norm;
    matrix *= Matrix(matrix);
  }
  return logarithm;
}

/// The logarithm of the growth in one step that is Euler's own doing.
double spurious_growth(const Dynamics& dynamics, const Matrix& points, double time, double step) {
  const Index size = points.cols();
  Matrix jacobians(points.rows(), size * size);
  dynamics.jacobian(points, time, jacobians);
  Vector entries = step * jacobians.colwise().mean();
  const Matrix change = Eigen::Map<Matrix>(entries.data(), size, size);
  const Matrix identity = Matrix::Identity(size, size);
  constexpr double parts = 0x1p20;  // so many small steps stand for the exact flow
  const double exact = parts * log_spectral_radius(identity + change / parts);
  return log_spectral_radius(identity + change) - std::max(0.0, exact);
}

}  // namespace

void require_stable_step(const Dynamics& dynamics, const Matrix& points, double time, double step,
                         double end) {
  if (const Potential* potential = dynamics.potential()) {
    const double curvature =
        steepest_curvature(*potential, points, std::sqrt(2 * step / dynamics.beta()));
    if (step * curvature < 2 - 1e-9) return;
    throw ComputeError(
        "at t = {:g} the step {:g} is past the stable range: the curvature at the particles is "
        "{:.4g}, so the step must be below {:.3g}",
        time, step, curvature, 2 / curvature);
  }
  const double growth = spurious_growth(dynamics, points, time, step);
  if (growth * end / step > std::numbers::ln2) {
    throw ComputeError(
        "at t = {:g} the step {:g} is past the stable range: each step spreads the particles by a "
        "factor {:.4g} more than the drift does; use a smaller step",
        time, step, std::exp(growth));
  }
}

}  // namespace gaussgap
