#pragma once

#include "expectations/enclosed/term_model.hpp"

namespace gaussgap {

struct ModelledGroup {
  const TermGroup* group;
  const TermModel* model;
};

/// The residual of a sum of groups along a path. The product of two groups' parts of Hermite order
/// n is the n-th power of their correlation applied to both, by Mehler's formula. Local to a rank.
class TermProducts {
 public:
  /// The groups and their models must outlive it.
  TermProducts(std::vector<ModelledGroup> groups, const GaussianPath& path);

  /// At least E (u . r)^2 on [from, to], for each column u of `axes`.
  Vector residual_squares(const Matrix& axes, double from, double to) const;

 private:
  class Pass;

  Vector bisected_squares(const Matrix& directions, double from, double to, int halvings) const;

  std::vector<ModelledGroup> groups_;
  /// Where each group's coordinates and outputs begin among all, and then their number.
  std::vector<Index> coordinates_{0};
  std::vector<Index> outputs_{0};
  Matrix all_outputs_;
  /// Of all the whitened coordinates, and entry by entry its second derivative and its rounding.
  std::vector<Matrix> covariance_;
  Matrix bend_;
  Matrix rounding_;
};

}  // namespace gaussgap
