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

/// The widths by which a grid's errors are judged.
Vector judged_deviations(const Solver& solver, const Moments& own) {
  return own.covariance.diagonal().cwiseMax(0).cwiseSqrt().cwiseMax(
      spacings_of(solver.domain().grid()));
}

Vector scales_of_entries(const Solver& solver, const Vector& deviations) {
  return entries_of({deviations, deviations * deviations.transpose()},
                    std::max(-solver.log_survival(), 1.0));
}

/// Whether a start that is not blurred lies alike on all grids.
bool lies_alike(const Start& start, const Grid& grid, const Landmarks& landmarks) {
  if (const auto* density = std::get_if<DensityStart>(&start)) {
    return !density->potential->regularity().kinks;
  }
  const auto* law = std::get_if<Gaussian>(&start);
  if (law == nullptr && !std::holds_alternative<PointStart>(start)) return false;
  for (Index k = 0; k < grid.dimension(); ++k) {
    const bool regular =
        law != nullptr
            ? grid.axes[k].spacing() <= longest_regular_cell * std::sqrt(law->covariance()(k, k))
            : !landmarks.ends_at_wall(grid, k, 0) && !landmarks.ends_at_wall(grid, k, 1);
    if (!regular) return false;
  }
  return true;
}

ErrorSeries error_series(const Solver& finest, const Landmarks& landmarks) {
  const Grid& grid = finest.domain().grid();
  const Generator& generator = finest.generator();
  const Dynamics& dynamics = generator.dynamics();
  if (dynamics.regularity().kinks) return ErrorSeries::erratic;
  const bool uniform_noise = dynamics.constant_diffusion() || dynamics.is_gradient();
  bool even = uniform_noise && !generator.is_signed() && !grid.absorbs();
  for (Index k = 0; k < grid.dimension(); ++k) {
    for (const int side : {0, 1}) {
      if (!landmarks.ends_at_wall(grid, k, side)) continue;
      // At a natural wall the density goes as some power of the distance.
      even = even && !grid.axes[k].open(side) && generator.wide() == nullptr;
    }
  }
  return even ? ErrorSeries::even : ErrorSeries::fractional;
}

}  // namespace

ContinuumMoments::ContinuumMoments(GridLadder& ladder, const LadderPlan& plan, const Start& start,
                                   const SubcellFeatures& features, double tolerance)
    : ladder_(ladder),
      notches_(plan.notches),
      apart_(plan.apart),
      tolerance_(tolerance),
      subcell_errors_(notches_.size()) {
  ladder.include(plan);
  const Grid& grid = solver(0).domain().grid();
  series_ = plan.blur || lies_alike(start, grid, ladder.landmarks())
                ? error_series(solver(0), ladder.landmarks())
                : ErrorSeries::erratic;
  start_errors_.setZero(grid.dimension() * (grid.dimension() + 1) + 1, subcell_errors_.size());
  for (Index level = 0; level < subcell_errors_.size(); ++level) {
    const Grid& own = solver(level).domain().grid();
    subcell_errors_[level] = std::min(features.error(own), 1.0);
    if (!std::holds_alternative<Gaussian>(start) || !grid.open()) continue;
    const Moments meant = std::get<Gaussian>(plan.blur ? plan.blur->on(own) : start).moments();
    start_errors_.col(level) =
        (entries_of(solver(level).whole_moments()) - entries_of(meant)).cwiseAbs();
  }
}

const GridLadder::Rung* ContinuumMoments::rung(Index level) const {
  return notches_[level] == 0 && !apart_ ? nullptr : &ladder_.rung(notches_[level], apart_);
}

const Solver& ContinuumMoments::solver(Index level) const {
  return rung(level) != nullptr ? rung(level)->solver : ladder_.finest();
}

double ContinuumMoments::ratio_to_finest(Index level) const {
  const auto to_flow = [&](Index one) { return rung(one) != nullptr ? rung(one)->cells.ratio : 1; };
  return to_flow(level) / to_flow(0);
}

Limit ContinuumMoments::extrapolated(std::vector<Approximation> levels, const Vector& scales,
                                     ErrorSeries series) const {
  const auto mismatch = [&](Index one) {
    return rung(one) != nullptr ? rung(one)->cells.mismatch : 0;
  };
  for (Index level = 1; level < std::ssize(levels); ++level) {
    Approximation& own = levels[level];
    own.ratio = ratio_to_finest(level);
    const double change =
        (own.values - levels[0].values).cwiseQuotient(scales).cwiseAbs().maxCoeff();
    own.hidden_errors +=
        2 * (mismatch(level) + mismatch(0)) * change / (1 - 1 / (own.ratio * own.ratio)) * scales;
  }
  return richardson_limit(levels, scales, series);
}

ContinuumMoments::Correction ContinuumMoments::last_correction() const {
  const Index count = std::ssize(notches_);
  std::vector<double> squares;
  for (Index level = 0; level < count; ++level) {
    squares.push_back(std::pow(ratio_to_finest(level), 2));
  }
  Vector weights = richardson_weights(squares);
  weights.head(count - 1) -= richardson_weights(std::span(squares).first(count - 1));
  const Moments finest = solver(0).whole_moments();
  Vector correction = weights[0] * entries_of(finest, solver(0).log_survival());
  for (Index level = 1; level < count; ++level) {
    correction +=
        weights[level] * entries_of(solver(level).whole_moments(), solver(level).log_survival());
  }
  const Vector deviations = judged_deviations(solver(0), finest);
  return {correction.cwiseQuotient(scales_of_entries(solver(0), deviations)).cwiseAbs().maxCoeff(),
          deviations.norm()};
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
  const Moments finest = solver(0).whole_moments();
  const Index dimension = finest.mean.size();
  const Vector spacings = spacings_of(solver(0).domain().grid());
  const Vector own_deviations = finest.covariance.diagonal().cwiseMax(0).cwiseSqrt();
  const Vector deviations = judged_deviations(solver(0), finest);
  const Vector scales = scales_of_entries(solver(0), deviations);
  const double deaths = scales.tail(1)[0];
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
    const Moments own = level == 0 ? finest : solver(level).whole_moments();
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
