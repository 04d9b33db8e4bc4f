#include "sampling/gaussian_of_draws.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/errors.hpp"
#include "numerics/algebra/products.hpp"
#include "sampling/proposal.hpp"

namespace gaussgap::sampling {
namespace {

/// The number of independent draws that these are worth, where resampling has repeated some.
double distinct_worth(const Matrix& points) {
  std::map<std::pair<double, double>, double> repeats;
  for (Index k = 0; k < points.rows(); ++k) ++repeats[{points(k, 0), points.row(k).sum()}];
  double squares = 0;
  for (const auto& [point, count] : repeats) squares += count * count;
  return std::pow(points.rows(), 2) / squares;
}

/// The Gaussian whose log density the fit's is, by least squares in the coordinates of a rough one.
std::optional<Moments> through_log_densities(const DrawnFit& fit, const Frame& rough,
                                             double worth) {
  // A second's work.
  constexpr Index most_terms = 1000;
  // Without spare draws, any values would be those of a quadratic.
  constexpr double spare_draws = 20;
  // Far above the rounding of a file, and far below what a mixture of Gaussians leaves.
  constexpr double largest_misfit = 0.01;
  const Index size = fit.points.cols();
  std::vector<std::pair<Index, Index>> pairs;
  for (Index i = 0; i < size && std::ssize(pairs) <= most_terms; ++i) {
    for (Index j = fit.independent ? i : 0; j <= i; ++j) pairs.emplace_back(i, j);
  }
  const Index count = 1 + size + std::ssize(pairs);
  if (count > most_terms || static_cast<double>(count) + spare_draws > worth) return std::nullopt;

  const Index rows = std::min(fit.points.rows(), 4 * most_terms);
  const Matrix z = rough.whiten(fit.points.topRows(rows));
  Matrix terms(rows, count);
  terms.col(0).setOnes();
  terms.middleCols(1, size) = z;
  for (Index k = 0; k < std::ssize(pairs); ++k) {
    const auto [i, j] = pairs[k];
    terms.col(1 + size + k) = (i == j ? -0.5 : -1.0) * z.col(i).cwiseProduct(z.col(j));
  }
  Matrix normal = Matrix::Zero(count, count);
  Vector right = Vector::Zero(count);
  add_cross_products(terms, terms, normal);
  add_cross_products(terms, fit.log_densities.head(rows), right);
  const Vector found = solve(normal, right);
  Vector fitted(rows);
  multiply_rows(terms, found, fitted);
  const double misfit = (fitted - fit.log_densities.head(rows)).norm() / std::sqrt(rows - count);

  Matrix precision = Matrix::Zero(size, size);
  for (Index k = 0; k < std::ssize(pairs); ++k) {
    const auto [i, j] = pairs[k];
    precision(i, j) = precision(j, i) = found[1 + size + k];
  }
  if (!(misfit < largest_misfit)) return std::nullopt;
  // Draws that were reweighted towards the target no longer follow the density beside them.
  const SymmetricEigen axes = symmetric_eigen(precision);
  const double blur = 2 * std::sqrt((static_cast<double>(fit.independent ? 1 : size) + 10) / worth);
  const Vector shift = solve(precision, found.segment(1, size));
  if (!(axes.values[0] > 0) || (axes.values.array().sqrt() - 1).abs().maxCoeff() > blur ||
      shift.lpNorm<Eigen::Infinity>() > blur) {
    return std::nullopt;
  }
  FactoredGaussian law = rough.law();
  for (Index i = 0; i < size; ++i) law.mean += shift[i] * rough.law().factor.col(i);
  const Vector sds = precision.diagonal().cwiseSqrt().cwiseInverse();
  multiply_rows(rough.law().factor,
                fit.independent ? Matrix(sds.asDiagonal())
                                : axes.with_values(axes.values.cwiseSqrt().cwiseInverse()),
                law.factor);
  return law.moments();
}

}  // namespace

RecoveredGaussian gaussian_of_draws(const DrawnFit& fit) {
  constexpr Index fewest_draws = 10;
  const Index size = fit.points.cols();
  const Index count = fit.points.rows();
  const Index needed = fit.independent ? fewest_draws : fewest_draws + size;
  if (count < needed) {
    throw InputError("it holds {} draw{}, and a Gaussian in {} dimensions needs at least {}", count,
                     count == 1 ? "" : "s", size, needed);
  }
  Moments law{fit.mean.value_or(fit.points.colwise().mean()), Matrix::Zero(size, size)};
  const Matrix offsets = fit.points.rowwise() - law.mean.transpose();
  add_cross_products(offsets, offsets, law.covariance);
  law.covariance =
      symmetric_part(law.covariance) / static_cast<double>(fit.mean ? count : count - 1);
  if (fit.independent) law.covariance = Matrix(law.covariance.diagonal().asDiagonal());
  const double worth = distinct_worth(fit.points);
  const std::optional<Matrix> factor =
      law.covariance.allFinite() ? cholesky(law.covariance) : std::nullopt;
  // Rounding can leave a singular covariance a factor.
  constexpr double least_own_share = 1e-7;
  if (!factor ||
      !(factor->diagonal().cwiseQuotient(law.covariance.diagonal().cwiseSqrt()).minCoeff() >
        least_own_share)) {
    throw InputError("its draws, about {:.0f} distinct ones, do not vary in all {} dimensions",
                     worth, size);
  }
  if (fit.log_densities.size() > 0) {
    if (auto exact = through_log_densities(fit, Frame({law.mean, *factor}), worth)) {
      return {std::move(*exact), 0};
    }
  }
  return {std::move(law), 1 / std::sqrt(worth)};
}

}  // namespace gaussgap::sampling
