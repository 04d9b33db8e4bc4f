#include "fokker_planck/continuum/continuum_moments.hpp"

#include <algorithm>
#include <cmath>

#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/rates.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// Cells this many standard deviations long sample a Gaussian's variance to about 1%. With longer
/// ones the moments depend on where the centres lie.
constexpr double longest_regular_cell = 1.65;

/// The mean, the covariance, and last what belongs to the logarithm of the survival.
Vector entries_of(const Moments& moments, double of_survival = 0) {
  Vector entries(moments.mean.size() + moments.covariance.size() + 1);
  entries << moments.mean, moments.covariance.reshaped(), of_survival;
  return entries;
}

Moments moments_from(const Vector& entries, Index dimension) {
  return {entries.head(dimension),
          entries.segment(dimension, dimension * dimension).reshaped(dimension, dimension)};
}

ContinuumMoments::Number exponential_of(double logarithm, double error) {
  return {std::exp(logarithm), std::exp(logarithm + error) - std::exp(logarithm)};
}

/// The margins hold a part of the tails, which the boxes of the grids cut at different places.
Moments whole_moments(const Solver& solver) { return moments(solver.padded_mass()); }

Vector cell_lengths(const Grid& grid) {
  Vector spacings(grid.dimension());
  for (Index k = 0; k < spacings.size(); ++k) spacings[k] = grid.axes[k].spacing();
  return spacings;
}

ErrorSeries error_series(const GridLadder& ladder, const Start& start) {
  const Grid& grid = ladder.finest().domain().grid();
  const Dynamics& dynamics = ladder.finest().generator().dynamics();
  const auto* density = std::get_if<DensityStart>(&start);
  const auto* law = std::get_if<Gaussian>(&start);
  const bool point = std::holds_alternative<PointStart>(start);
  if (dynamics.regularity().kinks || (density != nullptr && density->potential->regularity().kinks))
    return ErrorSeries::erratic;
  if (density == nullptr && law == nullptr && !point) return ErrorSeries::erratic;
  const Generator& generator = ladder.finest().generator();
  bool even = dynamics.constant_diffusion() && !generator.is_signed() && !grid.absorbs();
  for (Index k = 0; k < grid.dimension(); ++k) {
    const Axis& axis = grid.axes[k];
    if (law != nullptr &&
        axis.spacing() > longest_regular_cell * std::sqrt(law->covariance()(k, k))) {
      return ErrorSeries::erratic;
    }
    for (const int side : {0, 1}) {
      if (!ladder.landmarks().ends_at_wall(grid, k, side)) continue;
      if (point) return ErrorSeries::erratic;
      // At a natural wall the density goes as some power of the distance.
      even = even && !axis.open(side) && generator.wide() == nullptr;
    }
  }
  return even ? ErrorSeries::even : ErrorSeries::fractional;
}

}  // namespace

ContinuumMoments::ContinuumMoments(GridLadder& ladder, std::vector<int> notches, const Start& start,
                                   const SubcellFeatures& features, double tolerance)
    : ladder_(ladder),
      notches_(std::move(notches)),
      tolerance_(tolerance),
      series_(error_series(ladder, start)),
      subcell_errors_(notches_.size() + 1) {
  for (const int notch : notches_) ladder.include(notch);
  const Grid& grid = ladder.finest().domain().grid();
  const auto* law = std::get_if<Gaussian>(&start);
  start_errors_.setZero(grid.dimension() * (grid.dimension() + 1) + 1, subcell_errors_.size());
  for (Index level = 0; level < subcell_errors_.size(); ++level) {
    subcell_errors_[level] = std::min(features.error(solver(level).domain().grid()), 1.0);
    if (law == nullptr || !grid.open()) continue;
    start_errors_.col(level) =
        (entries_of(whole_moments(solver(level))) - entries_of(law->moments())).cwiseAbs();
  }
}

const Solver& ContinuumMoments::solver(Index level) const {
  return level == 0 ? ladder_.finest() : ladder_.rung(notches_[level - 1]).solver;
}

