#include "variational/lambert_system.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "expectations/estimated/vector_field.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/blas.hpp"

namespace gaussgap {
namespace {

/// Seven stages and the control of their error need only a glimpse of a pulse.
constexpr double flow_coarseness = 4;

template <class Packed>
void unpack_triangle(const Packed& packed, Matrix& matrix) {
  const Index size = matrix.rows();
  for (Index j = 0, k = size; j < size; ++j) {
    for (Index i = j; i < size; ++i) matrix(i, j) = matrix(j, i) = packed[k++];
  }
}

template <class Packed>
void pack_triangle(const Matrix& matrix, Packed& packed) {
  const Index size = matrix.rows();
  for (Index j = 0, k = size; j < size; ++j) {
    for (Index i = j; i < size; ++i) packed[k++] = matrix(i, j);
  }
}

/// The flow's Jacobian with the slope H held fixed. It is diagonal in H's eigenvectors, so a solve
/// costs d^3 where the full Jacobian's would cost d^6.
class FrozenSlope final : public Linearisation {
 public:
  explicit FrozenSlope(const Matrix& slope)
      : modes_(symmetric_eigen(symmetric_part(slope))), to_modes_(modes_.vectors.transpose()) {}

  void solve(Index shift, std::span<std::complex<double>> vector) const override {
    const Index size = modes_.values.size();
    const Eigen::Map<Eigen::VectorXcd> packed(vector.data(), static_cast<Index>(vector.size()));
    const bool is_complex = shifts_[shift].imag() != 0;
    Moments real = rotated(unpack_moments(packed.real(), size), to_modes_);
    Moments imaginary = unpack_moments(packed.imag(), size);
    if (is_complex) imaginary = rotated(imaginary, to_modes_);
    const auto divide = [&](double& real_part, double& imaginary_part, double rate) {
      const std::complex<double> divisor = shifts_[shift] + rate;
      const std::complex<double> quotient =
          std::complex(real_part, imaginary_part) * std::conj(divisor) / std::norm(divisor);
      real_part = quotient.real();
      imaginary_part = quotient.imag();
    };
    for (Index j = 0; j < size; ++j) {
      divide(real.mean[j], imaginary.mean[j], modes_.values[j]);
      for (Index i = 0; i < size; ++i) {
        divide(real.covariance(i, j), imaginary.covariance(i, j),
               modes_.values[i] + modes_.values[j]);
      }
    }
    const Vector real_parts = pack_moments(rotated(real, modes_.vectors));
    const Vector imaginary_parts =
        pack_moments(is_complex ? rotated(imaginary, modes_.vectors) : imaginary);
    for (Index k = 0; k < real_parts.size(); ++k) vector[k] = {real_parts[k], imaginary_parts[k]};
  }

 private:
  static Moments rotated(const Moments& moments, const Matrix& rotation) {
    Moments turned{rotation * moments.mean, Matrix(rotation.rows(), rotation.rows())};
    add_product(matrix_product(rotation, moments.covariance), rotation, Transposed::right, 0,
                turned.covariance);
    return turned;
  }

