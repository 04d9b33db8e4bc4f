#include "particles/noise.hpp"

#include <cmath>

#include "numerics/algebra/products.hpp"

namespace gaussgap {

Noise::Noise(const Dynamics& dynamics, std::uint64_t seed)
    : dynamics_(&dynamics), stream_(seed, RandomStream::Use::noise) {
  const std::optional<Matrix> diffusion = dynamics.constant_diffusion();
  if (!diffusion) return;
  const Matrix identity = Matrix::Identity(diffusion->rows(), diffusion->cols());
  isotropic_ = *diffusion == (*diffusion)(0, 0) * identity;
  constant_ =
      isotropic_ ? std::sqrt(2 * (*diffusion)(0, 0)) * identity : symmetric_root(2 * *diffusion);
}

void Noise::draw(Index draw, Index first, const PointsIn& points, double time, double step,
                 Matrix& kicks) const {
  kicks.resize(points.rows(), points.cols());
  if (isotropic_) return stream_.normals(draw, first, kicks, std::sqrt(step) * (*constant_)(0, 0));
  Matrix normals(points.rows(), points.cols());
  stream_.normals(draw, first, normals, std::sqrt(step));
  if (constant_) return multiply_rows(normals, *constant_, kicks);
  dynamics_->diffusion(points, time, kicks);
  kicks = (2 * kicks).cwiseSqrt().cwiseProduct(normals);
}

void Noise::draw(Index draw, Index first, const Vector& integral, Matrix& kicks) const {
  stream_.normals(draw, first, kicks, 1);
  kicks.array().rowwise() *= (2 * integral).cwiseSqrt().transpose().array();
}

}  // namespace gaussgap
