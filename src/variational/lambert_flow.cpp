#include "variational/lambert_flow.hpp"

#include <cmath>

#include "variational/affine_flow.hpp"
#include "variational/lambert_system.hpp"
#include "variational/vector_field.hpp"

namespace gaussgap {

class LambertFlow::Path {
 public:
  Path(const Dynamics& dynamics, const Gaussian& start, double duration,
       const LambertOptions& options, const Communicator& ranks)
      : dynamics(dynamics),
        options(options),
        duration(duration),
        system(dynamics, options, ranks),
        integrator(system, 0, pack_moments(start.moments()), duration,
                   dynamics.depends_on_time() ? options.longest_driven_step.value_or(duration / 100)
                                              : INFINITY) {
    if (AffineFlow::fits(dynamics)) affine.emplace(dynamics, start);
  }

  ComputeError failure(double time, const Moments& moments, const char* cause) const {
    return ComputeError(
        "the Gaussian flow fails at t = {:g}, with the mean {} and the largest variance {:g}: {}",
        options.clock_offset + time, format_point(moments.mean),
        moments.covariance.diagonal().maxCoeff(), cause);
  }

  /// Without noise in some direction a variance may shrink below the rounding of the others.
  Gaussian affine_law(double time) const {
    Moments moments = affine->at(time);
    if (!moments.mean.allFinite() || !moments.covariance.allFinite()) {
      throw failure(time, moments, "it diverges");
    }
    if (dynamics.potential() == nullptr &&
        symmetric_eigenvalues(symmetric_part(moments.covariance))[0] <= 0) {
      moments.covariance.diagonal().array() += 1e-15 * moments.covariance.trace() + 1e-300;
    }
    try {
      return {moments.mean, moments.covariance};
    } catch (const ComputeError& error) {
      throw failure(time, moments, error.what());
    }
  }

  const Dynamics& dynamics;
  LambertOptions options;
  double duration;
  LambertSystem system;
  OdeIntegrator integrator;
  std::optional<AffineFlow> affine;
};

LambertFlow::LambertFlow(const Dynamics& dynamics, const Gaussian& start, double duration,
                         const LambertOptions& options, const Communicator& ranks)
    : path_(std::make_unique<Path>(dynamics, start, duration, options, ranks)) {}
LambertFlow::LambertFlow(LambertFlow&&) noexcept = default;
LambertFlow::~LambertFlow() = default;

void LambertFlow::step() {
  try {
    if (is_exact()) return;
    path_->integrator.step();
  } catch (const ComputeError& error) {
    const Vector state = path_->integrator.state_at(step_end());
    throw path_->failure(step_end(), unpack_moments(state, dynamics().dimension()), error.what());
  }
}

Gaussian LambertFlow::advance_to(double time) {
  while (step_end() < std::min(time, path_->duration)) step();
  return at(time);
}

double LambertFlow::step_begin() const { return path_->integrator.step_begin(); }
double LambertFlow::step_end() const {
  return is_exact() ? path_->duration : path_->integrator.step_end();
}

Gaussian LambertFlow::at(double time) const {
  if (is_exact()) return path_->affine_law(time);
  const Moments moments = unpack_moments(path_->integrator.state_at(time), dynamics().dimension());
  return {moments.mean, moments.covariance};
}

Moments LambertFlow::velocity_at(double time) const {
  if (is_exact()) return path_->affine->velocity_at(time);
  return unpack_moments(path_->integrator.derivative_at(time), dynamics().dimension());
}

double LambertFlow::duration() const { return path_->duration; }
bool LambertFlow::is_exact() const { return path_->affine.has_value(); }
const LambertOptions& LambertFlow::options() const { return path_->options; }
const Dynamics& LambertFlow::dynamics() const { return path_->dynamics; }

Expectations LambertFlow::expectations(const Gaussian& law, double time, bool residual) const {
  try {
    return path_->system.expectations(law, time, residual);
  } catch (const ComputeError& error) {
    throw path_->failure(time, law.moments(), error.what());
  }
}

Expectations LambertFlow::cubature(const Gaussian& law, double time) const {
  return path_->system.cubature(law, time);
}

Moments LambertFlow::rate(const Gaussian& law, double time, const Expectations& field) const {
  return path_->system.velocity(law, time, field);
}

void LambertFlow::persist(State& state) {
  path_->integrator.persist(state);
  if (Index held_steps = 0; state.format() == 1) state.keep(held_steps);
}

double bures_speed(const Gaussian& law, const Moments& velocity) {
  // The velocity field is m' + S (x - m), where S Sigma + Sigma S = Sigma'.
  const SymmetricEigen& principal = law.principal();
  Matrix change = principal.vectors.transpose() * velocity.covariance * principal.vectors;
  for (Index j = 0; j < change.cols(); ++j) {
    for (Index i = 0; i < change.rows(); ++i) {
      change(i, j) /= std::sqrt(2 * (principal.values[i] + principal.values[j]));
    }
  }
  return std::hypot(velocity.mean.norm(), change.norm());
}

}  // namespace gaussgap
