#include "target/regression/data_model.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/blas.hpp"
#include "target/regression/design.hpp"

namespace gaussgap {

WhitenedFit DataModel::fit(const FactoredGaussian& law, const Communicator& ranks) const {
  WhitenedFit fit = likelihood_fit(law, ranks);
  prior_.add_fit(law, fit);
  return fit;
}

Vector DataModel::residual_squares(const FactoredGaussian& law, const Communicator& ranks) const {
  Vector squares = likelihood_residual_squares(law, ranks);
  if (prior_.is_normal_or_flat()) return squares;
  return (squares.cwiseSqrt() + prior_.residual_roots(law)).cwiseAbs2();
}

std::optional<Expectations> DataModel::expectations(const Gaussian& law,
                                                    const ExpectationRequest& request,
                                                    const Communicator& ranks) const {
  // Unlike the principal axes, Cholesky's factor stays accurate when the scales differ widely.
  const Matrix factor = smooth_factor(law);
  const WhitenedFit whitened = fit({law.mean(), factor}, ranks);
  const Matrix inverse = solve(factor.transpose(), Matrix::Identity(dimension(), dimension()));
  const Vector& variances = law.principal().values;

  Expectations result;
  result.mean = inverse * whitened.gradient;
  result.slope = symmetric_part(
      matrix_product(matrix_product(inverse, whitened.hessian), inverse.transpose()));
  result.fit_error = whitened.error / std::sqrt(variances[0]);
  if (request.residual) {
    result.residual_squares =
        residual_squares({law.mean(), law.factor()}, ranks).cwiseQuotient(variances);
    result.residual_error =
        result.fit_error + residual_resolution() * std::sqrt(result.residual_squares.sum());
  }
  return result;
}

std::string DataModel::names_along(const Vector& direction, const Matrix& root,
                                   const std::vector<Index>& coefficients) const {
  const Vector parts = direction.cwiseProduct(root.colwise().norm().transpose()).cwiseAbs();
  std::string list;
  for (Index j = 0; j < parts.size(); ++j) {
    if (direction[j] == 0 || parts[j] < 1e-7 * parts.maxCoeff()) continue;
    list += fmt::format("{}\"{}\"", list.empty() ? "" : ", ", names_[coefficients[j]]);
  }
  return list;
}

void DataModel::require_independent(const Matrix& root,
                                    const std::vector<Index>& coefficients) const {
  if (const auto direction = collinear_direction(root)) {
    throw InputError(
        "the posterior is improper under a flat prior: the columns are collinear, since a "
        "combination of {} is zero in every row; drop a predictor or give a finite prior_sd",
        names_along(*direction, root, coefficients));
  }
}

}  // namespace gaussgap
