#include "target/regression/unknown_noise.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/algebra/products.hpp"
#include "target/regression/design.hpp"

namespace gaussgap {

/// Under a Gaussian, s is its mean plus along . Z, and the misfits are affine in Z. A factor of
/// exp(-k s) in an expectation shifts Z by -k along.
struct UnknownNoise::Whitened {
  Whitened(const UnknownNoise& model, const FactoredGaussian& law)
      : mean(law.mean[model.coefficients()]),
        along(law.factor.row(model.coefficients())),
        misfits(model.root_ * law.mean.head(model.coefficients()) - model.fitted_),
        slopes(matrix_product(model.root_, law.factor.topRows(model.coefficients()))),
        gram(gram_matrix(slopes)) {}

  struct Shifted {
    double scale;   ///< E exp(-k s)
    double square;  ///< the mean sum of squares
    Vector pull;    ///< half its mean gradient
  };
  Shifted shifted(double k) const {
    const Vector moved = misfits - k * (slopes * along);
    return {std::exp(k * (k * along.squaredNorm() / 2 - mean)), moved.squaredNorm() + gram.trace(),
            slopes.transpose() * moved};
  }

  /// Of exp(-2 s) times half the sum of squares.
  WhitenedFit fit() const {
    const auto [scale, square, pull] = shifted(2);
    const Matrix crossed = (square * along - 2 * pull) * along.transpose();
    WhitenedFit fit{scale * (pull - square * along),
                    scale * (gram + crossed + crossed.transpose())};
    fit.error = 1e-14 * (fit.gradient.norm() + fit.hessian.norm());
    if (!(fit.error < 1e130)) {
      throw ComputeError(
          "the expected loss overflows: log_sigma has the mean {:.3g} and the standard deviation "
          "{:.3g}; use a narrower Gaussian",
          mean, along.norm());
    }
    return fit;
  }

