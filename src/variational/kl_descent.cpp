#include "variational/kl_descent.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "base/activity.hpp"
#include "base/errors.hpp"
#include "numerics/algebra/blas.hpp"
#include "variational/settled_mean.hpp"

namespace gaussgap {
namespace {

// A move [S | u] takes (m, L) to (m + L u, L (I + S)). The divergence has the gradient
// [E hess - I | E grad] there, and is convex along every move with a symmetric S if V is convex.

/// Rounding or quadrature may end a descent short of its goal, but not above this.
constexpr double acceptable = 1e-4;
constexpr int most_iterations = 1000;
/// A descent that takes more than this is creeping along a curved valley.
constexpr int brisk_iterations = 80;
constexpr std::size_t remembered_moves = 12;

double inner(const Matrix& first, const Matrix& second) { return first.cwiseProduct(second).sum(); }

struct Iterate {
  FactoredGaussian law;
  WhitenedFit fit;
  Matrix gradient;
};

Iterate evaluate(const FitFunction& fit, FactoredGaussian law) {
  const Index size = law.mean.size();
  Iterate iterate{std::move(law), {}, Matrix(size, size + 1)};
  iterate.fit = fit(iterate.law);
  iterate.gradient << iterate.fit.hessian - Matrix::Identity(size, size), iterate.fit.gradient;
  if (!std::isfinite(iterate.gradient.norm())) throw ComputeError("the expectations overflow");
  return iterate;
}

/// A start too wide for V to be finite under it is narrowed.
Iterate first_iterate(const FitFunction& fit, FactoredGaussian start) {
  for (int attempt = 0;; ++attempt, start.factor /= 10) {
    try {
      return evaluate(fit, start);
    } catch (const ComputeError&) {
      if (attempt == 8) throw;
    }
  }
}

/// Takes the gradient to minus the move that would be exact for a quadratic V.
Matrix precondition(const Matrix& hessian, const Matrix& gradient) {
  const Index size = hessian.rows();
  const SymmetricEigen axes = symmetric_eigen(hessian);
  const Vector curvatures = axes.values.cwiseAbs().cwiseMax(1e-10);
  const Vector widths = curvatures.cwiseMax(1e-3);
  const Vector stiffness = widths + widths.cwiseSqrt();
  const Matrix to_axes = axes.vectors.transpose();
  Matrix stretch = matrix_product(matrix_product(to_axes, symmetric_part(gradient.leftCols(size))),
                                  axes.vectors);
  for (Index j = 0; j < size; ++j) {
    stretch.col(j).array() /= (stiffness.array() + stiffness[j]) / 2;
  }
  const Vector shift = (to_axes * gradient.col(size)).cwiseQuotient(curvatures);
  Matrix move(size, size + 1);
  move << matrix_product(axes.vectors, matrix_product(stretch, to_axes)), axes.vectors * shift;
  return move;
}

/// Limited-memory BFGS. Its pairs are kept in the whitened coordinates of the present iterate.
class Memory {
 public:
  Matrix move(const Iterate& iterate) const {
    Matrix rest = iterate.gradient;
    std::vector<double> shares;
    for (const Pair& pair : pairs_) {
      shares.push_back(inner(pair.move, rest) / pair.curvature);
      rest -= shares.back() * pair.change;
    }
    Matrix move = precondition(iterate.fit.hessian, rest);
    for (Index k = std::ssize(pairs_) - 1; k >= 0; --k) {
      move += (shares[k] - inner(pairs_[k].change, move) / pairs_[k].curvature) * pairs_[k].move;
    }
    move.leftCols(move.rows()) = symmetric_part(move.leftCols(move.rows()));
    return -move;
  }

  void remember(const Matrix& move, const Iterate& before, const Iterate& after) {
    const Index size = move.rows();
    // The curvature met on a long move says little of that at its end.
    if (move.leftCols(size).norm() > 0.5) return forget();
    const Matrix stretch = Matrix::Identity(size, size) + move.leftCols(size);
    const Matrix inverse = solve(stretch, Matrix::Identity(size, size));
    // With many coordinates, carrying the pairs along a short move costs more than it gains.
    if (size <= 100 || move.leftCols(size).norm() > 0.1) {
      for (Pair& pair : pairs_) {
        pair.move = matrix_product(inverse, pair.move);
        pair.change = matrix_product(stretch, pair.change);
      }
    }
    Pair pair{matrix_product(inverse, move),
              after.gradient - matrix_product(stretch, before.gradient), 0};
    pair.curvature = inner(pair.move, pair.change);
    if (pair.curvature > 0) pairs_.push_front(std::move(pair));
    if (pairs_.size() > remembered_moves) pairs_.pop_back();
  }

  void forget() { pairs_.clear(); }
  bool empty() const { return pairs_.empty(); }

