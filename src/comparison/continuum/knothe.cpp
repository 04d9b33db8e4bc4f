#include "comparison/continuum/knothe.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "numerics/simd/vector_math.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap::continuum {
namespace {

/// Scores are not computed for cells lighter than this.
constexpr double unscored = 1e-19;

/// The normal quantile of a tail from 1e-21 to 1/2, to 1e-12, as a Chebyshev series in the fourth
/// root of minus its logarithm.
struct QuantileSeries {
  static constexpr int terms = 20;
  static constexpr double least_tail = 1e-21;
  static constexpr double middle = 1.775;
  static constexpr double radius = 0.865;

  QuantileSeries() {
    for (int node = 0; node < terms; ++node) {
      const double angle = std::numbers::pi * (node + 0.5) / terms;
      const double value =
          normal_quantile(std::exp(-std::pow(middle + radius * std::cos(angle), 4)));
      for (int k = 0; k < terms; ++k) {
        coefficients[k] += (k == 0 ? 1 : 2) * value * std::cos(k * angle) / terms;
      }
    }
  }

  [[gnu::always_inline]] double operator()(double log_tail) const {
    const double x = (std::sqrt(std::sqrt(-log_tail)) - middle) * (1 / radius);
    double next = 0;
    double after = 0;
#pragma GCC unroll 20
    for (int k = terms - 1; k > 0; --k) {
      const double current = (coefficients[k] - after) + 2 * x * next;
      after = next;
      next = current;
    }
    return coefficients[0] - after + x * next;
  }

  std::array<double, terms> coefficients{};
};

[[gnu::always_inline]] inline double within(double value, double least, double most) {
  value = value < least ? least : value;
  return value > most ? most : value;
}

/// The share of a cell's mass that counts as lying below its centre. These are the end corrections
/// of Euler and Maclaurin, resummed in the slope of the logarithm so that they hold in steep tails.
/// `reach` is the number of cells that there are on both sides, 1 or 2.
[[gnu::always_inline]] inline double share_below(const double* at, Index reach) {
  const double rise = (at[1] - at[-1]) / 2;
  const double bend = at[1] - 2 * at[0] + at[-1];
  const double twist = reach == 2 ? (at[2] - at[-2]) / 2 - 2 * rise : 0;
  const double half = within(rise / 2, -6, 6);
  const double square = half * half;
  // The continued fraction of Langevin's function, cut at its fifth term.
  const double langevin =
      half * (3780 + square * (203 + square)) / (11340 + square * (1365 + square * 22));
  const double damping = 1 + 0.16 * square;
  const double correction = (6 * half * bend + 11 * twist * damping) / (720 * damping * damping);
  return within(0.5 - langevin / 2 + within(correction, -0.1, 0.1), 0.02, 0.98);
}

/// `scratch` has room for two lines.
GAUSSGAP_VECTORISED void score_line(const double* masses, const double* logs, Index cells,
                                    double* scratch, double* scores) {
  static const QuantileSeries shared_series;
  const QuantileSeries quantile = shared_series;
  // Each tail is summed from its own end, so that neither loses its digits.
  double* const below = scratch;
  double* const above = scratch + cells;
  double total = 0;
  double from_above = 0;
  for (Index i = 0; i < cells; ++i) {
    below[i] = total;
    total += masses[i];
    above[cells - 1 - i] = from_above;
    from_above += masses[cells - 1 - i];
  }
  if (total < unscored) {
    for (Index i = 0; i < cells; ++i) scores[i] = below[i] < above[i] ? -9 : 9;
    return;
  }

  double* const shares = scores;
  shares[0] = shares[cells - 1] = 0.5;
  if (cells > 2) {
    for (const Index i : {Index{1}, cells - 2}) shares[i] = share_below(logs + i, 1);
  }
#pragma omp simd
  for (Index i = 2; i < cells - 2; ++i) shares[i] = share_below(logs + i, 2);

  double* const tails = below;
  double* const signs = above;
#pragma omp simd
  for (Index i = 0; i < cells; ++i) {
    const double lower = below[i] + shares[i] * masses[i];
    const double upper = above[i] + (1 - shares[i]) * masses[i];
    signs[i] = lower < upper ? 1 : -1;
    tails[i] = within((lower < upper ? lower : upper) * (1 / total), quantile.least_tail, 0.5);
  }
  vector_math::log({tails, tails + cells});
#pragma omp simd
  for (Index i = 0; i < cells; ++i) {
    const double score = quantile(tails[i]);
    scores[i] = signs[i] * (masses[i] < unscored ? -9 : score);
  }
}

std::vector<double> normal_scores(const Density& density) {
  const Index cells = density.grid().axes.back().cells;
  std::vector<double> scores(density.masses().size());
  std::vector<double> scratch(2 * cells);
  for (Index line = 0; line < std::ssize(scores); line += cells) {
    score_line(&density.masses()[line], &density.logs()[line], cells, scratch.data(),
               &scores[line]);
  }
  return scores;
}

}  // namespace

double score_cost(const Density& density) {
  const std::vector<double> centres = centres_of(density.grid()).back();
  const std::vector<double> scores = normal_scores(density);
  double cost = 0;
  for (std::size_t line = 0; line < scores.size(); line += centres.size()) {
#pragma omp simd reduction(+ : cost)
    for (std::size_t i = 0; i < centres.size(); ++i) {
      const double offset = centres[i] - scores[line + i];
      cost += density.masses()[line + i] * offset * offset;
    }
  }
  return cost;
}

ScoreMap::ScoreMap(const Density& density) : moments(density.moments()) {
  const auto add = [&](const Density& marginal) {
    masses.push_back(marginal.masses());
    scores.push_back(normal_scores(marginal));
  };
  for (Index axes = 1; axes < density.grid().dimension(); ++axes) add(density.marginal({0, axes}));
  add(density);
}

double score_distance(const ScoreMap& first, const ScoreMap& second) {
  Matrix remaining = first.moments.covariance;
  double square = 0;
  for (Index axis = 0; axis < remaining.rows(); ++axis) {
    double change = 0;
    for (std::size_t cell = 0; cell < first.scores[axis].size(); ++cell) {
      const double offset = first.scores[axis][cell] - second.scores[axis][cell];
      change += std::min(first.masses[axis][cell], second.masses[axis][cell]) * offset * offset;
    }
    // A score moves its own coordinate and, by regression, the later ones.
    if (remaining(axis, axis) <= 0) continue;
    const Vector reach = remaining.col(axis) / std::sqrt(remaining(axis, axis));
    square += change * reach.squaredNorm();
    for (Index k = 0; k < reach.size(); ++k) remaining.col(k) -= reach * reach[k];
  }
  return std::max(std::sqrt(square), bures_distance(first.moments, second.moments));
}

}  // namespace gaussgap::continuum
