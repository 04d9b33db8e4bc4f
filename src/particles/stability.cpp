#include "particles/stability.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/errors.hpp"
#include "particles/random_stream.hpp"

namespace gaussgap {
namespace {

/// The logarithm of the growth in one step that is Euler's own doing.
double spurious_growth(const Dynamics& dynamics, const Matrix& points, double time, double step) {
  const Index size = points.cols();
  Matrix jacobians(points.rows(), size * size);
  dynamics.jacobian(points, time, jacobians);
  Vector entries = step * jacobians.colwise().mean();
  if (!entries.allFinite()) return 0;  // the step itself will name such a point
  const Eigen::ArrayXcd changes = eigenvalues(Eigen::Map<Matrix>(entries.data(), size, size));
  return std::log((1 + changes).abs().maxCoeff()) - std::max(0.0, changes.real().maxCoeff());
}

}  // namespace

MeanJacobian mean_jacobian(const Dynamics& dynamics, const Matrix& points, double time,
                           double reach) {
  const Index size = points.cols();
  const Index most_vectors = std::min<Index>(size, 20);
  Matrix basis(size, most_vectors);
  Matrix projected = Matrix::Zero(most_vectors, most_vectors);
  Matrix ahead(points.rows(), size);
  Matrix behind(points.rows(), size);
  Vector next(size);
  RandomStream(0, RandomStream::Use::start).normals(0, 0, next);
  for (Index k = 0; k < most_vectors; ++k) {
    if (k > 0) projected(k, k - 1) = next.norm();
    basis.col(k) = next.normalized();
    dynamics.drift(Matrix(points.rowwise() + reach * basis.col(k).transpose()), time, ahead);
    dynamics.drift(Matrix(points.rowwise() - reach * basis.col(k).transpose()), time, behind);
    next = (ahead - behind).colwise().mean() / (2 * reach);
    const double length = next.norm();
    if (!std::isfinite(length)) return {};
    for (Index j = 0; j <= k; ++j) {
      projected(j, k) = basis.col(j).dot(next);
      next -= projected(j, k) * basis.col(j);
    }
    if (next.norm() <= 1e-6 * length) return {projected.topLeftCorner(k + 1, k + 1), true};
  }
  return {projected, most_vectors == size};
}

void require_stable_step(const Dynamics& dynamics, const Matrix& points, double time, double step,
                         double end) {
  if (dynamics.potential() != nullptr) {
    // Differences over the length of a step's noise see the curvature that the steps do.
    const Matrix slope =
        mean_jacobian(dynamics, points, time, std::sqrt(2 * step / dynamics.beta())).projected;
    if (slope.size() == 0) return;  // the step itself will name the point
    const double curvature = -symmetric_eigenvalues(slope.transpose())[0];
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
