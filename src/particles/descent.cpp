#include "particles/descent.hpp"

#include <cmath>
#include <limits>

#include "expectations/estimated/expectations.hpp"
#include "expectations/estimated/vector_field.hpp"
#include "numerics/ode/ode_integrator.hpp"
#include "variational/proximal_solver.hpp"
#include "variational/stride_check.hpp"

namespace gaussgap {
namespace {

/// The Jacobian -hess V, which is diagonal in the Hessian's eigenvectors.
class HessianModes final : public Linearisation {
 public:
  explicit HessianModes(const Matrix& hessian) : modes_(symmetric_eigen(hessian)) {}

  void solve(Index shift, std::span<std::complex<double>> vector) const override {
    const std::vector<std::complex<double>> right(vector.begin(), vector.end());
    std::fill(vector.begin(), vector.end(), 0);
    for (Index j = 0; j < modes_.values.size(); ++j) {
      std::complex<double> along = 0;
      for (Index i = 0; i < modes_.values.size(); ++i) along += modes_.vectors(i, j) * right[i];
      along /= shifts_[shift] + modes_.values(j);
      for (Index i = 0; i < modes_.values.size(); ++i) vector[i] += modes_.vectors(i, j) * along;
    }
  }

 private:
  SymmetricEigen modes_;
};

}  // namespace

/// V as the implicit methods see it. A path can come to rest in a kink or slide along it, which no
/// pointwise gradient shows, so there V is averaged over a tiny Gaussian.
class EuclideanDescent::Landscape final : public OdeSystem {
 public:
  Landscape(const Dynamics& dynamics, double length)
      : potential(*dynamics.potential()), length(length) {
    if (potential.regularity().kinks) smoother_.emplace(dynamics, Communicator::self());
    if (potential.formula() != nullptr) stride_check_.emplace(dynamics, Communicator::self());
  }

  struct Height {
    double value;
    Vector gradient;
  };

  Height height(const Vector& point) const {
    Vector value(1);
    Matrix gradient(1, point.size());
    potential.value_and_gradient(Matrix(point.transpose()), value, gradient);
    if (!value.allFinite() || !gradient.allFinite()) {
      throw ComputeError("the potential or its gradient is not finite at x = {}",
                         format_point(point));
    }
    return {value(0), gradient.transpose()};
  }

  /// The gradient as `mean` and the Hessian as `slope`.
  Expectations derivatives(const Vector& point) const {
    const Index size = point.size();
    Matrix hessian(1, size * size);
    potential.hessian(Matrix(point.transpose()), hessian);
    hessian.resize(size, size);
    Expectations exact;
    exact.mean = height(point).gradient;
    exact.slope = hessian;
    if (!smoother_ || is_smooth_near(point, exact)) return exact;
    const Gaussian near(point, blur(point) * blur(point) * Matrix::Identity(size, size));
    return (*smoother_)(near, 0, {.tolerance = 1e-4, .residual = false});
  }

  void rate(double /*time*/, const Vector& state, Vector& rate) override {
    rate = -(smoother_ ? derivatives(state).mean : height(state).gradient);
  }

  double trusted_share(double time, double size,
                       const std::function<Vector(double)>& path) const override {
    if (!stride_check_) return 1;
    return stride_check_->trusted_share(time, size, [&](double share) {
      const Vector point = path(share);
      return Moments{point,
                     std::pow(blur(point), 2) * Matrix::Identity(point.size(), point.size())};
    });
  }

  void in_tolerances(const Vector& state, VectorOut change) const override {
    change.array() /= (smoother_ ? 1e-8 : 1e-9) * length + 1e-11 * state.array().abs();
  }

  std::unique_ptr<Linearisation> linearise(double /*time*/, const Vector& state) override {
    return std::make_unique<HessianModes>(derivatives(state).slope);
  }

  const Potential& potential;
  const double length;

 private:
  double blur(const Vector& point) const { return 1e-7 * length + 1e-10 * point.norm(); }

