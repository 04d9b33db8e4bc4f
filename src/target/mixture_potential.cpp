#include "target/mixture_potential.hpp"

#include <cmath>

#include "parallel/vector_math.hpp"

namespace gaussgap {
namespace {

constexpr Index mixture_block = 256;

}  // namespace

MixturePotential::MixturePotential(const Vector& weights, const std::vector<Gaussian>& components)
    : log_heights_(weights.size()) {
  for (Index k = 0; k < weights.size(); ++k) {
    const Gaussian& law = components[k];
    components_.emplace_back(law);
    log_heights_(k) =
        std::log(weights(k) / weights.sum()) + law.log_density(Matrix(law.mean().transpose()))(0);
  }
}

MixturePotential::Blend MixturePotential::blend(const PointsIn& points) const {
  const Index count = points.rows();
  const Index size = log_heights_.size();
  Blend blend{Vector::Zero(count), Matrix::Zero(count, dimension()), Matrix(count, size),
              std::vector<Matrix>(size, Matrix(count, dimension()))};
  Vector largest = Vector::Constant(count, -INFINITY);
  for (Index k = 0; k < size; ++k) {
    auto share = blend.shares.col(k);
    components_[k].value_and_gradient(points, share, blend.component_gradients[k]);
    share.array() = log_heights_(k) - share.array();
    largest = largest.cwiseMax(share);
  }
  blend.shares.colwise() -= largest;
  vector_math::exp(as_span(blend.shares));
  for (Index k = 0; k < size; ++k) blend.value += blend.shares.col(k);
  for (Index k = 0; k < size; ++k) {
    blend.shares.col(k).array() /= blend.value.array();
    blend.gradient += blend.shares.col(k).asDiagonal() * blend.component_gradients[k];
  }
  vector_math::log(as_span(blend.value));
  blend.value = -largest - blend.value;
  return blend;
}

void MixturePotential::value(const PointsIn& points, VectorOut values) const {
  Matrix gradients(points.rows(), dimension());
  value_and_gradient(points, values, gradients);
}

void MixturePotential::gradient(const PointsIn& points, MatrixOut gradients) const {
  Vector values(points.rows());
  value_and_gradient(points, values, gradients);
}

void MixturePotential::value_and_gradient(const PointsIn& points, VectorOut values,
                                          MatrixOut gradients) const {
  for (Index begin = 0; begin < points.rows(); begin += mixture_block) {
    const Index count = std::min(mixture_block, points.rows() - begin);
    const Blend block = blend(points.middleRows(begin, count));
    values.segment(begin, count) = block.value;
    gradients.middleRows(begin, count) = block.gradient;
  }
}

// The mean of the precisions less the covariance of the components' gradients, under the shares.
void MixturePotential::hessian(const PointsIn& points, MatrixOut hessians) const {
  hessians.setZero();
  for (Index begin = 0; begin < points.rows(); begin += mixture_block) {
    const Index count = std::min(mixture_block, points.rows() - begin);
    const Blend block = blend(points.middleRows(begin, count));
    for (Index k = 0; k < log_heights_.size(); ++k) {
      const Matrix spread = block.component_gradients[k] - block.gradient;
      for (Index i = 0; i < dimension(); ++i) {
        for (Index j = 0; j < dimension(); ++j) {
          hessians.col(i * dimension() + j).segment(begin, count).array() +=
              block.shares.col(k).array() *
              (components_[k].precision()(i, j) - spread.col(i).array() * spread.col(j).array());
        }
      }
    }
  }
}

const Constants& MixturePotential::constants() const {
  if (!constants_) constants_.emplace();
  return *constants_;
}

}  // namespace gaussgap
