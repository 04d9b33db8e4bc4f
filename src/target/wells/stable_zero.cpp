#include <cmath>

#include "target/wells/local_well.hpp"

#include "numerics/solve/newton.hpp"

namespace gaussgap::well_search {
namespace {

/// A drift at one time, one point at a time.
struct FrozenDrift {
  const Dynamics& dynamics;
  double time;
  double& evaluations;

  Vector operator()(const Vector& x) const {
    ++evaluations;
    return drift_at(dynamics, x, time);
  }

  Matrix jacobian(const Vector& x) const {
    evaluations += static_cast<double>(x.size());
    return jacobian_at(dynamics, x, time);
  }

  /// The Jacobian by differences across x +- steps.
  Matrix secants(const Vector& x, const Vector& steps) const {
    Matrix slopes(x.size(), x.size());
    for (Index j = 0; j < x.size(); ++j) {
      const Vector step = steps(j) * Vector::Unit(x.size(), j);
      slopes.col(j) = ((*this)(x + step) - (*this)(x - step)) / (2 * steps(j));
    }
    return slopes;
  }

  Matrix diffusion(const Vector& x) const {
    if (const std::optional<Matrix> constant = dynamics.constant_diffusion()) return *constant;
    Matrix diagonal(1, x.size());
    dynamics.diffusion(Matrix(x.transpose()), time, diagonal);
    return diagonal.row(0).asDiagonal();
  }
};

/// S with J S + S J' + 2 D = 0, if J is stable: Newton's iteration for the sign of J then ends at
/// -I, and carries D to S.
std::optional<Matrix> steady_covariance(Matrix jacobian, Matrix diffusion) {
  const Matrix identity = Matrix::Identity(jacobian.rows(), jacobian.rows());
  for (int iteration = 0; iteration < 40 && jacobian.allFinite(); ++iteration) {
    if ((jacobian + identity).norm() < 1e-9) return symmetric_part(diffusion);
    const Matrix inverse = solve(jacobian, identity);
    const double scale = std::sqrt(inverse.norm() / jacobian.norm());
    diffusion = (scale * diffusion + inverse * diffusion * inverse.transpose() / scale) / 2;
    jacobian = (scale * jacobian + inverse / scale) / 2;
  }
  return std::nullopt;
}

/// The steady covariance of the drift's secants across that covariance's own widths, for a zero
/// at which the Jacobian vanishes or the drift jumps.
std::optional<Matrix> secant_covariance(const FrozenDrift& drift, const Vector& x, Vector steps) {
  const Matrix diffusion = drift.diffusion(x);
  std::optional<Matrix> last;
  for (int iteration = 0; iteration < 48 && (steps.array() > 0).all(); ++iteration) {
    const std::optional<Matrix> covariance = steady_covariance(drift.secants(x, steps), diffusion);
    if (!covariance) break;
    last = covariance;
    // A third of the way, in logarithms, converges for drifts as flat as x^9.
    steps.array() *= (covariance->diagonal().array().sqrt() / steps.array()).pow(1.0 / 3);
  }
  return last;
}

}  // namespace

std::optional<Well> stable_zero(const Dynamics& dynamics, double time, const Vector& seed,
                                const Vector& cell, double& evaluations) {
  const FrozenDrift drift{dynamics, time, evaluations};
  Vector reached = seed;
  const bool zero = seek_zero(
      drift, [&](const Vector& x) { return drift.jacobian(x); }, reached, horizon);
  if (!zero && cell.size() == 0) return std::nullopt;
  const Vector& x = zero ? reached : seed;
  const Matrix jacobian = drift.jacobian(x);
  std::optional<Matrix> covariance;
  if (zero) covariance = steady_covariance(jacobian, drift.diffusion(x));
  // Secants this many times the tangent show that the tangent says nothing of the width.
  constexpr double flatness = 16;
  if (!covariance ||
      drift.secants(x, covariance->diagonal().cwiseSqrt()).norm() > flatness * jacobian.norm()) {
    const Vector least = Vector::Constant(x.size(), 1e-6 * (1 + x.norm()));
    const Vector steps = cell.size() > 0 ? least.cwiseMax(cell) : least;
    if (const auto measured = secant_covariance(drift, x, steps)) covariance = measured;
  }
  if (!covariance || !covariance->allFinite()) return std::nullopt;
  return Well{x, *covariance};
}

}  // namespace gaussgap::well_search
