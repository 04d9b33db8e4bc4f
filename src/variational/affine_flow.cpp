#include "variational/affine_flow.hpp"

#include <cmath>

#include "expectations/estimated/vector_field.hpp"
#include "numerics/special/exponentials.hpp"

namespace gaussgap {

bool AffineFlow::fits(const Dynamics& dynamics) {
  return dynamics.regularity().is_affine() && !dynamics.depends_on_time() &&
         dynamics.constant_diffusion();
}

AffineFlow::AffineFlow(const Dynamics& dynamics, const Gaussian& start)
    : start_(start.moments()), noise_(2 * dynamics.constant_diffusion().value()) {
  drift_ = drift_at(dynamics, start.mean());
  jacobian_ = jacobian_at(dynamics, start.mean());
  if (!drift_.allFinite() || !jacobian_.allFinite()) {
    throw NonFiniteField(dynamics.potential() != nullptr, start.mean());
  }
  if (dynamics.potential() == nullptr && jacobian_ != jacobian_.transpose()) return;
  SymmetricEigen eigen = symmetric_eigen(jacobian_);
  const Matrix inverse = eigen.vectors.transpose();
  modes_ = {std::move(eigen), inverse * drift_, inverse * start_.covariance * inverse.transpose(),
            inverse * noise_ * inverse.transpose()};
}

Moments AffineFlow::at(double time) const {
  if (time == 0) return start_;
  if (modes_) return by_modes(time, *modes_);
  const auto [propagator, shift, added] = transition(time);
  return {start_.mean + shift, propagator * start_.covariance * propagator.transpose() + added};
}

Moments AffineFlow::velocity_at(double time) const {
  const Moments now = at(time);
  return {drift_ + jacobian_ * (now.mean - start_.mean),
          noise_ + 2 * symmetric_part(jacobian_ * now.covariance)};
}

Moments AffineFlow::by_modes(double time, const Modes& modes) const {
  const auto& [rates, axes] = modes.jacobian;
  const Matrix& noise = modes.noise;
  Vector shift = modes.drift;
  Matrix covariance = modes.covariance;
  for (Index j = 0; j < shift.size(); ++j) {
    shift[j] *= integrated_growth(rates[j], time);
    for (Index i = 0; i < shift.size(); ++i) {
      const double rate = rates[i] + rates[j];
      covariance(i, j) *= std::exp(rate * time);
      if (noise(i, j) != 0) covariance(i, j) += noise(i, j) * integrated_growth(rate, time);
    }
  }
  return {start_.mean + axes * shift, axes * covariance * axes.transpose()};
}

AffineFlow::Transition AffineFlow::transition(double time) const {
  const Index size = drift_.size();
  const int doublings = std::max(0, std::ilogb(jacobian_.norm() * time) + 4);
  const double step = std::ldexp(time, -doublings);
  const Matrix scaled = step * jacobian_;

  // Taylor's series over one short step. The exponential is kept less the identity, so that slow
  // modes keep their digits beside fast ones.
  Matrix growth_term = scaled;
  Matrix added_term = step * noise_;
  Vector shift_term = step * drift_;
  Matrix growth = growth_term;
  Matrix added = added_term;
  Vector shift = shift_term;
  for (int n = 2; n <= 12; ++n) {
    growth += growth_term = scaled * growth_term / n;
    added += added_term = 2 * symmetric_part(scaled * added_term) / n;
    shift += shift_term = scaled * shift_term / n;
  }
  Matrix propagator = Matrix::Identity(size, size) + growth;
  for (int i = 0; i < doublings; ++i) {
    added += propagator * added * propagator.transpose();
    shift += propagator * shift;
    growth += propagator * growth;
    // Once every mode has decayed, it is the difference from the identity that has no digits.
    if (propagator.norm() < 0.5) {
      propagator = propagator * propagator;
    } else {
      propagator = Matrix::Identity(size, size) + growth;
    }
  }
  return {propagator, shift, added};
}

}  // namespace gaussgap
