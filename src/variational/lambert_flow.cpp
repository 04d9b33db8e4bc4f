#include "variational/lambert_flow.hpp"

#include <cmath>

#include "expectations/estimated/vector_field.hpp"
#include "numerics/special/exponentials.hpp"
#include "variational/affine_flow.hpp"
#include "variational/lambert_system.hpp"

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

  /// Two Gaussian flows draw apart in W2 no faster than exp(-alpha t). Where alpha is unknown or
  /// far too low, the mean curvature and the growth of the flow's own speed stand in for it.
  void carry_error() {
    const double begin = integrator.step_begin();
    const double end = integrator.step_end();
    const Index size = dynamics.dimension();
    const LambertSystem::StepError step = system.last_step_error();
    const double spread =
        std::sqrt(unpack_moments(integrator.state_at(end), size).covariance.trace());
    const double added = 2 * step.tolerance * spread;
    const auto speed = [&](double time) {
      const double noise = 100 * (step.speed + added / (end - begin));
      const Moments velocity = unpack_moments(integrator.derivative_at(time), size);
      return noise + velocity.mean.norm() + velocity.covariance.norm() / (2 * spread);
    };
    growth = std::max(-step.curvature, 0.0);
    if (!dynamics.depends_on_time()) {
      growth = std::max(growth, std::log(speed(end) / speed(begin)) / (end - begin));
    }
    if (options.alpha) growth = std::min(growth, -*options.alpha);
    error_speed = step.speed;
    error_at_begin = error_at_end;
    error_of_step = added;
    error_at_end = error_after(end - begin);
  }

  double error_after(double elapsed) const {
    const double exposure = integrated_growth(growth, elapsed);
    const double error =
        error_at_begin * std::exp(growth * elapsed) + error_speed * exposure + error_of_step;
    // An infinite growth of no error says nothing either.
    return std::isnan(error) ? INFINITY : error;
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
  // The error in W2 over the last step.
  bool has_error = true;
  double error_at_begin = 0;
  double error_at_end = 0;
  double error_of_step = 0;
  double error_speed = 0;
  double growth = 0;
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
    path_->carry_error();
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

std::optional<LambertFlow::Error> LambertFlow::error_at(double time) const {
  if (!path_->has_error) return std::nullopt;
  if (time == 0) return Error{0, 0};
  const Gaussian law = at(time);
  const double spread = std::sqrt(law.covariance().diagonal().maxCoeff());
  constexpr double rounding = 1e-13;
  const double distance = (is_exact() ? 0 : path_->error_after(time - step_begin())) +
                          rounding * (spread + law.mean().norm());
  return Error{distance, distance * (2 * spread + distance)};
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
  state.keep("integrator", path_->integrator);
  state.keep("has_error", path_->has_error);
  if (!path_->has_error) return;
  state.keep("error_at_begin", path_->error_at_begin);
  state.keep("error_at_end", path_->error_at_end);
  state.keep("error_of_step", path_->error_of_step);
  state.keep("error_speed", path_->error_speed);
  state.keep("growth", path_->growth);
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
