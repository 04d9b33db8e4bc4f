#pragma once

#include "expectations/enclosed/enclosed_field.hpp"
#include "expectations/enclosed/term_integrator.hpp"

namespace gaussgap {

/// A group's residual over part of a path, in the Hermite products of its own y.
struct TermExpansion {
  Matrix coefficients;  ///< one row a product, one column an output
  /// By order: the norm of those coefficients, and at least their distance from the true ones.
  Vector norms;
  Vector errors;
  /// By order: at least the root mean square of all beyond it.
  Vector tails;
  /// y = unfactor (whitened x), but for a matrix within `frame_error` of the identity.
  Matrix unfactor;
  double frame_error = 0;
};

/// One group along one path, in as many pieces as its features need. Local to a rank.
class TermModel {
 public:
  TermModel(const TermGroup& group, TermIntegrator& integrator, const GaussianPath& path,
            double slack);

  const Monomials& hermite_basis() const { return basis_; }
  /// The group's coordinates, whitened at s = 0, from x.
  const Matrix& whitener() const { return whitener_; }
  /// G is near mean + slope whitener (x - m), as in AffineFit; the columns are mean, then slope.
  const std::vector<Matrix>& fit() const { return fit_; }
  double fit_error() const { return fit_error_; }
  bool shorter_helps() const { return shorter_helps_; }
  double effort() const { return effort_; }
  /// Whether only an unbounded error is known, so that nothing else may be asked.
  bool failed() const { return !(fit_error_ < proof::infinity); }

  /// At least E (u . r)^2 of the group's residual r on [from, to], for each column u.
  Vector residual_squares(const Matrix& directions, double from, double to) const;
  TermExpansion expansion(double from, double to) const;

 private:
  /// Nothing if the path is too long for a series.
  std::optional<TermFrame> find_frame(const GaussianPath& path);
  void cover(TermIntegrator& integrator, const TermFrame& frame, double slack);
  void fit_pieces();
  /// The coefficients at one s, one row a Hermite product.
  Matrix coefficients_at(double s) const;
  /// Visits the pieces that meet [from, to], each with the matrix that restricts it to them.
  void for_pieces(double from, double to,
                  const std::function<void(const TermPiece&, const Matrix&)>& visit) const;

  const TermGroup& group_;
  const Monomials& basis_;
  Matrix whitener_;
  /// A root of the whitened coordinates' covariance, and at least its distance from an exact one.
  std::vector<Matrix> root_;
  double root_error_ = 0;
  std::vector<TermPiece> pieces_;
  std::vector<Matrix> fit_;
  double fit_error_ = proof::infinity;
  bool shorter_helps_ = true;
  double effort_ = 0;
};

}  // namespace gaussgap
