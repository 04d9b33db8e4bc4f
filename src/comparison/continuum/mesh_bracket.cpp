#include "comparison/continuum/mesh_bracket.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/special/normal.hpp"

namespace gaussgap::continuum {
namespace {

/// The normal scores of knothe.hpp, at the nodes of a mesh.
std::vector<double> scores_on_mesh(const PanelMesh& mesh) {
  // Nodes with a smaller share of the mass beyond them change no covariance.
  constexpr double least_tail = 1e-40;
  const auto length = static_cast<std::size_t>(mesh.axes.back().size());
  std::vector<double> scores(mesh.values.size());
  std::vector<double> below(length);
  std::vector<double> above(length);
  for (std::size_t line = 0; line < scores.size(); line += length) {
    mesh.axes.back().accumulate(std::span(mesh.values).subspan(line, length), below, above);
    for (std::size_t i = 0; i < length && above[0] > 0; ++i) {
      if (mesh.values[line + i] == 0) continue;
      const double tail = std::clamp(std::min(below[i], above[i]) / above[0], least_tail, 0.5);
      scores[line + i] = std::copysign(normal_quantile(tail), below[i] - above[i]);
    }
  }
  return scores;
}

/// The covariance of the coordinates, one a row, with their conditional scores. These are whitened
/// as the mesh measures them, which cancels most of its error for a law that is nearly normal.
/// `misfit` is raised to how far from white they were.
Matrix covariance_with_scores(const PanelMesh& mesh, double& misfit) {
  const Index size = mesh.dimension();
  std::vector<std::vector<double>> scores;
  for (Index k = 1; k < size; ++k) scores.push_back(scores_on_mesh(mesh.marginal({0, k})));
  scores.push_back(scores_on_mesh(mesh));

  const Vector centre = mesh.moments().mean;
  double total = 0;
  Vector score(size);
  Vector mean = Vector::Zero(size);
  Matrix own = Matrix::Zero(size, size);
  Matrix cross = Matrix::Zero(size, size);
  mesh.for_each_node([&](const Cell& node, Index offset, double weight) {
    const double mass = weight * mesh.values[offset];
    total += mass;
    for (Index k = 0, place = 0; k < size; ++k) {
      place = place * mesh.axes[k].size() + node[k];
      score[k] = scores[k][place];
    }
    for (Index k = 0; k < size; ++k) {
      mean[k] += mass * score[k];
      for (Index l = 0; l < size; ++l) {
        own(l, k) += mass * score[k] * score[l];
        cross(l, k) += mass * score[k] * (mesh.axes[l].positions()[node[l]] - centre[l]);
      }
    }
  });
  mean /= total;
  const SymmetricEigen spread = symmetric_eigen(own / total - mean * mean.transpose());
  misfit = std::max({misfit, mean.norm(), (spread.values.array() - 1).abs().maxCoeff()});
  return cross / total *
         spread.with_values(spread.values.cwiseMax(0.25).cwiseSqrt().cwiseInverse());
}

Estimate between(double lower, double upper) {
  return {(lower + upper) / 2, std::abs(upper - lower) / 2};
}

}  // namespace

MeshBracket::MeshBracket(const PanelMesh& mesh, const Matrix& basis, Moments moments, double error)
    : basis_(basis), moments_(std::move(moments)), error_(error), marginal_(mesh.dimension()) {
  double misfit = 0;
  knothe_ = covariance_with_scores(mesh, misfit);
  for (Index k = 0; k < mesh.dimension(); ++k) {
    marginal_[k] = covariance_with_scores(mesh.marginal({k, k + 1}), misfit)(0, 0);
  }
  error_ += misfit;
}

Estimate MeshBracket::distance(const Gaussian& gaussian) const {
  const Matrix metric = basis_.transpose() * gaussian.covariance() * basis_;
  const double most = marginal_.dot(metric.diagonal().cwiseSqrt());
  const double least = symmetric_root(knothe_.transpose() * metric * knothe_).trace();
  const double apart = (moments_.mean - gaussian.mean()).norm();
  const double spread = std::sqrt(moments_.covariance.trace());
  const double width = std::sqrt(gaussian.covariance().trace());
  const double squares = apart * apart + spread * spread + width * width;
  const double slack = error_ * spread * (spread + 2 * width + 2 * apart) + 1e-14 * squares;
  const double gelbrich = bures_distance(moments_, gaussian.moments());
  const double lower = std::max(squares - 2 * most, gelbrich * gelbrich) - slack;
  return between(std::sqrt(std::max(lower, 0.0)),
                 std::sqrt(std::max(squares - 2 * least, 0.0) + slack));
}

Estimate overlap(const Estimate& first, const Estimate& second) {
  const double lower = std::max(first.value - first.error, second.value - second.error);
  const double upper = std::min(first.value + first.error, second.value + second.error);
  if (!(lower <= upper)) return first;
  const Estimate both = between(lower, upper);
  // The middle of a bracket is a poorer guess than a value of its own that fits in it.
  const bool fits = lower <= second.value && second.value <= upper;
  return fits && second.error <= 2 * both.error ? second : both;
}

}  // namespace gaussgap::continuum
