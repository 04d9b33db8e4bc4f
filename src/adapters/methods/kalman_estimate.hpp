#pragma once

#include "base/state.hpp"
#include "gaussian/gaussian.hpp"
#include "gaussian/whitened.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/algebra/triangular_factor.hpp"

namespace gaussgap {

/// The filter's law. Its covariance may be singular, or may have lost widths that its factor keeps.
struct FilterEstimate {
  explicit FilterEstimate(const Gaussian& law) : moments(law.moments()) { factorise(); }
  explicit FilterEstimate(const FactoredGaussian& law) { assign(law); }

  void assign(const FactoredGaussian& law) {
    moments.mean = law.mean;
    factor = law.factor;
    moments.covariance.resizeLike(factor);
    add_product(factor, factor, Transposed::right, 0, moments.covariance);
    mirror_lower(moments.covariance);
  }
  FactoredGaussian factored() const { return {moments.mean, factor}; }
  void factorise() {
    factor = cholesky(moments.covariance).value_or(Matrix());
    if (factor.size() == 0) factor = semidefinite_factor(moments.covariance);
  }

  /// The ratio of the least variance to the largest.
  double roundness() const {
    const Vector variances = symmetric_eigenvalues(moments.covariance);
    return variances[0] > 0 ? variances[0] / variances.maxCoeff() : 0;
  }
  /// Whether the covariance holds every variance to eight digits.
  bool is_round() const { return roundness() > 1e-8; }

  /// This law, widened if it must be to stand clear of rounding.
  Gaussian definite() const {
    constexpr double least_share = 1e-14;
    Matrix covariance = moments.covariance;
    if (roundness() < least_share) {
      covariance.diagonal().array() +=
          least_share * (covariance.trace() + 1e-4 * moments.mean.squaredNorm()) + 1e-40;
    }
    return {moments.mean, covariance};
  }

  void persist(State& state) {
    state.keep("mean", moments.mean);
    state.keep("covariance", moments.covariance);
    if (state.restoring()) factorise();
    state.hint("factor", factor);
  }

  Moments moments;
  Matrix factor;  ///< lower triangular
};

}  // namespace gaussgap