  SymmetricEigen modes_;
  Matrix to_modes_;
};

}  // namespace

Vector pack_moments(const Moments& moments) {
  const Index size = moments.mean.size();
  Vector packed(size * (size + 3) / 2);
  packed.head(size) = moments.mean;
  pack_triangle(moments.covariance, packed);
  return packed;
}

Moments unpack_moments(const Vector& packed, Index dimension) {
  Moments moments{packed.head(dimension), Matrix(dimension, dimension)};
  unpack_triangle(packed, moments.covariance);
  return moments;
}

LambertSystem::LambertSystem(const Dynamics& dynamics, const LambertOptions& options,
                             const Communicator& ranks)
    : dynamics_(dynamics),
      options_(options),
      solver_(dynamics, ranks),
      time_features_(dynamics, flow_coarseness),
      stride_check_(dynamics, ranks),
      noise_(AdditiveNoise::of(dynamics)),
      square_(dynamics.dimension(), dynamics.dimension()) {}

double LambertSystem::step_tolerance() const { return options_.tolerance / 20; }

Expectations LambertSystem::expectations(const Gaussian& law, double time, bool residual) const {
  return solver_(law, options_.clock_offset + time,
                 {step_tolerance() / 5, residual, options_.samples});
}

Expectations LambertSystem::cubature(const Gaussian& law, double time) const {
  // Wider than the Jacobian's differences, so that Newton's method sees a slope across a jump.
  const double smear = std::min(20 * options_.tolerance, 0.05);
  return cubature_expectations(dynamics_, law, options_.clock_offset + time, smear);
}

Moments LambertSystem::velocity(const Gaussian& law, double time, const Expectations& field) const {
  Moments velocity{-field.mean, noise_ ? noise_->at(options_.clock_offset + time) : Matrix()};
  if (!noise_) {
    const MeanDiffusion mean =
        solver_.diffusion(law, options_.clock_offset + time, step_tolerance() / 5);
    velocity.covariance = mean.diagonal.asDiagonal();
    diffusion_error_ = mean.error / std::sqrt(law.principal().values[0]);
  }
  Matrix& change = velocity.covariance;
  change -= matrix_product(field.slope, law.covariance());
  for (Index j = 0; j < change.cols(); ++j) {
    for (Index i = j; i < change.rows(); ++i)
      change(i, j) = change(j, i) = change(i, j) + change(j, i);
  }
  return velocity;
}

void LambertSystem::rate(double time, const Vector& state, Vector& rate) {
  time = std::clamp(time, stretch_.first, stretch_.last);
  unpack_triangle(state, square_);
  const Gaussian law(state.head(square_.rows()), square_);
  latest_ = options_.cubature ? cubature(law, time) : expectations(law, time, false);
  rate = pack_moments(velocity(law, time, latest_));
  // Both are what the error of quadrature adds to the speed in W2.
  rate_errors_[rates_++ % rate_errors_.size()] = latest_.fit_error + diffusion_error_;
}

LambertSystem::StepError LambertSystem::last_step_error() const {
  return {*std::max_element(rate_errors_.begin(), rate_errors_.end()), tolerance_,
          symmetric_eigenvalues(symmetric_part(latest_.slope))[0]};
}

double LambertSystem::next_stop(double time, double until) {
  if (time_features_.empty()) return until;
  const double offset = options_.clock_offset;
  const auto [end, first, last] = time_features_.stretch(offset + time, offset + until);
  stretch_ = {end == offset + until ? until : end - offset, first - offset, last - offset};
  return stretch_.end;
}

double LambertSystem::trusted_share(double time, double size,
                                    const std::function<Vector(double)>& path) const {
  return stride_check_.trusted_share(options_.clock_offset + time, size, [&](double share) {
    return unpack_moments(path(share), square_.rows());
  });
}

void LambertSystem::begin_step(const Vector& state) {
  const Index size = square_.rows();
  unpack_triangle(state, square_);
  const Gaussian law(state.head(size), square_);
  whitener_ = unwhitened(Matrix::Identity(size, size), smooth_factor(law));
  // Rounding limits what can be asked of a law that is far from the origin or nearly singular.
  const Matrix magnitudes = whitener_.cwiseAbs();
  const double remoteness = (magnitudes * law.mean().cwiseAbs()).maxCoeff();
  const double thinness = (magnitudes * square_.diagonal().cwiseSqrt()).maxCoeff();
  const double rounding =
      64 * std::numeric_limits<double>::epsilon() * (remoteness + thinness * thinness);
  tolerance_ = step_tolerance() + std::min(rounding, 1e-3);
}

void LambertSystem::in_tolerances(const Vector& /*state*/, VectorOut change) const {
  const Index size = square_.rows();
  unpack_triangle(change, square_);
  product_.resize(size, size);
  add_product(whitener_, square_, Transposed::neither, 0, product_);
  add_product(product_, whitener_, Transposed::right, 0, square_);
  pack_triangle(square_, change);
  product_.col(0).noalias() = whitener_ * change.head(size);
  change.head(size) = product_.col(0);
  change /= tolerance_;
}

std::unique_ptr<Linearisation> LambertSystem::linearise(double /*time*/, const Vector& state) {
  // Steps gain nothing from being more accurate than the quadrature could be made.
  if (latest_.statistical || !latest_.converged) {
    unpack_triangle(state, square_);
    const double spread = field_spread(latest_, {state.head(square_.rows()), square_});
    tolerance_ += std::min(0.1 * latest_.fit_error / (spread + 1e-300), 1e-3);
  }
  // The stand-in leaves out a drift's rotation, so differences pay for longer there.
  const Index most_differenced = dynamics_.is_gradient() ? 4 : 10;
  if (square_.rows() <= most_differenced) return nullptr;
  return std::make_unique<FrozenSlope>(latest_.slope);
}

}  // namespace gaussgap
