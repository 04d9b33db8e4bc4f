#include "numerics/ode/radau_tableau.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/algebra/linear_algebra.hpp"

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

/// The sum over k of w^(k)(x) / rate^k, where w is the monic polynomial that vanishes at the nodes.
/// Its derivative there is `rate` times itself, so it is an eigenvector if it vanishes at 0.
std::complex<double> mode_polynomial(const RadauTableau::Weights& nodes, std::complex<double> rate,
                                     double x) {
  std::array<double, RadauTableau::stages + 1> derivatives{1};
  for (const double node : nodes) {
    for (int k = RadauTableau::stages; k >= 0; --k) {
      derivatives[k] = derivatives[k] * (x - node) + (k > 0 ? k * derivatives[k - 1] : 0);
    }
  }
  std::complex<double> sum = 0;
  for (int k = RadauTableau::stages; k >= 0; --k) sum = sum / rate + derivatives[k];
  return sum;
}

/// All the eigenvalues, with falling imaginary parts, by Weierstrass's iteration.
RadauTableau::ModeWeights radau_eigenvalues(const RadauTableau::Weights& nodes) {
  RadauTableau::ModeWeights roots;
  double leading = 1;
  for (int i = 0; i < RadauTableau::stages; ++i) {
    roots[i] = std::polar(10.0, i + 0.5);
    leading *= -nodes[i];
  }
  for (int iteration = 0; iteration < 40; ++iteration) {
    for (std::complex<double>& root : roots) {
      std::complex<double> step = mode_polynomial(nodes, root, 0) / leading;
      for (const std::complex<double>& other : roots)
        step *= &other == &root ? root : root / (root - other);
      root -= step;
    }
  }
  std::sort(roots.begin(), roots.end(),
            [](auto first, auto second) { return first.imag() > second.imag(); });
  return roots;
}

}  // namespace

RadauTableau::RadauTableau() : nodes(radau_nodes()) {
  normalisers_.fill(1);
  Weights normalisers;
  for (int i = 0; i < stages; ++i) normalisers[i] = 1 / values_at(nodes[i])[i];
  normalisers_ = normalisers;

  for (int i = 0; i < stages; ++i) derivatives[i] = derivatives_at(nodes[i]);

  const ModeWeights roots = radau_eigenvalues(nodes);
  eigenvalues[0] = roots[modes - 1].real();
  std::copy_n(roots.begin(), modes - 1, eigenvalues.begin() + 1);
  // The columns are the real eigenvector, and the real and imaginary parts of each complex one.
  Matrix basis(stages, stages);
  for (int mode = 0; mode < modes; ++mode) {
    for (int i = 0; i < stages; ++i) {
      from_mode[mode][i] = mode_polynomial(nodes, eigenvalues[mode], nodes[i]);
      basis(i, 2 * mode) = from_mode[mode][i].real();
      if (mode > 0) basis(i, 2 * mode - 1) = from_mode[mode][i].imag();
    }
  }
  const Matrix inverse = solve(basis, Matrix::Identity(stages, stages));
  for (int mode = 0; mode < modes; ++mode) {
    for (int i = 0; i < stages; ++i) {
      to_mode[mode][i] = {inverse(2 * mode, i), mode > 0 ? -inverse(2 * mode - 1, i) : 0};
    }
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
