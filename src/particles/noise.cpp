#include "particles/noise.hpp"

#include <cmath>

#include "gaussian/products.hpp"

namespace gaussgap {

Noise::Noise(const Dynamics& dynamics) : dynamics_(&dynamics) {
  const std::optional<Matrix> diffusion = dynamics.constant_diffusion();
  if (!diffusion) return;
  if (*diffusion == Matrix(diffusion->diagonal().asDiagonal())) {
    diagonal_ = (2 * diffusion->diagonal()).cwiseSqrt();
  } else {
    full_ = symmetric_root(2 * *diffusion);
  }
}

void Noise::scale(const PointsIn& points, double time, double step, Matrix& normals) const {
  if (diagonal_.size() > 0) {
    for (Index j = 0; j < normals.cols(); ++j) normals.col(j) *= std::sqrt(step) * diagonal_[j];
    return;
  }
  Matrix work(normals.rows(), normals.cols());
  if (full_.size() > 0) {
    multiply_rows(normals, full_, work);
    normals = std::sqrt(step) * work;
  } else {
    dynamics_->diffusion(points, time, work);
    normals.array() *= (2 * step * work.array()).sqrt();
  }
}

}  // namespace gaussgap
