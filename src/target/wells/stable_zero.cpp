#include <cmath>

#include "target/wells/local_well.hpp"

namespace gaussgap::well_search {
namespace {

/// A drift at one time, one point at a time.
struct FrozenDrift {
  const Dynamics& dynamics;
  double time;
  double& evaluations;

  Vector operator()(const Vector& x) const {
    ++evaluations;
    Matrix drift(1, x.size());
    dynamics.drift(Matrix(x.transpose()), time, drift);
    return drift.transpose();
  }

  Matrix jacobian(const Vector& x) const {
    evaluations += static_cast<double>(x.size());
    Matrix entries(1, x.size() * x.size());
    dynamics.jacobian(Matrix(x.transpose()), time, entries);
    return entries.reshaped(x.size(), x.size()).transpose();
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

std::optional<Vector> newton_zero(const FrozenDrift& drift, Vector x) {
  Vector value = drift(x);
  const double first = value.norm();
  for (int iteration = 0; iteration < 60 && x.norm() < horizon; ++iteration) {
    if (value.isZero(0)) return x;
    Vector move = -solve(drift.jacobian(x), value);
    if (!move.allFinite()) break;
    if (move.norm() <= 1e-13 * x.norm()) return x;
    Vector next = drift(x + move);
    for (int halving = 0; halving < 20 && !(next.norm() < value.norm()); ++halving) {
      move /= 2;
      next = drift(x + move);
    }
    if (!(next.norm() < value.norm())) break;
    x += move;
    value = next;
  }
  return value.norm() < 1e-9 * first ? std::optional(x) : std::nullopt;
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
  const std::optional<Vector> zero = newton_zero(drift, seed);
  if (!zero && cell.size() == 0) return std::nullopt;
  const Vector& x = zero ? *zero : seed;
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