  double mean;
  Vector along;
  Vector misfits;
  Matrix slopes;
  Matrix gram;
};

UnknownNoise::UnknownNoise(RegressionRows rows, Prior prior, std::vector<std::string> names)
    : DataModel(std::move(prior), std::move(names)), total_weight_(rows.weights.sum()) {
  rows.design.conservativeResize(Eigen::NoChange, dimension());
  rows.design.rightCols(1) = rows.responses - rows.offsets;
  const Matrix root = triangular_root(rows.design, rows.weights, Vector::Zero(dimension()));
  root_ = root.leftCols(coefficients());
  fitted_ = root.rightCols(1);
  constants_.why_missing = "a regression with an unknown sigma is not log-concave";
  require_proper(rows.design.rows());
}

void UnknownNoise::require_proper(Index rows) const {
  std::vector<Index> flat = prior().heavier_than(0);
  const bool flat_noise = std::erase(flat, coefficients()) > 0;
  if (!flat.empty()) {
    require_independent(triangular_root(root_(Eigen::indexing::all, flat),
                                        Vector::Ones(dimension()), Vector::Zero(std::ssize(flat))),
                        flat);
  }
  constexpr double least_misfit = 1e-13;  // beside the responses; less is rounding
  const bool exact =
      rows <= coefficients() || fitted_[coefficients()] <= least_misfit * fitted_.norm();
  if (flat_noise && (exact || total_weight_ <= static_cast<double>(flat.size()))) {
    throw InputError(
        "the posterior is improper under a flat prior on log_sigma: {}; give `sigma`, or a "
        "prior_sd for `log_sigma`",
        exact ? "the predictors can fit the responses exactly"
              : "the weights sum to no more than the number of flat priors");
  }
}

void UnknownNoise::value_and_gradient(const PointsIn& points, VectorOut values,
                                      MatrixOut gradients) const {
  const Index last = coefficients();
  const Matrix columns = points.transpose();
  Matrix misfits(dimension(), points.rows());
  multiply_rows(root_, columns.topRows(last), misfits);
  misfits.colwise() -= fitted_;
  Matrix pulls = Matrix::Zero(last, points.rows());
  add_cross_products(root_, misfits, pulls);
  Vector gradient(dimension());
  for (Index p = 0; p < points.rows(); ++p) {
    const double precision = std::exp(-2 * points(p, last));
    const double square = precision * misfits.col(p).squaredNorm();
    values[p] =
        prior().evaluate(columns.col(p), gradient) + total_weight_ * points(p, last) + square / 2;
    gradient.head(last) += precision * pulls.col(p);
    gradient[last] += total_weight_ - square;
    gradients.row(p) = gradient;
  }
}

void UnknownNoise::hessian(const PointsIn& points, MatrixOut hessians) const {
  const Index last = coefficients();
  Matrix sums(dimension(), dimension());
  const Matrix gram = gram_matrix(root_);
  for (Index p = 0; p < points.rows(); ++p) {
    const Vector point = points.row(p);
    const Vector misfits = root_ * point.head(last) - fitted_;
    const Vector crossed = -2 * (root_.transpose() * misfits);
    sums << gram, crossed, crossed.transpose(), 2 * misfits.squaredNorm();
    sums *= std::exp(-2 * point[last]);
    sums.diagonal() += prior().curvatures(point);
    hessians.row(p) = sums.reshaped();
  }
}

// The coefficients given sigma, and sigma given them, in turn.
FactoredGaussian UnknownNoise::first_guess() const {
  const Index last = coefficients();
  const double log_prior = prior().means()[last];
  const double sharpness = prior().sharpness()[last];
  const double curvature = 2 * total_weight_ + sharpness;
  FactoredGaussian guess{Vector::Zero(dimension()), Matrix::Zero(dimension(), dimension())};
  guess.factor(last, last) = 1 / std::sqrt(std::max(curvature, 4.0));
  double square = std::pow(fitted_[last], 2) + 1e-6 * fitted_.squaredNorm();
  for (int round = 0; round < 4; ++round) {
    const double seen = square > 0 ? std::log(square / total_weight_) / 2 : log_prior;
    guess.mean[last] = seen + sharpness / curvature * (log_prior - seen);
    const FactoredGaussian given =
        ridge_fit(root_, fitted_, Vector::Constant(dimension(), std::exp(-2 * guess.mean[last])),
                  prior().means().head(last), prior().sharpness().head(last));
    guess.mean.head(last) = given.mean;
    guess.factor.topLeftCorner(last, last) = given.factor;
    square = (root_ * given.mean - fitted_).squaredNorm() +
             matrix_product(root_, given.factor).squaredNorm();
  }
  return guess;
}

WhitenedFit UnknownNoise::likelihood_fit(const FactoredGaussian& law,
                                         const Communicator& /*ranks*/) const {
  const Whitened whitened(*this, law);
  WhitenedFit fit = whitened.fit();
  fit.gradient += total_weight_ * whitened.along;
  return fit;
}

// The gradient is exp(-2 s) times a quadratic in Z, whose mean square has a closed form.
Vector UnknownNoise::likelihood_residual_squares(const FactoredGaussian& law,
                                                 const Communicator& /*ranks*/) const {
  const Whitened whitened(*this, law);
  const Vector& along = whitened.along;
  const auto [scale, square, pull] = whitened.shifted(4);
  const Matrix linear = whitened.gram - 2 * along * pull.transpose();
  const Vector whole =
      scale * ((pull - square * along).cwiseAbs2() + linear.rowwise().squaredNorm() +
               2 * whitened.gram.squaredNorm() * along.cwiseAbs2());
  if (!whole.allFinite()) return Vector::Constant(dimension(), INFINITY);
  const WhitenedFit fit = whitened.fit();
  constexpr double cancellation = 1e-14;
  return (whole - fit.gradient.cwiseAbs2() - fit.hessian.rowwise().squaredNorm()).cwiseMax(0) +
         cancellation * whole;
}

}  // namespace gaussgap
