#include "hermite/galerkin_flow.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/ode/diagonal_linearisation.hpp"
#include "numerics/special/binomial.hpp"

namespace gaussgap::hermite {
namespace {

Matrix inverse_of(const Matrix& square) {
  return solve(square, Matrix::Identity(square.rows(), square.rows()));
}

Matrix metric_of(const Matrix& factor) { return gram_matrix(inverse_of(factor).transpose()); }

/// A run may take some minutes of work, or as many rates as a mild problem needs.
double most_rates(double work) { return std::clamp(1e12 / work, 3000.0, 3e5); }

}  // namespace

double work_of_rate(const RidgeSum& ridges, Index dimension, int degree) {
  const double blocks = std::ceil(static_cast<double>(ridges.ridges()) / RidgeProduct::lanes);
  const int order = std::min(ridges.polynomial_degree().value_or(degree), degree);
  double work = 0;
  for (int lost = 1; lost <= order; ++lost) {
    work += static_cast<double>(2 * dimension + std::min(order, 2 * lost)) *
            binomial(dimension + degree - lost, degree - lost);
  }
  return (1 + blocks * RidgeProduct::lanes) * work;
}

GalerkinFlow::GalerkinFlow(const RidgeSum& ridges, double beta, const MultiIndices& indices,
                           int degree, const Gaussian& start, double end_time,
                           const Communicator& ranks)
    : ridges_(ridges),
      beta_(beta),
      indices_(indices),
      degree_(degree),
      size_(start.dimension()),
      count_(indices.count(degree)),
      ranks_(ridges.ridges() > 2 * RidgeProduct::lanes ? ranks : Communicator::self()),
      product_(indices, degree),
      integrator_(*this),
      rates_left_(most_rates(work_of_rate(ridges, size_, degree))) {
  // Along the axes of the first curvature the metric stays near its diagonal, which preconditions.
  FactoredGaussian frame{start.mean(), start.factor()};
  const WhitenedFit fit = fit_of(frame, 1, [](const Ridges&) {});
  frame.factor = matrix_product(frame.factor, symmetric_eigen(fit.hessian).vectors);
  Vector state(size_ * (size_ + 1) + count_);
  state << frame.mean, frame.factor.reshaped(), Vector::Unit(count_, 0);
  integrator_.begin(0, state, end_time);
}

FactoredGaussian GalerkinFlow::frame_of(const Vector& state) const {
  return {state.head(size_), Matrix::Map(state.data() + size_, size_, size_)};
}

WhitenedFit GalerkinFlow::fit_of(const FactoredGaussian& frame, int order,
                                 const std::function<void(const Ridges&)>& visitor) const {
  Matrix sums = Matrix::Zero(size_, size_ + 1);
  ranks_.agree([&] {
    ridges_.visit(frame, order, ranks_, [&](const Ridges& block) {
      Matrix terms(block.directions.rows(), size_ + 1);
      terms << block.coefficients.col(0), block.coefficients.col(1).asDiagonal() * block.directions;
      add_product(block.directions, terms, Transposed::left, 1, sums);
      visitor(block);
    });
  });
  ranks_.sum_in_place(as_span(sums));
  if (!sums.allFinite()) throw ComputeError("the Gaussian's expectations overflow");
  const WhitenedFit quadratic = ridges_.quadratic_fit(frame);
  return {quadratic.gradient + sums.col(0), quadratic.hessian + sums.rightCols(size_)};
}

void GalerkinFlow::rate(double /*time*/, const Vector& state, Vector& rate) {
  --rates_left_;
  const FactoredGaussian frame = frame_of(state);
  const double* const coefficients = state.data() + state.size() - count_;
  indices_.gradient(coefficients, degree_, gradients_);
  flux_ = (ranks_.is_root() ? 1 / beta_ : 0) * gradients_;
  const WhitenedFit fit = fit_of(frame, 2 * degree_ - 1, [&](const Ridges& block) {
    product_.add(block, coefficients, gradients_, flux_);
  });
  metric_ = metric_of(frame.factor);
  curvature_ = fit.hessian;
  rate.resize(state.size());
  add_product(-metric_, flux_, Transposed::neither, 0, gradients_);
  indices_.gradient_adjoint(gradients_, rate.tail(count_));
  ranks_.sum_in_place({&rate[rate.size() - count_], static_cast<std::size_t>(count_)});

  Matrix pulls(size_, size_ + 1);
  pulls << -fit.gradient, Matrix::Identity(size_, size_) / beta_ - fit.hessian;
  Matrix::Map(rate.data(), size_, size_ + 1) = solve(frame.factor.transpose(), pulls);
}

void GalerkinFlow::begin_step(const Vector& state) {
  // Past this the rounding of the largest coefficients reaches the moments.
  constexpr double largest_coefficient = 1e6;
  const double largest = state.tail(count_ - 1).cwiseAbs().maxCoeff();
  if (!(largest < largest_coefficient)) throw ComputeError("its coefficients diverge");
  if (rates_left_ < 0) throw ComputeError("it is too stiff");
  allowed_ = coefficient_tolerance * std::clamp(largest, 1e-4, 0.1);
  const FactoredGaussian frame = frame_of(state);
  whitener_ = inverse_of(frame.factor);
  const double remoteness = matrix_product(whitener_.cwiseAbs(), frame.mean.cwiseAbs()).maxCoeff();
  whitener_ /= frame_tolerance + 1e-14 * remoteness;
}

void GalerkinFlow::in_tolerances(const Vector& state, VectorOut change) const {
  auto frame = Matrix::Map(change.data(), size_, size_ + 1);
  frame = matrix_product(whitener_, frame);
  change.tail(count_).array() /=
      allowed_ + coefficient_tolerance * state.tail(count_).array().abs();
}

std::unique_ptr<Linearisation> GalerkinFlow::linearise(double /*time*/, const Vector& state) {
  constexpr Index most_differenced = 160;
  if (state.size() <= most_differenced) return nullptr;
  const Vector decays = metric_.diagonal().cwiseProduct(curvature_.diagonal().cwiseMax(1 / beta_));
  const Matrix inverse = inverse_of(frame_of(state).factor);
  const Vector along_axes = cross_product(inverse, matrix_product(curvature_, inverse)).diagonal();
  Vector diagonal = Vector::Zero(state.size());
  Matrix::Map(diagonal.data(), size_, size_ + 1).colwise() = -along_axes.cwiseMax(0);
  auto own = diagonal.tail(count_);
  for (Index index = 0; index < indices_.count(degree_ - 1); ++index) {
    for (Index axis = 0; axis < size_; ++axis) {
      own[indices_.links(index)[axis].raised] = own[index] - decays[axis];
    }
  }
  return std::make_unique<DiagonalLinearisation>(std::move(diagonal));
}

Expansion GalerkinFlow::advance_to(double time) {
  const Vector& state = integrator_.advance_to(time);
  const FactoredGaussian frame = frame_of(state);
  return {frame, metric_of(frame.factor), state.tail(count_), degree_};
}

void GalerkinFlow::persist(State& state) {
  state.keep("integrator", integrator_);
  state.hint("rates_left", rates_left_);
}

Moments moments_of(const Expansion& expansion, const MultiIndices& indices) {
  const Index size = indices.dimension();
  Matrix gradients;
  indices.gradient(expansion.coefficients.data(), 2, gradients);
  const Vector shift = gradients.col(0);
  const Matrix covariance = Matrix::Identity(size, size) + gradients.rightCols(size) -
                            matrix_product(shift, shift.transpose());
  const Matrix& factor = expansion.frame.factor;
  return {expansion.frame.mean + matrix_product(factor, shift),
          symmetric_part(matrix_product(matrix_product(factor, covariance), factor.transpose()))};
}

}  // namespace gaussgap::hermite
