#include "target/regression/regression.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "numerics/algebra/products.hpp"
#include "target/regression/design.hpp"

namespace gaussgap {

Regression::Regression(const RowLoss& loss, RegressionRows rows, Prior prior,
                       std::vector<std::string> names)
    : DataModel(std::move(prior), std::move(names)), loss_(loss), rows_(std::move(rows)) {
  loss.prepare(rows_);
  if (rows_.separation.empty()) rows_.separation = loss.family().separation;
  weighted_ = !weights().isOnes(0);
  require_proper();
}

Regression::Regression(const RowLoss& loss, const Matrix& design, const Vector& responses,
                       double prior_precision, std::vector<std::string> names)
    : Regression(loss,
                 {design, responses, Vector::Zero(design.rows()), Vector::Ones(design.rows())},
                 Prior::normal(design.cols(), prior_precision), std::move(names)) {}

void Regression::require_proper() {
  const auto root_of = [&](const Matrix& columns) {
    return triangular_root(columns, Vector::Ones(rows()), Vector::Zero(columns.cols()));
  };
  const std::vector<Index> flat = prior().heavier_than(0);
  if (!flat.empty()) {
    const Matrix some =
        std::ssize(flat) < dimension() ? Matrix(design()(Eigen::indexing::all, flat)) : Matrix();
    const Matrix& columns = some.size() > 0 ? some : design();
    const Matrix root = root_of(columns);
    require_independent(root, flat);
    const std::optional<Vector> direction =
        rows_.separation.empty() ? std::nullopt : separating_direction(columns, responses(), root);
    if (direction) {
      throw InputError(
          "the posterior is improper under a flat prior: the data are separated, since a "
          "combination of {} {}; drop a predictor or give a finite prior_sd",
          names_along(*direction, root, flat), rows_.separation);
    }
  }

  // Student's t has no variance with up to two degrees of freedom.
  const std::vector<Index> heavy = prior().heavier_than(2);
  if (heavy.size() == flat.size()) return;
  const Matrix columns = design()(Eigen::indexing::all, heavy);
  const Matrix root = root_of(columns);
  std::optional<Vector> direction = collinear_direction(root);
  try {
    if (!direction && !rows_.separation.empty()) {
      direction = separating_direction(columns, responses(), root);
    }
  } catch (const InputError&) {
    return;  // It is undecided, and the posterior is proper either way.
  }
  if (!direction) return;
  remark(fmt::format(
      "The data do not confine a combination of {}, whose priors have heavy tails. The posterior "
      "may then have no variance, and its W2 to any Gaussian be infinite; a prior_df above 2 "
      "avoids that.",
      names_along(*direction, root, heavy)));
}

void Regression::evaluate(const PointsIn& points, VectorOut* values, MatrixOut* gradients) const {
  const Index points_at_once = dimension() < 64 ? 12 : 256;  // for the cache, or for BLAS
  Matrix slopes(cached_rows, std::min(points_at_once, points.rows()));
  Matrix coefficients;  // one point a column
  Matrix sums;
  for_blocks({0, points.rows()}, points_at_once, [&](Index first_point, Index point_count) {
    coefficients = points.middleRows(first_point, point_count).transpose();
    sums.resize(dimension(), point_count);
    for (Index p = 0; p < point_count; ++p) {
      const double value = prior().evaluate(coefficients.col(p), sums.col(p));
      if (values != nullptr) (*values)[first_point + p] = value;
    }
    for_blocks({0, rows()}, cached_rows, [&](Index first, Index count) {
      const PointsIn block = design().middleRows(first, count);
      multiply_rows(block, coefficients, slopes.topLeftCorner(count, point_count));
      for (Index p = 0; p < point_count; ++p) {
        slopes.col(p).head(count) += offsets().segment(first, count);
        const double sum =
            loss().loss_and_slopes({&slopes(0, p), std::size_t(count)}, &responses()[first],
                                   weighted_ ? &weights()[first] : nullptr, values != nullptr);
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
    Matrix sums = prior().curvatures(point).asDiagonal();
    for_blocks({0, rows()}, cached_rows, [&](Index first, Index count) {
      curvatures.resize(count);
      multiply_rows(design().middleRows(first, count), point, curvatures);
      curvatures += offsets().segment(first, count);
      loss().curvatures(as_span(curvatures));
      curvatures.array() *= weights().segment(first, count).array();
      add_weighted_squares(design().middleRows(first, count), curvatures, sums);
    });
    for (Index k = 0; k < sums.size(); ++k) hessians(p, k) = sums(k);
  }
}

// The first step of iteratively reweighted least squares, from the responses themselves.
FactoredGaussian Regression::first_guess() const {
  const auto [predictors, curvatures] = loss_.first_fit(rows_);
  FactoredGaussian guess =
      ridge_fit(design(), predictors - offsets(), curvatures.cwiseProduct(weights()),
                prior().means(), prior().sharpness());
  if (loss_.family().most_curvature) return guess;
  // A row with little weight may be fitted so far above every count that its rate overflows.
  const Eigen::ArrayXd rises = design() * guess.mean;
  const Eigen::ArrayXd room = predictors.maxCoeff() + 3 - offsets().array();
  guess.mean *= (room > 0 && rises > room).select(room / rises, 1).minCoeff();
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
  constexpr double slope_accuracy = 1e-13;  // relative to itself
  const double rounding = sum_rounding();
  Vector sum = prior().precisions().cwiseProduct(law.mean - prior().means());
  Vector errors = rounding * sum.cwiseAbs();
  for_blocks({0, rows()}, cached_rows, [&](Index first, Index count) {
    const PointsIn block = design().middleRows(first, count);
    const Matrix sizes = block.cwiseAbs();
    const auto of_block = [&](const Vector& all) { return all.segment(first, count).array(); };
    const Vector predictors = (block * law.mean).array() + of_block(offsets());
    const Vector blur = rounding_of(dimension() + 4) *
                        ((sizes * law.mean.cwiseAbs()).array() + of_block(offsets()).abs());
    // l' rises, so its values at both ends of a predictor's rounding error hold the true one.
    const Eigen::ArrayXd low = loss().slopes(predictors - blur);
    const Eigen::ArrayXd high = loss().slopes(predictors + blur);
    add_cross_products(block, Vector(of_block(weights()) * (low - of_block(responses()))), sum);
    add_cross_products(sizes,
                       Vector(of_block(weights()) * ((high - low).abs() + row_underflow +
                                                     2 * (rounding + slope_accuracy) *
                                                         (high.abs() + of_block(responses())))),
                       errors);
  });
  const Matrix transposed = law.factor.transpose();
  return (1 + rounding) * ((transposed * sum).norm() + (transposed.cwiseAbs() * errors).norm());
}

Regularity Regression::regularity() const {
  const bool affine = loss_.family().quadratic && prior().is_normal_or_flat();
  return {affine ? std::optional(1) : std::nullopt};
}

// Unless the loss is quadratic, its curvature vanishes far away, and only the prior's holds there.
void Regression::bound_curvature(Constants& known) const {
  known.alpha = prior().least_curvatures().minCoeff();
  const std::optional<double> most = loss_.family().most_curvature;
  if (!most) {
    known.why_missing = "the curvature of this likelihood has no upper limit";
    return;
  }
  Matrix gram = Matrix::Zero(dimension(), dimension());
  for_blocks({0, rows()}, cached_rows, [&](Index first, Index count) {
    add_weighted_squares(design().middleRows(first, count), weights().segment(first, count), gram);
  });
  gram *= *most;
  // An entry's error is relative to the root of the product of its two diagonal entries.
  const Vector errors = 2 * static_cast<double>(dimension()) * sum_rounding() * gram.diagonal();
  const auto with_diagonal = [&](const Vector& prior_part, double sign) {
    Matrix sum = gram;
    sum.diagonal() += prior_part + sign * (errors + rounding_of(2) * prior_part.cwiseAbs());
    return sum;
  };
  known.greatest_hessian = with_diagonal(prior().greatest_curvatures(), 1);
  known.smoothness = eigenvalue_range(known.greatest_hessian).hi;
  known.least_hessian = prior().least_curvatures().asDiagonal();
  if (!loss_.family().quadratic) return;
  known.least_hessian = with_diagonal(prior().least_curvatures(), -1);
  known.alpha = std::max(*known.alpha, eigenvalue_range(known.least_hessian).lo);
}

const Constants& Regression::constants() const {
  if (constants_) return *constants_;
  Constants& known = constants_.emplace();
  bound_curvature(known);
  const double alpha = known.alpha.value();
  if (alpha > 0 && prior().is_normal_or_flat()) {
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
