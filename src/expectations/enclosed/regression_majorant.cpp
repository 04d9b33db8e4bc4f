#include "expectations/enclosed/regression_majorant.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "gaussian/matrix_bounds.hpp"
#include "numerics/algebra/products.hpp"
#include "target/regression/residual_parts.hpp"

namespace gaussgap {
namespace {

/// The majorants grow without limit as the wobble nears 1, where a variance may vanish.
constexpr double most_wobble = 0.8;
/// A wider disc would seldom lower the degree, which is at least 2.
constexpr double widest_radius = 300;
constexpr double least_radius = 1.2;
/// The degree changes slowly with the radius, so few radii need trying.
constexpr double radius_step = 1.4;
/// Higher orders need many nodes and tighten the bound little, so only half of them are summed.
constexpr int last_cheap_order = 7;
/// The slack is usually about this share of the residual.
constexpr double usual_slack = 0.01;

/// Past so many terms the tensor of order 2 takes most of a node's time. It is then summed only if
/// it can lower the residual by this factor, which it cannot under a wide Gaussian.
constexpr double dear_tensor = 1e7;
constexpr double least_tensor_gain = 1.1;

/// The root of Schur's bound is about proportional to these: for the orders above 2, and from 2 on.
void add_schur_sums(const RowLoss& loss, const WhitenedRows& block, std::array<double, 2>& sums) {
  const RowExpansions series = loss.expand(block.centres, block.spreads, 2);
  const Eigen::ArrayXd rests = ResidualParts::rests(block, series, loss.family());
  const auto scales = block.weights.array() * block.spreads.array().square();
  sums[0] += (scales * rests.sqrt()).sum();
  sums[1] += (scales * (rests + series.curvature.col(1).array().square() / 2).sqrt()).sum();
}

Vector powers_of(double radius, Index count) {
  Vector powers = Vector::Ones(count);
  for (Index k = 1; k < count; ++k) powers[k] = radius * powers[k - 1];
  return powers;
}

/// The sum of the half axes of the largest ellipse in the disc with its foci at -1 and 1.
double ellipse_within(double radius) { return radius + std::sqrt(radius * radius - 1); }

}  // namespace

// Bernstein's bound. The extra hundredth covers all the rounding of the majorants.
double PathMajorant::error_share(int degree) const {
  const double ellipse = ellipse_within(radius);
  return 4.04 * std::pow(ellipse, -degree) / (ellipse - 1);
}

double PathMajorant::degree_for(double size, double target) const {
  if (!std::isfinite(size)) return INFINITY;
  return std::log(error_share(0) * size / target) / std::log(ellipse_within(radius));
}

MovingRows::MovingRows(const Regression& model, const GaussianPath& path,
                       const FactoredGaussian& middle, const Communicator& ranks)
    : model_(model), ranks_(ranks) {
  const Index size = model.dimension();
  const Range mine = ranks.share(model.rows());
  const Whitening whitening(middle.factor);
  const Matrix exact = Matrix::Zero(size, size);
  Matrix means(size, std::ssize(path.mean));
  centre_errors_.resize(means.cols());
  for (Index k = 0; k < means.cols(); ++k) {
    means.col(k) = path.mean[k];
    centre_errors_[k] = rounding_of(2 * size) * whitening.largest_norm(path.mean[k]);
  }
  wobbles_.resize(std::ssize(path.covariance));
  wobbles_[0] = whitening.gap_to(path.covariance[0], exact);
  for (Index k = 1; k < wobbles_.size(); ++k) {
    wobbles_[k] = whitening.form_norm(path.covariance[k], exact);
  }
  // The wobble is taken about each row's computed variance.
  const double blur = whitening.blur(Vector::Zero(size));
  wobbles_ *= 1 + 3 * blur;
  wobbles_[0] += 3 * blur;

  centres_.resize(mine.size(), means.cols());
  spreads_.resize(mine.size());
  lengths_.resize(mine.size());
  const bool may_drop_tensor =
      path.mean.size() > 1 && ResidualParts::affordable_order(model.rows(), size, INFINITY) == 2 &&
      static_cast<double>(model.rows()) * SymmetricTensor::entries(size, 3) > dear_tensor;
  std::array<double, 2> schur_sums{};  // with the tensor, and without
  model.for_rows(middle, ranks, [&](const WhitenedRows& block) {
    if (may_drop_tensor) add_schur_sums(model.loss(), block, schur_sums);
    const Index count = block.spreads.size();
    const PointsIn rows = model.design().middleRows(block.first, count);
    multiply_rows(rows, means, centres_.middleRows(block.first - mine.begin, count));
    centres_.col(0).segment(block.first - mine.begin, count) = block.centres;
    spreads_.segment(block.first - mine.begin, count) = block.spreads;
    lengths_.segment(block.first - mine.begin, count) = rows.rowwise().norm();
  });
  order_ = ResidualParts::affordable_order(model.rows(), size,
                                           ranks.max(mine.size() > 0 ? spreads_.maxCoeff() : 0));
  if (path.mean.size() > 1) order_ = std::min(order_, (order_ + last_cheap_order) / 2);
  ranks.sum_in_place(schur_sums);
  if (schur_sums[1] < least_tensor_gain * schur_sums[0]) order_ = 1;
}

double MovingRows::wobble_within(double radius) const {
  return wobbles_.dot(powers_of(radius, wobbles_.size()));
}

PathMajorant MovingRows::majorant_within(double radius) const {
  PathMajorant majorant{radius, wobble_within(radius), 0, Vector(spreads_.size())};
  Vector powers = powers_of(radius, centres_.cols());
  const double centre_error = centre_errors_.dot(powers);
  powers[0] = 0;
  const int order = std::max(order_, 2);
  const Index first_row = ranks_.share(model_.rows()).begin;
  std::array<double, 3> sums{};  // for the fit, and two traces
  for_blocks({0, spreads_.size()}, cached_rows, [&](Index first, Index count) {
    const auto spreads = spreads_.segment(first, count).array();
    const auto lengths = lengths_.segment(first, count).array();
    ComplexRows rows{centres_.col(0).segment(first, count), Vector(count), spreads.square(),
                     majorant.wobble};
    multiply_rows(centres_.middleRows(first, count).cwiseAbs(), powers, rows.reaches);
    rows.reaches.array() += centre_error * spreads;
    const RowMajorants sizes = model_.loss().majorants(rows, order);
    const auto weights = model_.weights().segment(first_row + first, count).array();

    Eigen::ArrayXd parts = Eigen::ArrayXd::Zero(count);
    for (int k = 1; k < order; ++k) parts += sizes.curvature.col(k).array().square() / (k + 1);
    const Eigen::ArrayXd wide_rest = (sizes.slope_square.array() + sizes.slope.array().square()) /
                                         ((1 - majorant.wobble) * rows.variances.array()) +
                                     sizes.curvature.col(0).array().square() + parts;
    const Eigen::ArrayXd roots =
        weights * (parts + (spreads <= model_.loss().family().cancelling_spread)
                               .select(sizes.curvature_rest.array() / (order + 1), wide_rest))
                      .sqrt();
    majorant.rows.segment(first, count) = roots;
    sums[0] += (weights * lengths *
                (sizes.slope.array() +
                 std::sqrt(1 + majorant.wobble) * spreads * sizes.curvature.col(0).array()))
                   .sum();
    sums[1] += (roots * lengths.square()).sum();
    sums[2] += (roots * spreads.square()).sum();
  });
  ranks_.sum_in_place(sums);
  majorant.fit = sums[0];
  majorant.rough_residual = sums[1] * sums[2] / static_cast<double>(model_.dimension());
  return majorant;
}

PathMajorant MovingRows::best_majorant(double slack) const {
  // A disc is useless once the typical centre moves by several units and spreads.
  Vector moves = centres_.cwiseAbs().colwise().sum();
  moves[0] = 0;
  ranks_.sum_in_place(as_span(moves));
  const double most_move =
      ranks_.sum(2 * static_cast<double>(spreads_.size()) + 4 * spreads_.sum());
  const auto is_useless = [&](double radius) {
    return radius > 2 && moves.dot(powers_of(radius, moves.size())) > most_move;
  };
  double radius = widest_radius;
  while (radius >= least_radius &&
         (!(wobble_within(radius) <= most_wobble) || is_useless(radius))) {
    radius /= 1.1;
  }

  PathMajorant best;
  double least = INFINITY;
  for (; radius >= least_radius && least > 2; radius /= radius_step) {
    PathMajorant trial = majorant_within(radius);
    double degree = trial.degree_for(trial.fit, slack / 2);
    // A residual that overflows everywhere must not cost the fit its enclosure.
    degree = std::max(degree,
                      std::min(trial.degree_for(trial.rough_residual, slack * slack / usual_slack),
                               100 + degree));
    if (std::isfinite(least) && degree >= least) break;
    least = degree;
    best = std::move(trial);
  }
  return best;
}

}  // namespace gaussgap
