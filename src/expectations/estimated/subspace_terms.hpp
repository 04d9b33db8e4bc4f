#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "expectations/estimated/form_sampling.hpp"
#include "expectations/estimated/term_route.hpp"
#include "numerics/solve/cached_minimiser.hpp"

namespace gaussgap {

/// The terms of a field that depend on the same subspace: outputs' g(basis x). For terms of a
/// potential the two matrices are the same.
class SubspaceTerms {
 public:
  /// Of a potential, with the members in the coordinates basis x.
  SubspaceTerms(const Matrix& basis, std::vector<PotentialTerm> members);
  /// Of a drift: `field` is g, of those coordinates and the time.
  SubspaceTerms(Matrix basis, Matrix outputs, const Formula& field);

  Index size() const { return basis_.rows(); }
  const Matrix& basis() const { return basis_; }  ///< orthonormal rows
  const Matrix& outputs() const { return outputs_; }
  const Regularity& regularity() const { return regularity_; }

  /// Whether something in it is narrow beside this law of its coordinates.
  bool is_narrow(const Vector& mean, const Matrix& factor, double time) const;
  /// As fit_field, but the residual may be an upper bound, and come without Hermite coefficients.
  FieldFit fit(const Vector& mean, const Matrix& factor, double time,
               const FitRequest& request) const;

 private:
  struct Routed {
    Matrix projection;
    std::unique_ptr<const TermRoute> route;
  };

  void find_routes(const Formula& sum);
  FieldFit by_quadrature(const Vector& mean, const Matrix& factor, double time,
                         const FitRequest& request) const;
  FieldFit by_routes(const Vector& mean, const Matrix& factor, const FitRequest& request) const;
  void value(const PointsIn& points, VectorOut values) const;
  void gradient(const PointsIn& points, MatrixOut gradients) const;

  Matrix basis_, outputs_;
  Regularity regularity_;
  std::vector<PotentialTerm> members_;
  std::optional<Formula> drift_;
  bool creased_ = false;  ///< whether a kink of the potential may be a whole surface
  CachedMinimiser tip_;
  std::optional<NarrowFeatures> features_;
  std::optional<FormSampling> forms_;
  std::vector<Routed> routed_;
  std::unique_ptr<const SubspaceTerms> unrouted_;
};

/// The terms of a potential that are not quadratic, gathered by their subspaces.
std::vector<SubspaceTerms> groups_of_potential(const std::vector<PotentialTerm>& terms);
/// Minus a drift, term by term. Empty if that is no simpler than the whole.
std::vector<SubspaceTerms> groups_of_drift(const Formula& drift);

}  // namespace gaussgap