  /// Whether the Hessian predicts the gradient as far as the tiny Gaussian reaches.
  bool is_smooth_near(const Vector& point, const Expectations& exact) const {
    const Index size = point.size();
    const double reach = 7 * std::sqrt(static_cast<double>(size)) * blur(point);
    Matrix moves(2 * size, size);
    moves.topRows(size) = reach * Matrix::Identity(size, size);
    moves.bottomRows(size) = -moves.topRows(size);
    Matrix gradients(2 * size, size);
    potential.gradient(Matrix(moves.rowwise() + point.transpose()), gradients);
    const Matrix surprise = (gradients - moves * exact.slope).rowwise() - exact.mean.transpose();
    return surprise.norm() <= 1e-5 * gradients.norm();
  }

  std::optional<ExpectationSolver> smoother_;
  std::optional<StrideCheck> stride_check_;
};

struct EuclideanDescent::Path {
  Path(const Dynamics& dynamics, const Vector& start, double length, double duration)
      : landscape(dynamics, length),
        first(landscape.height(start)),
        integrator(landscape, 0, start, duration) {}

  Landscape landscape;
  Landscape::Height first;
  OdeIntegrator integrator;
};

EuclideanDescent::EuclideanDescent(const Dynamics& dynamics, const Vector& start, double length,
                                   double duration)
    : path_(std::make_unique<Path>(dynamics, start, length, duration)) {}

EuclideanDescent::~EuclideanDescent() = default;

double EuclideanDescent::potential(const Vector& point) const {
  return path_->landscape.height(point).value;
}

Vector EuclideanDescent::gradient_step(const Vector& point, double step) const {
  const Landscape& landscape = path_->landscape;
  const Landscape::Height before = landscape.height(point);
  const Vector move = -step * before.gradient;
  const Landscape::Height after = landscape.height(point + move);
  const double curvature = (after.gradient - before.gradient).dot(move) / move.squaredNorm();
  // About a kink any step bounces, but only by the order of step |grad V|^2.
  const double ceiling = landscape.potential.regularity().kinks
                             ? path_->first.value + 4 * step * path_->first.gradient.squaredNorm()
                             : before.value;
  const bool visible = move.norm() > 1e-9 * (point.norm() + landscape.length);
  if (visible && step * curvature > 2 + 1e-6 && after.value > ceiling) {
    throw ComputeError(
        "the step {:g} is past the stable range: it raises V from {:g} to {:g}, since the "
        "curvature along it is {:.4g}; it must be below {:.3g}",
        step, before.value, after.value, curvature, 2 / curvature);
  }
  return point + move;
}

Vector EuclideanDescent::proximal_step(const Vector& point, double step) const {
  const Landscape& landscape = path_->landscape;
  const double first_value = potential(point);
  const auto problem = [&](const Vector& move) -> std::optional<ProximalModel> {
    const Vector moved = point + move;
    Expectations local;
    double value = 0;
    try {
      value = potential(moved);
      local = landscape.derivatives(moved);
    } catch (const ComputeError&) {
      return std::nullopt;
    }
    if (!local.slope.allFinite()) return std::nullopt;
    ProximalModel model{local.mean + move / step};
    // Slopes alone could lead over a hill into a higher valley.
    const double climb = value - first_value + move.squaredNorm() / (2 * step);
    if (move.norm() > 1e-3 * landscape.length && climb > 1e-9 * std::abs(first_value)) {
      return std::nullopt;
    }
    SymmetricEigen modes = symmetric_eigen(local.slope);
    modes.values = safely_positive(modes.values.array() + 1 / step, 0.05 / step);
    const double rounding = 64 * std::numeric_limits<double>::epsilon() *
                            (point.norm() + moved.norm() + landscape.length);
    model.noise = rounding * std::sqrt(modes.values.maxCoeff()) +
                  2 * local.fit_error / std::sqrt(modes.values.minCoeff());
    model.precondition = [inverse = modes.with_values(modes.values.cwiseInverse())](
                             const Vector& gradient) { return Vector(inverse * gradient); };
    return model;
  };
  return point + solve_proximal(problem, Vector::Zero(point.size()),
                                {.scale = landscape.length / std::sqrt(step)});
}

Vector EuclideanDescent::flow_at(double time) {
  try {
    return path_->integrator.advance_to(time);
  } catch (const ComputeError& error) {
    throw ComputeError("the gradient flow cannot be continued past t = {:g}: {}",
                       path_->integrator.step_end(), error.what());
  }
}

void EuclideanDescent::persist(State& state) { state.keep("integrator", path_->integrator); }

}  // namespace gaussgap