Limit ContinuumMoments::extrapolated(std::vector<Approximation> levels, const Vector& scales,
                                     ErrorSeries series) const {
  for (std::size_t level = 1; level < levels.size(); ++level) {
    const CoarserGrid& cells = ladder_.rung(notches_[level - 1]).cells;
    Approximation& own = levels[level];
    own.ratio = cells.ratio;
    const double change =
        (own.values - levels[0].values).cwiseQuotient(scales).cwiseAbs().maxCoeff();
    own.hidden_errors += 2 * cells.mismatch * change / (1 - 1 / (own.ratio * own.ratio)) * scales;
  }
  return richardson_limit(levels, scales, series);
}

ContinuumMoments::Number ContinuumMoments::limit_of(
    const std::function<double(const Solver&)>& number, double subcell_error) const {
  std::vector<Approximation> levels;
  for (Index level = 0; level < subcell_errors_.size(); ++level) {
    levels.push_back({1, Vector::Constant(1, std::log(number(solver(level)))),
                      Vector::Constant(1, subcell_errors_[level] + subcell_error + 1e-9)});
  }
  const Limit limit = extrapolated(std::move(levels), Vector::Ones(1), series_);
  return exponential_of(limit.values[0], limit.errors[0]);
}

ContinuumMoments::Estimate ContinuumMoments::estimate() {
  const Moments finest = whole_moments(solver(0));
  const Index dimension = finest.mean.size();
  const Vector spacings = cell_lengths(solver(0).domain().grid());
  const Vector own_deviations = finest.covariance.diagonal().cwiseMax(0).cwiseSqrt();
  const Vector deviations = own_deviations.cwiseMax(spacings);
  const double deaths = std::max(-solver(0).log_survival(), 1.0);
  const Vector scales = entries_of({deviations, deviations * deviations.transpose()}, deaths);
  // What an error of the whole spread in W2 can do to each entry.
  const double spread = deviations.norm();
  const Matrix either = deviations.replicate(1, dimension) * spread;
  const Vector by_spread =
      entries_of({Vector::Constant(dimension, spread), either + either.transpose()}, deaths);

  if (const std::optional<double> error = ladder_.error_at_rest()) {
    subcell_errors_.setConstant(*error);
    start_errors_.setZero();
  }
  std::vector<Approximation> levels;
  for (Index level = 0; level < subcell_errors_.size(); ++level) {
    // Mass that the steps in time misplace goes some deviations away.
    const double share = subcell_errors_[level] + 5 * tolerance_ + 1e-14;
    const Moments own = level == 0 ? finest : whole_moments(solver(level));
    levels.push_back({1, entries_of(own, solver(level).log_survival()),
                      share * by_spread + start_errors_.col(level)});
  }

  // A density within a cell or two is placed only to that cell, however well the grids agree.
  const Vector unplaced =
      (spacings.array() > longest_regular_cell * own_deviations.array()).select(spacings, 0.0);
  // Moving to a new box spreads each cell's mass evenly over it.
  const ErrorSeries series = unplaced.any()     ? ErrorSeries::erratic
                             : ladder_.zoomed() ? std::max(series_, ErrorSeries::fractional)
                                                : series_;
  const Limit limit = extrapolated(std::move(levels), scales, series);
  tail_error_ = std::max(tail_error_, solver(0).tail_error());
  const double tails = 2 * tail_error_ + ladder_.moment_cut_off() / (spread * spread);
  const Matrix misplaced = unplaced * deviations.transpose() / 4;
  const Vector errors = limit.errors + tails * by_spread +
                        entries_of({unplaced / 2, misplaced + misplaced.transpose()});
  Estimate estimate{moments_from(limit.values, dimension), moments_from(errors, dimension),
                    exponential_of(std::min(limit.values.tail(1)[0], 0.0), errors.tail(1)[0])};
  estimate.value.covariance.diagonal() = estimate.value.covariance.diagonal().cwiseMax(0);
  return estimate;
}

void ContinuumMoments::persist(State& state) {
  state.keep("subcell_errors", subcell_errors_);
  state.keep("tail_error", tail_error_ = std::max(tail_error_, solver(0).tail_error()));
}

}  // namespace gaussgap::fokker_planck
