#include "target/regression/regression.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/algebra/products.hpp"
#include "target/regression/design.hpp"

namespace gaussgap {
namespace {

/// The names of the coefficients that take part in a direction, whose columns have these lengths.
std::string coefficients_along(const Vector& direction, const Vector& lengths,
                               const std::vector<std::string>& names) {
  const Vector parts = direction.cwiseProduct(lengths).cwiseAbs();
  std::string list;
  for (Index j = 0; j < parts.size(); ++j) {
    if (direction[j] == 0 || parts[j] < 1e-7 * parts.maxCoeff()) continue;
    list += fmt::format("{}\"{}\"", list.empty() ? "" : ", ", names[j]);
  }
  return list;
}

}  // namespace

Regression::Regression(const RowLoss& loss, Matrix design, Vector responses, double prior_precision,
                       std::vector<std::string> names)
    : loss_(loss),
      design_(std::move(design)),
      responses_(std::move(responses)),
      prior_precision_(prior_precision),
      names_(std::move(names)) {
  loss.prepare(design_, responses_);
  if (prior_precision_ == 0) require_proper();
}

void Regression::require_proper() const {
  const Matrix root = triangular_root(design_, Vector::Ones(rows()), 0);
  const Vector lengths = root.colwise().norm();
  if (const auto direction = collinear_direction(root)) {
    throw InputError(
        "the posterior is improper under a flat prior: the columns are collinear, since a "
        "combination of {} is zero in every row; drop a predictor or give a finite prior_sd",
        coefficients_along(*direction, lengths, names_));
  }
  if (const auto direction = separating_direction(design_, responses_, root)) {
    throw InputError(
        "the posterior is improper under a flat prior: the data are separated, since a combination "
        "of {} {}; drop a predictor or give a finite prior_sd",
        coefficients_along(*direction, lengths, names_), loss_.family().separation);
  }
}

void Regression::evaluate(const PointsIn& points, VectorOut* values, MatrixOut* gradients) const {
  const Index points_at_once = dimension() < 64 ? 12 : 256;  // for the cache, or for BLAS
  Matrix slopes(cached_rows, std::min(points_at_once, points.rows()));
  Matrix coefficients;  // one point a column
  Matrix sums;
  for_blocks({0, points.rows()}, points_at_once, [&](Index first_point, Index point_count) {
    coefficients = points.middleRows(first_point, point_count).transpose();
    sums = prior_precision_ * coefficients;
    for (Index p = 0; values != nullptr && p < point_count; ++p) {
      double& value = (*values)[first_point + p] = 0;
      for (Index j = 0; j < dimension(); ++j) value += sums(j, p) * coefficients(j, p) / 2;
    }
    for_blocks({0, rows()}, cached_rows, [&](Index first, Index count) {
      const PointsIn block = design_.middleRows(first, count);
      multiply_rows(block, coefficients, slopes.topLeftCorner(count, point_count));
      for (Index p = 0; p < point_count; ++p) {
        const double sum = loss().loss_and_slopes({&slopes(0, p), std::size_t(count)},
                                                  responses_.data() + first, values != nullptr);
        if (values != nullptr) (*values)[first_point + p] += sum;
      }
      if (gradients != nullptr) {
        add_cross_products(block, slopes.topLeftCorner(count, point_count), sums);
      }
    });
    if (gradients != nullptr) gradients->middleRows(first_point, point_count) = sums.transpose();
  });
}

void Regression::value(const PointsIn& points, VectorOut values) const {
  evaluate(points, &values, nullptr);
}

void Regression::gradient(const PointsIn& points, MatrixOut gradients) const {
  evaluate(points, nullptr, &gradients);
}

void Regression::value_and_gradient(const PointsIn& points, VectorOut values,
                                    MatrixOut gradients) const {
  evaluate(points, &values, &gradients);
}

void Regression::hessian(const PointsIn& points, MatrixOut hessians) const {
  Vector curvatures;
  for (Index p = 0; p < points.rows(); ++p) {
    const Vector point = points.row(p);
    Matrix sums = prior_precision_ * Matrix::Identity(dimension(), dimension());
    for_blocks({0, rows()}, cached_rows, [&](Index first, Index count) {
      curvatures.resize(count);
      multiply_rows(design_.middleRows(first, count), point, curvatures);
      loss().curvatures(as_span(curvatures));
      add_weighted_squares(design_.middleRows(first, count), curvatures, sums);
    });
    for (Index k = 0; k < sums.size(); ++k) hessians(p, k) = sums(k);
  }
}

// The first step of iteratively reweighted least squares, from the responses themselves.
FactoredGaussian Regression::first_guess() const {
  const auto [predictors, weights] = loss_.first_fit(responses_);
  FactoredGaussian guess{Vector::Zero(dimension()),
                         invert_upper(triangular_root(design_, weights, prior_precision_))};
  Vector pull = Vector::Zero(dimension());
  add_cross_products(design_, Vector(weights.cwiseProduct(predictors)), pull);
  guess.mean = guess.factor * (guess.factor.transpose() * pull);
  // A row with little weight may be fitted so far above every count that its rate overflows.
  const double highest = (design_ * guess.mean).maxCoeff();
  const double ceiling = predictors.maxCoeff() + 3;
  if (highest > ceiling) guess.mean *= ceiling / highest;
  return guess;
}

Vector Regression::approach_mode() const {
  Matrix point = first_guess().mean.transpose();
  Matrix slope(1, dimension());
  Matrix curvature(1, dimension() * dimension());
  Vector height(1);
  Vector trial_height(1);
  value_and_gradient(point, height, slope);
  for (int iteration = 0; iteration < 50; ++iteration) {
    hessian(point, curvature);
    Matrix step =
        solve(Eigen::Map<Matrix>(curvature.data(), dimension(), dimension()), slope.transpose())
            .transpose();
    for (int halving = 0; halving < 30; ++halving, step /= 2) {
      value(Matrix(point - step), trial_height);
      if (trial_height[0] <= height[0]) break;
    }
    if (!(trial_height[0] < height[0])) break;
    point -= step;
    value_and_gradient(point, height, slope);
  }
  return point.transpose();
}

// A block's sum joins those of the blocks before it, and then those of the other ranks.
double Regression::sum_rounding(const Communicator& ranks) const {
  const Index steps = std::min(rows(), cached_rows) + rows() / cached_rows + ranks.size();
  return static_cast<double>(steps + 2 * dimension() + 4 * Index{highest_row_order}) *
         std::numeric_limits<double>::epsilon();
}

double Regression::gradient_bound(const FactoredGaussian& law) const {
  const double rounding = sum_rounding();
  Vector sum = prior_precision_ * law.mean;
  Vector errors = rounding * sum.cwiseAbs();
  for_blocks({0, rows()}, cached_rows, [&](Index first, Index count) {
    const PointsIn block = design_.middleRows(first, count);
    const Matrix sizes = block.cwiseAbs();
    const Vector predictors = block * law.mean;
    const Vector blur = static_cast<double>(dimension() + 2) *
                        std::numeric_limits<double>::epsilon() * (sizes * law.mean.cwiseAbs());
    // l' rises, so its values at both ends of a predictor's rounding error hold the true one.
    Vector low = predictors - blur;
    Vector high = predictors + blur;
    loss().loss_and_slopes(as_span(low), responses_.data() + first, false);
    loss().loss_and_slopes(as_span(high), responses_.data() + first, false);
    add_cross_products(block, low, sum);
    add_cross_products(
        sizes,
        Vector((high - low).array().abs() + row_underflow +
               2 * rounding * (high.cwiseAbs() + responses_.segment(first, count)).array()),
        errors);
  });
  const Matrix transposed = law.factor.transpose();
  return (1 + rounding) * ((transposed * sum).norm() + (transposed.cwiseAbs() * errors).norm());
}

const Constants& Regression::constants() const {
  if (constants_) return *constants_;
  Constants& known = constants_.emplace();
  // The likelihood's curvature vanishes far away, so only the prior's holds everywhere.
  const double alpha = prior_precision_;
  known.alpha = alpha;
  if (const std::optional<double> most = loss_.family().most_curvature) {
    Matrix gram = Matrix::Zero(dimension(), dimension());
    for_blocks({0, rows()}, cached_rows, [&](Index first, Index count) {
      add_weighted_squares(design_.middleRows(first, count), Vector::Ones(count), gram);
    });
    known.smoothness =
        alpha + (symmetric_eigenvalues(gram).maxCoeff() + sum_rounding() * gram.trace()) * *most;
  } else {
    known.why_missing = "the curvature of this likelihood has no upper limit";
  }
  if (alpha > 0) {
    // This holds about any centre, and is best about the mode.
    known.center = approach_mode();
    const Matrix identity = Matrix::Identity(dimension(), dimension());
    known.moment_profile = [alpha, pull = gradient_bound({known.center, identity})](double z) {
      return alpha * z - pull * std::sqrt(z);
    };
  }
  return known;
}

}  // namespace gaussgap
