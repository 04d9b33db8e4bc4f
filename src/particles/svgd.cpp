#include "particles/svgd.hpp"

#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/simd/vector_math.hpp"
#include "particles/pair_distances.hpp"

namespace gaussgap {
namespace {

GAUSSGAP_VECTORISED void to_exponents(double* squares, Index count, double scale) {
  // Far pairs get a negligible weight and not a subnormal one, which is slow.
#pragma omp simd
  for (Index i = 0; i < count; ++i) squares[i] = std::max(std::abs(squares[i]) * scale, -300.0);
}

/// K loads, for the symmetric kernel matrix K. Collective.
Matrix apply_kernel(const PairDistances& pairs, double bandwidth, const Matrix& loads,
                    const Communicator& ranks) {
  Matrix sums = Matrix::Zero(loads.rows(), loads.cols());
  Matrix product;
  pairs.for_each_tile([&](Index first_row, Index first_column, Matrix& tile) {
    to_exponents(tile.data(), tile.size(), -1 / bandwidth);
    vector_math::exp(as_span(tile));
    product.resize(tile.rows(), loads.cols());
    multiply_rows(tile, loads.middleRows(first_column, tile.cols()), product);
    sums.middleRows(first_row, tile.rows()) += product;
    add_cross_products(tile, loads.middleRows(first_row, tile.rows()),
                       sums.middleRows(first_column, tile.cols()));
  });
  ranks.sum_in_place(as_span(sums));
  return sums + loads;
}

/// The least-squares fit of values at the particles by an affine function of the centred position.
struct AffineFit {
  AffineFit(const Matrix& values, const Matrix& centred, const Matrix& precision)
      : mean(values.colwise().mean()), slope(Matrix::Zero(centred.cols(), centred.cols())) {
    add_cross_products(centred, values.rowwise() - mean, slope);
    slope = precision * slope / static_cast<double>(centred.rows());
  }

  Matrix at(const Matrix& centred) const {
    Matrix values(centred.rows(), centred.cols());
    multiply_rows(centred, slope, values);
    return values.rowwise() + mean;
  }

