#include "expectations/estimated/rule_fit.hpp"

#include <cmath>
#include <functional>

#include "gaussian/hermite_basis.hpp"

namespace gaussgap {
namespace {

/// The sum over the nodes of weight times left right'.
Matrix weighted_products(const Matrix& left, const Vector& weights, const Matrix& right) {
  if (left.cols() * right.cols() > 64) return left.transpose() * (weights.asDiagonal() * right);
  Matrix sums(left.cols(), right.cols());
  for (Index i = 0; i < left.cols(); ++i) {
    for (Index j = 0; j < right.cols(); ++j) {
      sums(i, j) = left.col(i).cwiseProduct(weights).dot(right.col(j));
    }
  }
  return sums;
}

struct SampleMean {
  Matrix value;
  Matrix error;
};

template <class Member>
SampleMean average_fits(const std::vector<FieldFit>& fits, Member member) {
  const auto count = static_cast<double>(fits.size());
  Matrix mean = std::invoke(member, fits[0]) / count;
  for (std::size_t i = 1; i < fits.size(); ++i) mean += std::invoke(member, fits[i]) / count;
  Matrix squares = Matrix::Zero(mean.rows(), mean.cols());
  for (const FieldFit& fit : fits) squares += (std::invoke(member, fit) - mean).cwiseAbs2();
  return {mean, 3 * (squares / (count * (count - 1))).cwiseSqrt()};
}

}  // namespace

const QuadratureRule* exact_rule(int degree, Index dimension) {
  constexpr double most_coordinates = 3e6;
  const int order = degree / 2 + 1;
  const double product_size = std::pow(order, dimension);
  const double sparse_size = sparse_gauss_hermite_size(order, dimension);
  if (order > highest_gauss_hermite_order ||
      std::min(product_size, sparse_size) * dimension > most_coordinates) {
    return nullptr;
  }
  // The product rule's weights are positive, so it rounds better.
  return product_size <= std::max(sparse_size, 64.0) ? &gauss_hermite(order, dimension)
                                                     : &sparse_gauss_hermite(order, dimension);
}

FieldFit fit_by_rule(const VectorField& field, const Vector& mean, const Matrix& factor,
                     const QuadratureRule& rule, const FitRequest& request) {
  Matrix values(rule.nodes.rows(), mean.size());
  field.at_nodes(rule.nodes, mean, factor, values);
  FieldFit fit;
  fit.mean.resize(values.cols());
  for (Index i = 0; i < values.cols(); ++i) {
    fit.mean[i] = rule.weights.dot(values.col(i));
    values.col(i).array() -= fit.mean[i];
  }
  fit.slope = weighted_products(values, rule.weights, rule.nodes);
  if (!request.residual) return fit;

  add_placed_nodes(rule.nodes, Vector::Zero(values.cols()), fit.slope, -1, values);
  fit.residual = weighted_products(values, rule.weights, values);
  fit.residual_error.setZero(values.cols(), values.cols());
  if (request.hermite_order > 1) {
    const HermiteBasis& basis = HermiteBasis::get(factor.cols(), request.hermite_order);
    fit.hermite = weighted_products(basis.evaluate(rule.nodes), rule.weights, values);
  }
  return fit;
}

FieldFit mean_of_replicates(const std::vector<FieldFit>& fits) {
  const SampleMean means = average_fits(fits, &FieldFit::mean);
  const SampleMean slopes = average_fits(fits, &FieldFit::slope);
  const SampleMean coefficients = average_fits(fits, &FieldFit::hermite);
  FieldFit fit;
  fit.mean = means.value;
  fit.slope = slopes.value;
  fit.fit_error = std::hypot(means.error.norm(), slopes.error.norm());
  fit.hermite = coefficients.value;
  fit.hermite_error = coefficients.error.norm();
  fit.statistical = true;
  if (fits[0].residual.size() == 0) return fit;

  // Each replicate's own fit has absorbed a little of the residual.
  const SampleMean residuals = average_fits(fits, [&](const FieldFit& replicate) {
    const Matrix absorbed = replicate.slope - fit.slope;
    return Matrix(replicate.residual + absorbed * absorbed.transpose());
  });
  fit.residual = residuals.value;
  fit.residual_error = residuals.error;
  return fit;
}

FieldFit fit_by_sampling(const VectorField& field, const Vector& mean, const Matrix& factor,
                         const FitRequest& request) {
  std::vector<FieldFit> fits;
  for (const QuadratureRule& rule : sobol_replicates(mean.size(), request.samples)) {
    fits.push_back(fit_by_rule(field, mean, factor, rule, request));
  }
  FieldFit fit = mean_of_replicates(fits);
  if (!request.residual) return fit;
  // A polynomial's affine part may be within reach of an exact rule when its residual is not.
  if (field.regularity.degree && exact_rule(*field.regularity.degree + 1, mean.size()) != nullptr) {
    const FieldFit affine = fit_field(field, mean, factor, {});
    fit.mean = affine.mean;
    fit.slope = affine.slope;
    fit.fit_error = 0;
  }
  return fit;
}

}  // namespace gaussgap
