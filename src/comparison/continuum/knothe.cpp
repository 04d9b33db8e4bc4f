#include "comparison/continuum/knothe.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/special/normal.hpp"

namespace gaussgap::continuum {
namespace {

/// Scores are not computed for cells lighter than this.
constexpr double unscored = 1e-19;

/// The share of a cell's mass that counts as lying below its centre. These are the end corrections
/// of Euler and Maclaurin, resummed in the slope of the logarithm so that they hold in steep tails.
double share_below(const double* logs, Index cell, Index cells) {
  if (cell == 0 || cell + 1 == cells) return 0.5;
  const double* at = logs + cell;
  const double rise = (at[1] - at[-1]) / 2;
  const double bend = at[1] - 2 * at[0] + at[-1];
  const bool inside = cell >= 2 && cell + 2 < cells;
  const double twist = inside ? (at[2] - at[-2]) / 2 - 2 * rise : 0;
  const double half = std::clamp(rise / 2, -6.0, 6.0);
  const double square = half * half;
  const double langevin = half / (3 + square / (5 + square / (7 + square / (9 + square / 12))));
  const double damping = 1 + 0.16 * square;
  const double correction = (6 * half * bend / damping + 11 * twist) / (720 * damping);
  return std::clamp(0.5 - langevin / 2 + std::clamp(correction, -0.1, 0.1), 0.02, 0.98);
}

}  // namespace

std::vector<double> normal_scores(const Density& density) {
  const Index cells = density.grid().axes.back().cells;
  std::vector<double> scores(density.masses().size());
  // Each tail is summed from its own end, so that neither loses its digits.
  std::vector<double> above(cells + 1);
  for (Index line = 0; line < std::ssize(scores); line += cells) {
    const double* masses = &density.masses()[line];
    for (Index i = cells - 1; i >= 0; --i) above[i] = above[i + 1] + masses[i];
    double below = 0;
    for (Index i = 0; i < cells; below += masses[i++]) {
      if (masses[i] < unscored) {
        scores[line + i] = below < above[i + 1] ? -9 : 9;
        continue;
      }
      const double share = share_below(&density.logs()[line], i, cells);
      const double lower = (below + share * masses[i]) / above[0];
      const double upper = (above[i + 1] + (1 - share) * masses[i]) / above[0];
      scores[line + i] = lower < upper ? normal_quantile(lower) : -normal_quantile(upper);
    }
  }
  return scores;
}

double score_cost(const Density& density) {
  const Axis& axis = density.grid().axes.back();
  const std::vector<double> scores = normal_scores(density);
  double cost = 0;
  for (Index line = 0; line < std::ssize(scores); line += axis.cells) {
    for (Index i = 0; i < axis.cells; ++i) {
      const double offset = axis.centre(i) - scores[line + i];
      cost += density.masses()[line + i] * offset * offset;
    }
  }
  return cost;
}

double score_distance(const Density& first, const Density& second) {
  const Moments moments = first.moments();
  Matrix remaining = moments.covariance;
  double square = 0;
  for (Index axis = 0; axis < first.grid().dimension(); ++axis) {
    const Density one = first.marginal({0, axis + 1});
    const Density other = second.marginal({0, axis + 1});
    const std::vector<double> scores = normal_scores(one);
    const std::vector<double> other_scores = normal_scores(other);
    double change = 0;
    for (std::size_t cell = 0; cell < scores.size(); ++cell) {
      const double offset = scores[cell] - other_scores[cell];
      change += std::min(one.masses()[cell], other.masses()[cell]) * offset * offset;
    }
    // A score moves its own coordinate and, by regression, the later ones.
    if (remaining(axis, axis) <= 0) continue;
    const Vector reach = remaining.col(axis) / std::sqrt(remaining(axis, axis));
    square += change * reach.squaredNorm();
    for (Index k = 0; k < reach.size(); ++k) remaining.col(k) -= reach * reach[k];
  }
  return std::max(std::sqrt(square), bures_distance(moments, second.moments()));
}

}  // namespace gaussgap::continuum