  Eigen::RowVectorXd mean;
  Matrix slope;  ///< multiplies rows from the right
};

}  // namespace

Svgd::Svgd(const Dynamics& dynamics, Cloud start, const ParticleOptions& options, SvgdKernel kernel)
    : dynamics_(&dynamics),
      options_(options),
      kernel_(kernel),
      cloud_(std::move(start)),
      median_(std::sqrt(1.5 * cloud_.moments().covariance.trace())),
      earlier_median_(median_) {}

void Svgd::advance_to(Index steps) {
  for (; steps_ < steps; ++steps_) {
    const Matrix all = velocities();
    watch_for_oscillation(all);
    Matrix& positions = cloud_.positions();
    positions += options_.step * all.middleRows(cloud_.owned().begin, positions.rows());
    cloud_.ranks().agree([&] {
      const Index lost = first_lost_row(positions);
      if (lost < 0) return;
      throw ComputeError(
          "at t = {:g} particle {} is not finite: the step {:g} is past the stable range",
          time() + options_.step, cloud_.owned().begin + lost, options_.step);
    });
  }
}

Matrix Svgd::gather_drifts() const {
  Cloud drifts = cloud_;
  cloud_.ranks().agree([&] {
    cloud_.for_each_block([&](Index row, Index count) {
      dynamics_->drift(cloud_.positions().middleRows(row, count), 0,
                       drifts.positions().middleRows(row, count));
    });
    const Index lost = first_lost_row(drifts.positions());
    if (lost < 0) return;
    throw ComputeError(
        "at t = {:g} the gradient is not finite at particle {}, which is at {}: the target is "
        "undefined there, or the step {:g} is past the stable range",
        time(), cloud_.owned().begin + lost, describe_particle(cloud_.positions(), lost),
        options_.step);
  });
  return drifts.gather();
}

// With P the projection on affine functions and K the plain kernel, the affine kernel is
// P + (I - P) K (I - P). Both terms are then damped, by positive definite factors that leave the
// resting state where it is.
Matrix Svgd::velocities() {
  Matrix centred = cloud_.gather();
  centred.rowwise() -= centred.colwise().mean().eval();
  const Matrix drifts = gather_drifts();
  if (kernel_ == SvgdKernel::plain) return plain_velocities(centred, drifts);

  Matrix covariance = Matrix::Zero(centred.cols(), centred.cols());
  add_cross_products(centred, centred, covariance);
  const SymmetricEigen spread = symmetric_eigen(covariance / static_cast<double>(cloud_.count()));
  if (spread.values[0] <= 0) {
    throw ComputeError("at t = {:g} the particles lie in a plane, so the kernel is singular",
                       time());
  }
  const Matrix precision = spread.with_values(spread.values.cwiseInverse());
  AffineFit flow(drifts, centred, precision);
  const SymmetricEigen curvature = symmetric_eigen(-symmetric_part(flow.slope));
  flow.slope += precision / dynamics_->beta();
  Matrix shaping = plain_velocities(centred, drifts - flow.at(centred));
  shaping -= AffineFit(shaping, centred, precision).at(centred);

  // The repulsion within a cloud that is spreading fast has about ten times the spreading's rate.
  const double step = options_.step;
  const double spreading = symmetric_eigenvalues(symmetric_part(flow.slope)).maxCoeff();
  shaping /= std::max(1.0, 10 * step * spreading);
  // Entropy alone then adds exactly 2 step / beta to each variance, however small.
  const Eigen::ArrayXd growths = 2 * step / (dynamics_->beta() * spread.values.array());
  flow.slope = spread.with_values(2 / (1 + (1 + growths).sqrt())) * flow.slope;
  // No step goes more than half way down a valley.
  const Matrix brake =
      curvature.with_values((2 * step * curvature.values.array()).max(1).inverse());
  flow.mean *= brake;
  flow.slope *= brake;
  return flow.at(centred) + shaping;
}

// With c = 2 / (beta w), N times the velocity of particle i is
// sum_j K_ij (f_j - c x_j) + c x_i sum_j K_ij.
Matrix Svgd::plain_velocities(Matrix points, const Matrix& drifts) {
  const PairDistances pairs(points, cloud_.ranks());
  earlier_median_ = std::exchange(median_, pairs.median(median_ * median_ / earlier_median_));
  const auto count = static_cast<double>(cloud_.count());
  const double bandwidth = median_ * median_ / std::log(count);
  if (!std::isnormal(bandwidth)) {
    throw ComputeError("at t = {:g} most particles coincide, so the kernel has no width", time());
  }

  const Index size = cloud_.dimension();
  points *= 2 / (dynamics_->beta() * bandwidth);
  Matrix loads = Matrix::Ones(points.rows(), size + 1);
  loads.leftCols(size) = drifts - points;
  const Matrix sums = apply_kernel(pairs, bandwidth, loads, cloud_.ranks());
  scale_rows(points, sums.col(size), points);
  return (sums.leftCols(size) + points) / count;
}

// The bandwidth grows with the cloud, so an unstable run often swings for ever and never overflows.
void Svgd::watch_for_oscillation(const Matrix& velocities) {
  const double speed = velocities.norm();
  const double last_speed = last_velocities_.norm();
  const bool moving = options_.step * speed > 1e-4 * median_ * std::sqrt(double(cloud_.count()));
  const bool reversed = steps_ > 0 && moving &&
                        velocities.cwiseProduct(last_velocities_).sum() < -0.5 * speed * last_speed;
  if (reversed && reversals_ == 0) speed_before_ = last_speed;
  reversals_ = reversed ? reversals_ + 1 : 0;
  last_velocities_ = velocities;
  const bool undamped = reversals_ % 4 == 0 && speed > 0.99 * speed_before_;
  if (reversed && (undamped || speed > 10 * last_speed)) {
    throw ComputeError(
        "at t = {:g} the step {:g} is past the stable range: the particles swing back and forth "
        "without settling; use a smaller step",
        time(), options_.step);
  }
  if (reversals_ % 4 == 0) speed_before_ = speed;
}

void Svgd::persist(State& state) {
  state.keep("steps", steps_);
  state.keep("cloud", cloud_);
  state.hint("median", median_);
  state.hint("earlier_median", earlier_median_);
  state.hint("last_velocities", last_velocities_);
  state.hint("reversals", reversals_);
  state.hint("speed_before", speed_before_);
}

}  // namespace gaussgap
