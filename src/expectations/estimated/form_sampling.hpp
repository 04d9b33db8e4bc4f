#pragma once

#include <optional>
#include <vector>

#include "expectations/estimated/vector_field.hpp"

namespace gaussgap {

/// Samples a smooth potential f(u) of a few affine or quadratic forms u(x) by the chain rule. The
/// greater part of its Hessian is then the forms' own, times means of f's derivatives, and those
/// are sampled with weights that make the moments of u exact up to the third.
class FormSampling {
 public:
  static std::optional<FormSampling> find(const Formula& potential);

  /// Replaces the mean and the slope of a sampled fit, if it can lower their error.
  void improve(FieldFit& fit, const Vector& mean, const Matrix& factor,
               const FitRequest& request) const;

 private:
  class Pass;
  FormSampling(Formula forms, const Formula& outer);

  Formula forms_;
  Formula slopes_;                ///< of the forms
  std::vector<Matrix> hessians_;  ///< of the forms
  Formula first_, second_;        ///< f's derivatives
};

}  // namespace gaussgap
