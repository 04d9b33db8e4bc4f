#include "variational/cubature_flow.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/algebra/column_factor.hpp"

// Loops and workspaces stand in for expressions here, since in few dimensions a temporary matrix
// costs more than the arithmetic.
namespace gaussgap {

bool CubatureFlow::fits(const Dynamics& dynamics) {
  return !dynamics.regularity().kinks && dynamics.constant_diffusion();
}

CubatureFlow::CubatureFlow(const Dynamics& dynamics, double tolerance, double longest_driven_step,
                           const Communicator& ranks)
    : dynamics_(dynamics),
      size_(dynamics.dimension()),
      tolerance_(tolerance / 20),
      longest_step_(dynamics.depends_on_time() ? longest_driven_step : INFINITY),
      diffusion_(dynamics.constant_diffusion().value()),
      features_(dynamics, 1),
      stride_check_(dynamics, ranks),
      integrator_(*this),
      state_(size_ * (size_ + 1)),
      factor_(Matrix::Zero(size_, size_)),
      points_(2 * size_, size_),
      drifts_(2 * size_, size_) {}

void CubatureFlow::begin(const Moments& start, double start_time, double end_time) {
  state_.head(size_) = start.mean;
  Matrix::Map(&state_[size_], size_, size_) = start.covariance;
  integrator_.begin(start_time, state_, end_time, longest_step_);
}

bool CubatureFlow::advance_to(double time, Moments& moments, Matrix& factor) {
  try {
    const Vector& state = integrator_.advance_to(time);
    factorise(state);
    moments.mean = state.head(size_);
    moments.covariance = Matrix::Map(&state[size_], size_, size_);
  } catch (const ComputeError&) {
    return false;
  }
  factor = factor_;
  return true;
}

void CubatureFlow::factorise(const Vector& state) {
  if (!factorise_columns(&state[size_], size_, factor_.data())) throw ComputeError("it is thin");
}

void CubatureFlow::rate(double time, const Vector& state, Vector& rate) {
  factorise(state);
  const double radius = std::sqrt(static_cast<double>(size_));
  for (Index i = 0; i < size_; ++i) {
    for (Index p = 0; p < size_; ++p) {
      points_(p, i) = state[i] + radius * factor_(i, p);
      points_(size_ + p, i) = state[i] - radius * factor_(i, p);
    }
  }
  dynamics_.drift(points_, std::clamp(time, stretch_.first, stretch_.last), drifts_);
  rate.resize(state.size());
  for (Index i = 0; i < size_; ++i) {
    double sum = 0;
    for (Index p = 0; p < size_; ++p) {
      sum += drifts_(p, i) + drifts_(size_ + p, i);
      drifts_(p, i) = (drifts_(p, i) - drifts_(size_ + p, i)) * (0.5 / radius);
    }
    if (!std::isfinite(sum)) throw ComputeError("the drift is not finite");
    rate[i] = sum / static_cast<double>(2 * size_);
  }
  auto change = Matrix::Map(&rate[size_], size_, size_);
  add_product(factor_, drifts_.topRows(size_), Transposed::neither, 0, change);
  for (Index j = 0; j < size_; ++j) {
    for (Index i = j; i < size_; ++i) {
      change(i, j) = change(j, i) = change(i, j) + change(j, i) + 2 * diffusion_(i, j);
    }
  }
}

double CubatureFlow::next_stop(double time, double until) {
  if (features_.empty()) return until;
  stretch_ = features_.stretch(time, until);
  return stretch_.end;
}

double CubatureFlow::trusted_share(double time, double size,
                                   const std::function<Vector(double)>& path) const {
  const double trusted = stride_check_.trusted_share(time, size, [&](double share) {
    const Vector state = path(share);
    return Moments{state.head(size_), Matrix::Map(&state[size_], size_, size_)};
  });
  if (trusted == 1 && observer_) observer_(time, size, path);
  return trusted;
}

std::unique_ptr<Linearisation> CubatureFlow::linearise(double /*time*/, const Vector& /*state*/) {
  if (observer_) throw ComputeError("it is stiff");
  return nullptr;
}

void CubatureFlow::begin_step(const Vector& state) {
  factorise(state);
  step_factor_ = factor_;
  double magnification = 0;  // of rounding, in standard deviations
  for (Index i = 0; i < size_; ++i) {
    const double scale = 1 / factor_(i, i);
    const double variance = state[size_ * (i + 1) + i];
    magnification = std::max(magnification, scale * (std::abs(state[i]) + scale * variance));
  }
  if (magnification > most_thinness) throw ComputeError("it is thin");
  allowed_ = tolerance_ + 64 * std::numeric_limits<double>::epsilon() * magnification;
}

void CubatureFlow::in_tolerances(const Vector& /*state*/, VectorOut change) const {
  auto covariance = Matrix::Map(&change[size_], size_, size_);
  whiten_rows(step_factor_.data(), size_, change.data(), 1);
  whiten_rows(step_factor_.data(), size_, covariance.data(), size_);
  covariance.transposeInPlace();
  whiten_rows(step_factor_.data(), size_, covariance.data(), size_);
  change /= allowed_;
}

}  // namespace gaussgap