 private:
  struct Pair {
    Matrix move;
    Matrix change;  ///< of the gradient
    double curvature;
  };
  std::deque<Pair> pairs_;  ///< the newest first
};

/// Scales `move` to near the minimum along it, judging by slopes alone, and returns where it leads.
std::optional<Iterate> search_line(const FitFunction& fit, const Iterate& from, Matrix& move,
                                   int trials) {
  const Index size = move.rows();
  const double descent = -inner(from.gradient, move);
  const double shrinking = -symmetric_eigenvalues(move.leftCols(size))[0];
  const double longest = shrinking > 0 ? 0.95 / shrinking : INFINITY;
  double low = 0;
  double high = INFINITY;
  double length = std::min(1.0, longest);
  std::optional<Iterate> found;
  for (int trial = 0; trial < trials; ++trial) {
    const Matrix stretch = Matrix::Identity(size, size) + length * move.leftCols(size);
    const Vector shift = length * move.col(size);
    std::optional<Iterate> next;
    double slope = INFINITY;  // over the first descent
    try {
      next = evaluate(
          fit, {from.law.mean + from.law.factor * shift, matrix_product(from.law.factor, stretch)});
      slope = inner(next->gradient, solve(stretch, move)) / descent;
    } catch (const ComputeError&) {
      // Too far: the expectations are undefined there.
    }
    // Over less than a standard deviation the divergence is near a parabola, and may overshoot.
    if (slope <= (length * move.norm() < 0.5 ? 0.5 : 0)) {
      found = std::move(next);
      low = length;
      if (slope > -0.8 || length == longest || high < 1.5 * low) break;
    } else {
      high = length;
    }
    if (low == 0) {
      length *= std::clamp(0.9 / (1 + slope), 0.05, 0.8);
    } else {
      length = std::isinf(high) ? std::min(4 * low, longest) : std::sqrt(low * high);
    }
  }
  move *= low;
  return found;
}

struct Descent {
  Iterate last;
  Iterate best;
  double goal;

  bool is_acceptable(const Iterate& iterate) const {
    return iterate.gradient.norm() <=
           std::max(acceptable, goal) + std::min(5 * iterate.fit.error, 0.1);
  }

  /// Returns whether it ended at an optimum within so many iterations.
  bool run(const FitFunction& fit, int iterations) {
    Memory memory;
    for (int iteration = 0, idle = 0; iteration < iterations; ++iteration) {
      if (best.gradient.norm() <= goal || (is_acceptable(best) && idle >= 6)) return true;
      report_activity(fmt::format("fitting the Gaussian: step {}", iteration + 1));
      Matrix move = memory.move(last);
      std::optional<Iterate> next = search_line(fit, last, move, is_acceptable(last) ? 4 : 60);
      if (!next) {
        if (memory.empty()) return is_acceptable(best);
        memory.forget();
        continue;
      }
      memory.remember(move, last, *next);
      last = std::move(*next);
      idle = last.gradient.norm() < 0.9 * best.gradient.norm() ? 0 : idle + 1;
      if (last.gradient.norm() < best.gradient.norm()) best = last;
      if (!(last.law.factor.norm() < 1e120)) break;
    }
    return false;
  }
};

/// Descends in the covariance alone, with the mean at its best for each.
std::optional<FactoredGaussian> descend_with_settled_mean(const FitFunction& fit,
                                                          const FactoredGaussian& start,
                                                          double goal) {
  try {
    SettledMean settled(fit, start);
    const FitFunction reduced = [&](const FactoredGaussian& law) {
      return settled.move_to(law.factor);
    };
    const Iterate first = evaluate(reduced, start);
    Descent descent{first, first, goal};
    descent.run(reduced, brisk_iterations);
    if (!descent.is_acceptable(descent.best)) return std::nullopt;
    settled.move_to(descent.best.law.factor);
    return settled.law();
  } catch (const ComputeError&) {
    return std::nullopt;
  }
}

}  // namespace

FactoredGaussian descend_to_optimum(const FitFunction& fit, FactoredGaussian start, double goal) {
  const Iterate first = first_iterate(fit, std::move(start));
  Descent descent{first, first, goal};
  if (descent.run(fit, brisk_iterations)) return descent.best.law;
  if (auto found = descend_with_settled_mean(fit, descent.last.law, goal)) return *found;
  descent.run(fit, most_iterations);
  if (!descent.is_acceptable(descent.best)) {
    throw ComputeError(
        "no optimal Gaussian was found: the conditions for one are still missed by {:.3g}, at a "
        "standard deviation of {:.3g}; exp(-beta V) may have no finite mass or variance",
        descent.last.gradient.norm(), descent.last.law.factor.norm());
  }
  return descent.best.law;
}

FactoredGaussian iterate_to_optimum(const FitFunction& fit, FactoredGaussian start, double goal) {
  constexpr double slowest_rate = 0.7;
  Iterate last = first_iterate(fit, std::move(start));
  for (int iteration = 1; last.gradient.norm() > goal; ++iteration) {
    report_activity(fmt::format("fitting the Gaussian: step {}", iteration));
    const std::optional<Matrix> root = cholesky(last.fit.hessian);
    if (!root) break;
    const Matrix stretch = invert_upper(root->transpose());
    FactoredGaussian law{last.law.mean, matrix_product(last.law.factor, stretch)};
    law.mean -= law.factor * (stretch.transpose() * last.fit.gradient);
    try {
      Iterate next = evaluate(fit, std::move(law));
      if (next.gradient.norm() > slowest_rate * last.gradient.norm()) break;
      last = std::move(next);
    } catch (const ComputeError&) {
      break;  // The step was too long.
    }
  }
  if (last.gradient.norm() <= goal) return last.law;
  return descend_to_optimum(fit, std::move(last.law), goal);
}

WhitenedFit whiten(const Expectations& field, const Matrix& factor, double beta) {
  const Matrix transposed = beta * factor.transpose();
  const Matrix half = transposed * field.slope;
  return {transposed * field.mean, symmetric_part(half * factor),
          transposed.norm() * field.fit_error};
}

}  // namespace gaussgap
