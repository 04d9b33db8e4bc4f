#include "variational/factored_flow.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "expectations/estimated/vector_field.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/triangular_factor.hpp"
#include "numerics/ode/diagonal_linearisation.hpp"
#include "target/time_features.hpp"
#include "variational/affine_flow.hpp"
#include "variational/unscented.hpp"

namespace gaussgap {
namespace {

/// Above this, differences for the whole Jacobian cost more than they save.
constexpr Index most_differenced_dimensions = 8;

/// A triangular factor of carried carried' + added.
Matrix joined_factor(const Matrix& carried, const Matrix& added) {
  Matrix both(carried.rows(), 2 * carried.rows());
  both << carried, semidefinite_factor(added);
  return lower_triangular(both);
}

}  // namespace

/// With A the drift's slope by cubature, and the covariance M M' + Q:
/// m' = E f, M' = A M and Q' = A Q + Q A' + 2 E D. The state is the columns of (m, M, Q).
class FactoredFlow::Path final : public OdeSystem {
 public:
  Path(const Dynamics& dynamics, const FactoredGaussian& start, double start_time, double end_time,
       double tolerance)
      : dynamics_(dynamics),
        start_(start),
        size_(start.mean.size()),
        start_time_(start_time),
        duration_(end_time - start_time),
        tolerance_(tolerance / 20),
        features_(dynamics, 4),
        stretch_{end_time, start_time, end_time} {
    if (AffineFlow::fits(dynamics)) {
      affine_.emplace(dynamics, Gaussian(start.mean, Matrix::Identity(size_, size_)));
      return;
    }
    Matrix state(size_, 2 * size_ + 1);
    state << start.mean, start.factor, Matrix::Zero(size_, size_);
    integrator_.emplace(*this, start_time, state.reshaped(), end_time,
                        dynamics.depends_on_time() ? duration_ / 4 : INFINITY);
  }

  FactoredGaussian advance_to(double time) {
    if (!affine_) return law_of(integrator_->advance_to(std::min(time, start_time_ + duration_)));
    const AffineFlow::Transition step = affine_->transition(time - start_time_);
    const Matrix carried = step.propagator * start_.factor;
    if (!std::isfinite(step.shift.norm() + carried.norm() + step.added.sum())) {
      throw ComputeError("it diverges");
    }
    return {start_.mean + step.shift, joined_factor(carried, step.added)};
  }

  double next_stop(double time, double until) override {
    stretch_ = features_.stretch(time, until);
    return stretch_.end;
  }

  void rate(double time, const Vector& state, Vector& rate) override {
    time = std::clamp(time, stretch_.first, stretch_.last);
    FactoredGaussian law = law_of(state);
    // A width too small to be felt gives the slope in the directions that have none.
    const Vector least = 1e-9 * law.mean.cwiseAbs() + 1e-15 * law.factor.rowwise().norm();
    law.factor.diagonal() = law.factor.diagonal().cwiseMax(least).cwiseMax(1e-100);
    UnscentedFit drift;
    drift.fit(law, size_, [&](const PointsIn& points, const MatrixOut& values) {
      dynamics_.drift(points, time, values);
      if (!values.allFinite()) throw NonFiniteField(dynamics_.potential() != nullptr, law.mean);
    });
    slope_ = unwhitened(drift.slope, law.factor);
    Matrix change = slope_ * state.reshaped(size_, 2 * size_ + 1);
    change.col(0) = drift.mean;
    change.rightCols(size_) = 2 * symmetric_part(change.rightCols(size_) + diffusion(law, time));
    rate = change.reshaped();
  }

  /// Errors count beside the law's least width. That may be 0, so a share of the distance that the
  /// law is about to move stands in for it.
  void begin_step(const Vector& state) override {
    constexpr double share_of_motion = 1e-4;
    constexpr double rounding = 1e-12;
    const FactoredGaussian law = law_of(state);
    const double time = std::midpoint(stretch_.first, stretch_.last);
    const Vector drift = drift_at(dynamics_, law.mean, time);
    const double motion = (drift.allFinite() ? drift.norm() * duration_ : 0) +
                          std::sqrt(diffusion(law, time).trace() * duration_);
    const double width =
        std::max({law.factor.diagonal().minCoeff(), share_of_motion * motion, 1e-30});
    const Vector lengths = law.mean.cwiseAbs() + law.factor.rowwise().norm();
    const Vector allowed = tolerance_ * width + rounding * lengths.array();
    const Matrix parts = state.reshaped(size_, 2 * size_ + 1);
    const Vector added = parts.rightCols(size_).diagonal().cwiseAbs().cwiseSqrt().array() + width;
    Matrix all(size_, 2 * size_ + 1);
    all << allowed, (tolerance_ * parts.middleCols(1, size_).cwiseAbs()).colwise() + allowed,
        tolerance_ * added * added.transpose();
    allowed_ = all.reshaped();
  }

  void in_tolerances(const Vector& /*state*/, VectorOut change) const override {
    change.array() /= allowed_.array();
  }

  std::unique_ptr<Linearisation> linearise(double /*time*/, const Vector& /*state*/) override {
    if (size_ <= most_differenced_dimensions) return nullptr;
    Matrix diagonal = slope_.diagonal().replicate(1, 2 * size_ + 1);
    diagonal.rightCols(size_).rowwise() += slope_.diagonal().transpose();
    return std::make_unique<DiagonalLinearisation>(diagonal.reshaped());
  }

 private:
  FactoredGaussian law_of(const Vector& state) const {
    const Matrix parts = state.reshaped(size_, 2 * size_ + 1);
    return {parts.col(0), joined_factor(parts.middleCols(1, size_), parts.rightCols(size_))};
  }

  Matrix diffusion(const FactoredGaussian& law, double time) const {
    if (std::optional<Matrix> constant = dynamics_.constant_diffusion()) return *constant;
    const Matrix points = place_nodes(cubature_rule(size_).nodes, law.mean, law.factor);
    Matrix diagonals(points.rows(), size_);
    dynamics_.diffusion(points, time, diagonals);
    if (!diagonals.allFinite()) throw NonFiniteField(false, law.mean);
    return diagonals.colwise().mean().cwiseMax(0).asDiagonal();
  }

  const Dynamics& dynamics_;
  FactoredGaussian start_;
  Index size_;
  double start_time_;
  double duration_;
  double tolerance_;
  TimeFeatures features_;
  TimeFeatures::Stretch stretch_;
  Matrix slope_;    ///< at the last state
  Vector allowed_;  ///< the error of each unknown in this step
  // One of these two moves the law.
  std::optional<AffineFlow> affine_;
  std::optional<OdeIntegrator> integrator_;
};

FactoredFlow::FactoredFlow(const Dynamics& dynamics, const FactoredGaussian& start,
                           double start_time, double end_time, double tolerance)
    : path_(std::make_unique<Path>(dynamics, start, start_time, end_time, tolerance)) {}

FactoredFlow::~FactoredFlow() = default;

FactoredGaussian FactoredFlow::advance_to(double time) {
  try {
    return path_->advance_to(time);
  } catch (const ComputeError& error) {
    throw ComputeError("the prediction fails before t = {:g}: {}", time, error.what());
  }
}

}  // namespace gaussgap
