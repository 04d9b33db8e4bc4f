#include "variational/radau_tableau.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>

#include "gaussian/linear_algebra.hpp"

namespace gaussgap {
namespace {

/// The interior nodes are the zeros of the Jacobi polynomial with the weight 1 - x.
RadauTableau::Weights radau_nodes() {
  constexpr int interior = RadauTableau::stages - 1;
  Matrix recurrence = Matrix::Zero(interior, interior);
  for (int n = 0; n < interior; ++n) {
    recurrence(n, n) = -1.0 / ((2 * n + 1) * (2 * n + 3));
    if (n > 0) recurrence(n, n - 1) = std::sqrt(n * (n + 1.0)) / (2 * n + 1);
  }
  const Vector zeros = symmetric_eigenvalues(recurrence);
  RadauTableau::Weights nodes;
  for (int i = 0; i < interior; ++i) nodes[i] = 0.5 * (1 + zeros[i]);
  nodes.back() = 1;
  return nodes;
}

}  // namespace

RadauTableau::RadauTableau() : nodes(radau_nodes()) {
  normalisers_.fill(1);
  Weights normalisers;
  for (int i = 0; i < stages; ++i) normalisers[i] = 1 / values_at(nodes[i])[i];
  normalisers_ = normalisers;

  Matrix matrix(stages, stages);
  for (int i = 0; i < stages; ++i) {
    derivatives[i] = derivatives_at(nodes[i]);
    for (int j = 0; j < stages; ++j) matrix(i, j) = derivatives[i][j];
  }
  // The columns are the real eigenvector, and the real and imaginary parts of each complex one.
  const Eigen::EigenSolver<Matrix> eigen(matrix);
  const Matrix& basis = eigen.pseudoEigenvectors();
  const Matrix inverse = solve(basis, Matrix::Identity(stages, stages));
  int next_pair = 1;
  for (int k = 0; k < stages; ++k) {
    const bool pair = eigen.eigenvalues()[k].imag() != 0;
    const int mode = pair ? next_pair++ : 0;
    eigenvalues[mode] = eigen.eigenvalues()[k];
    for (int i = 0; i < stages; ++i) {
      from_mode[mode][i] = {basis(i, k), pair ? basis(i, k + 1) : 0};
      to_mode[mode][i] = {inverse(k, i), pair ? -inverse(k + 1, i) : 0};
    }
    if (pair) ++k;
  }
}

const RadauTableau& RadauTableau::get() {
  static const RadauTableau tableau;
  return tableau;
}

RadauTableau::Weights RadauTableau::values_at(double x) const {
  Weights values;
  for (int i = 0; i < stages; ++i) {
    values[i] = normalisers_[i] * x;
    for (int j = 0; j < stages; ++j) values[i] *= j == i ? 1 : x - nodes[j];
  }
  return values;
}

RadauTableau::Weights RadauTableau::derivatives_at(double x) const {
  Weights slopes;
  for (int i = 0; i < stages; ++i) {
    double value = x;
    double slope = 1;
    for (int j = 0; j < stages; ++j) {
      if (j == i) continue;
      slope = slope * (x - nodes[j]) + value;
      value *= x - nodes[j];
    }
    slopes[i] = normalisers_[i] * slope;
  }
  return slopes;
}

}  // namespace gaussgap
