#include "fokker_planck/analysis/stationary_grids.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "fokker_planck/analysis/spectrum.hpp"
#include "fokker_planck/analysis/steady_state.hpp"
#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/faces.hpp"
#include "fokker_planck/generator/natural_walls.hpp"
#include "fokker_planck/grid_choice/automatic_grid.hpp"
#include "fokker_planck/grid_choice/subcell_features.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace stationary {
namespace {

using ForEachDimension = std::array<double, max_grid_dimension>;

/// The least cells along an axis, and the factor between one grid's spacing and the next one's.
constexpr ForEachDimension first_cells{256, 32, 16, 10};
constexpr ForEachDimension refinement{2, 1.5, 1.3, 1.25};
/// The most cells of any of these grids, each of which is factorised or run to rest.
constexpr ForEachDimension most_cells{1e6, 3e5, 2e5, 1.3e5};
/// Likewise for those that only look for the box, which need not resolve the wells.
constexpr ForEachDimension boxing_cells{16384, 40000, 20000, 20000};
/// Refinement goes on beyond the tolerance, to this error, while the grids are small.
constexpr ForEachDimension aims{1e-6, 1e-3, 1e-2, 3e-2};
constexpr double tail = 1e-8;
/// The search for modes gives up a little below this, and what it then returns is rounding.
constexpr double least_rate = 1e-190;

Solver solver_on(const Grid& grid, const StationaryRequest& request, const Communicator& ranks) {
  SolverOptions options = request.options;
  options.rates = RateScheme::scharfetter_gummel;
  options.propagator = PropagatorKind::uniformization;
  options.most_outside = 1;
  const Extent box = Extent::of(grid);
  return {request.dynamics, grid, UniformStart{box.lower, box.upper}, options, ranks};
}

/// Whether the modes may turn. Finding them then takes work that grows as the square of the cells.
bool spirals(const StationaryRequest& request) {
  return request.dynamics->potential() == nullptr &&
         (request.grid.dimension() > 1 || request.grid.axes[0].periodic());
}

bool movable(const StationaryRequest& request, Index axis) {
  return request.free && request.grid.axes[axis].boundary == Boundary::open;
}

Grid within_walls(const Grid& grid, const StationaryRequest& request) {
  return request.natural_walls ? confined(grid, *request.natural_walls) : grid;
}

/// The wells and the cycles, each with the room that its own mass takes.
std::vector<Extent> places(const StationaryRequest& request) {
  std::vector<Extent> found = request.cycles;
  for (const Well& well : request.wells) found.push_back(Extent::of(well, 3));
  return found;
}

/// The first grid on the least box that holds `box` and every well and cycle.
Grid first_grid(Extent box, const StationaryRequest& request) {
  for (const Extent& place : places(request)) box.include(place);
  Grid grid = request.grid;
  for (Index k = 0; k < grid.dimension(); ++k) {
    if (movable(request, k)) grid.axes[k] = {box.lower[k], box.upper[k]};
    grid.axes[k].cells = static_cast<Index>(first_cells[grid.dimension() - 1]);
  }
  return with_spacings(within_walls(grid, request), well_widths(request.wells, grid.dimension()));
}

Vector spacings_of(const Grid& grid) {
  Vector spacings(grid.dimension());
  for (Index k = 0; k < grid.dimension(); ++k) spacings[k] = grid.axes[k].spacing();
  return spacings;
}

Grid finer(const Grid& grid, double factor) {
  return with_spacings(grid, spacings_of(grid) / factor);
}

Grid next_rung(const Grid& grid) { return finer(grid, refinement[grid.dimension() - 1]); }

double ratio_between(const Grid& coarse, const Grid& fine) {
  return std::pow(cell_count(fine) / cell_count(coarse), 1 / static_cast<double>(fine.dimension()));
}

bool affordable(const Grid& grid) { return cell_count(grid) <= most_cells[grid.dimension() - 1]; }

/// Whether a ladder that has come to this error should stop short of the next grid, on which
/// it would seek so many vectors.
bool good_enough(double error, const Grid& next, double searches,
                 const StationaryRequest& request) {
  const Index size = next.dimension();
  const bool small = size == 1 ? cell_count(next) * searches <= most_cells[0] / 2
                               : cell_count(next) <= comfortable_cells(size) / 4;
  return error <= std::min(request.tolerance, small ? aims[size - 1] : HUGE_VAL) ||
         !affordable(next);
}

/// Moves each free wall out by its entry of `shares` of the width.
Extent grown(const Grid& grid, const Matrix& shares) {
  const Extent box = Extent::of(grid);
  return {box.lower - shares.col(0).cwiseProduct(box.width()),
          box.upper + shares.col(1).cwiseProduct(box.width())};
}

/// The grid with cells enough for the barriers and steps that every rung might otherwise miss
/// alike. They count where the steady state is thin too, since the slow rates are decided there.
Grid resolving_features(const Grid& grid, const StationaryRequest& request,
                        const Communicator& ranks) {
  constexpr double heating = 4;
  const Solver solver = solver_on(grid, request, ranks);
  Field mass = solver.domain().crop(steady_logarithms(solver, request.options.memory_bytes));
  for (double& value : mass.values()) value /= heating;
  normalise_logarithms(mass);
  vector_math::exp(mass.values());
  const Presence presence = Presence::of(mass);
  const Moments spread = presence.moments();
  Grid resolving = grid;
  ranks.agree([&] {
    Matrix diffusion(1, grid.dimension());
    request.dynamics->diffusion(Matrix(spread.mean.transpose()), 0, diffusion);
    const double crossing = spread.covariance.trace() / diffusion.sum();
    resolving = SubcellFeatures(*request.dynamics, nullptr, presence,
                                std::isfinite(crossing) ? crossing : 1)
                    .resolving(grid, request.tolerance / 3);
  });
  return resolving;
}

/// The steady state on one grid.
struct SteadySample {
  Grid grid;
  Moments moments;
  Vector coarseness;
  Matrix outside;
  Extent held;
  Vector log_shares;  ///< of the mass at each well and cycle
  Start masses;
};

SteadySample sample_steady(const Grid& grid, const StationaryRequest& request,
                           const Communicator& ranks) {
  const Solver solver = solver_on(grid, request, ranks);
  Field mass = steady_logarithms(solver, request.options.memory_bytes);
  vector_math::exp(mass.values());
  const auto layers = marginals(mass);
  const Grid& padded = solver.domain().padded();
  const std::vector<Extent> boxes = places(request);
  Vector shares = Vector::Zero(std::ssize(boxes));
  const Matrix centres = cell_centres(padded, mass.box(), {0, mass.box().size()});
  for (Index place = 0; place < shares.size(); ++place) {
    const Grid around =
        Extent{boxes[place].lower - spacings_of(grid), boxes[place].upper + spacings_of(grid)}
            .divided(grid.shape());
    for (Index i = 0; i < centres.rows(); ++i) {
      if (within_open_walls(around, centres, i)) shares[place] += mass.values()[i];
    }
  }
  ranks.sum_in_place(as_span(shares));
  const auto read = [whole = mass.values_on(Box::of(padded)),
                     plane = padded.size() / padded.axes[0].cells](Range planes) {
    return std::vector(whole.begin() + planes.begin * plane, whole.begin() + planes.end * plane);
  };
  return {grid,
          moments(mass),
          coarseness(mass),
          solver.domain().outside(layers),
          extent_of_marginals(padded, layers, tail),
          shares.cwiseMax(1e-300).array().log(),
          MassStart{padded, read}};
}

/// The steady state on a box that holds it and is not much larger than that needs.
std::optional<SteadySample> boxed_steady(const StationaryRequest& request,
                                         const Communicator& ranks) {
  Extent box = Extent::of(request.grid);
  for (int attempt = 0; attempt < 24; ++attempt) {
    // Coarse cells smear the mass outward, so that a box which grew with them would never hold it.
    Grid grid = with_spacings(first_grid(box, request), spacings_of(request.grid));
    while (cell_count(grid) > boxing_cells[grid.dimension() - 1]) {
      Index& most = std::ranges::max_element(grid.axes, {}, &Axis::cells)->cells;
      most -= 2 * (most / 8);
    }
    SteadySample sample = sample_steady(grid, request, ranks);
    if (!request.free) return sample;
    if (sample.outside.sum() > 20 * tail) {
      box = grown(grid, sample.outside.unaryExpr([](double mass) {
        return mass > 1e-2 ? 1 : mass > tail ? 0.3 : 0;
      }));
      continue;
    }
    box = {sample.held.lower - spacings_of(grid), sample.held.upper + spacings_of(grid)};
    const Vector kept = Extent::of(first_grid(box, request)).width();
    if (kept.cwiseQuotient(Extent::of(grid).width()).minCoeff() > 0.5) return sample;
  }
  return std::nullopt;
}

/// Whether a place that has next to no mass might get some on finer cells. The error of a barrier's
/// height is in the exponent.
bool shares_unsettled(const SteadySample& coarse, const SteadySample& fine) {
  const Vector change = (fine.log_shares - coarse.log_shares).cwiseAbs();
  return (change.array() > 1 && (fine.log_shares + 4 * change).array() > std::log(1e-6)).any();
}

/// The modes on one grid.
struct SpectrumSample {
  Grid grid;
  Vector rates;
  Vector frequencies;
  Vector box_errors;
  Matrix outside;  ///< the largest share of a mode beyond each wall
};

SpectrumSample sample_spectrum(const Grid& grid, const StationaryRequest& request, Index count,
                               const Communicator& ranks) {
  const Solver solver = solver_on(grid, request, ranks);
  const Field log_steady = steady_logarithms(solver, request.options.memory_bytes);
  const std::vector<Mode> modes =
      slowest_modes(solver.generator(), log_steady, count, request.options.memory_bytes);
  SpectrumSample sample{grid, Vector(count), Vector(count), Vector(count),
                        Matrix::Zero(grid.dimension(), 2)};
  for (Index i = 0; i < count; ++i) {
    const Matrix outside = share_outside(solver.domain(), modes[i], log_steady);
    sample.rates[i] = modes[i].rate < least_rate ? 0 : modes[i].rate;
    sample.frequencies[i] = modes[i].frequency;
    sample.box_errors[i] = sample.rates[i] * std::min(outside.sum(), 1.0);
    sample.outside = sample.outside.cwiseMax(outside);
  }
  return sample;
}

/// About the most nodes that the slowest modes have along an axis.
double mode_order(Index count, Index dimension) {
  const auto size = static_cast<double>(dimension);
  const auto excited = static_cast<double>(count - 1);
  return std::min(excited, size * std::pow(excited, 1 / size));
}

/// The steady state's box, widened for the modes. It reaches 18 kT up, and the n-th mode of a
/// harmonic well over 2n kT further.
Extent box_for_modes(const StationaryRequest& request, Index count, const Communicator& ranks) {
  Extent box = Extent::of(request.grid);
  const double heating = 1 + mode_order(count, request.grid.dimension()) / 7;
  const Vector spare = (std::sqrt(heating) - 1) / 2 * box.width();
  Extent wide{box.lower - spare, box.upper + spare};
  const Dynamics& dynamics = *request.dynamics;
  if (dynamics.potential() == nullptr || !request.free) return wide;
  // Steep walls need less, and V may be undefined beyond them.
  const Extent heated =
      gibbs_extent(*dynamics.potential(), dynamics.beta() / heating, box, ranks).value_or(box);
  box.include({wide.lower.cwiseMax(heated.lower), wide.upper.cwiseMin(heated.upper)});
  return box;
}

/// Adds cells until the walls no longer move the rates. Sets `errors` to how far they still may.
SpectrumSample boxed_spectrum(const Grid& grid, const StationaryRequest& request, Index count,
                              Vector& errors, const Communicator& ranks) {
  const double aim =
      std::min(spirals(request) ? HUGE_VAL : aims[grid.dimension() - 1], request.tolerance / 2) / 2;
  SpectrumSample sample = sample_spectrum(grid, request, count, ranks);
  errors = request.free ? Vector(2 * sample.box_errors) : Vector::Zero(count);
  for (int growths = 0; growths < 6; ++growths) {
    if ((errors.array() <= 2 * aim * sample.rates.array()).all()) break;
    Grid wider = sample.grid;
    for (Index k = 0; k < grid.dimension(); ++k) {
      Axis& axis = wider.axes[k];
      const Index added = axis.cells / 3;
      const double width = static_cast<double>(added) * axis.spacing();
      for (const int side : {0, 1}) {
        if (sample.outside(k, side) < aim / 8) continue;
        (side == 0 ? axis.lower : axis.upper) += side == 0 ? -width : width;
        axis.cells += added;
      }
    }
    if (!affordable(next_rung(next_rung(wider)))) break;
    try {
      SpectrumSample before = std::exchange(
          sample, sample_spectrum(within_walls(wider, request), request, count, ranks));
      // In a continuous spectrum the walls' effect falls as the inverse square of the width.
      errors = 2 * (sample.rates - before.rates).cwiseAbs();
      if ((errors.array() <= aim * sample.rates.array()).all()) return before;
      errors = errors.cwiseMin(2 * sample.box_errors);
    } catch (const InputError&) {
      // The dynamics ends there, so the wall is one of the problem.
      errors.setZero();
    }
  }
  return sample;
}

/// Richardson's limit. Rates are taken by their logarithms, since a barrier's is exponential.
SpectrumSample extrapolated(const SpectrumSample& coarse, SpectrumSample fine, double order) {
  const double share = 1 / (std::pow(ratio_between(coarse.grid, fine.grid), order) - 1);
  for (Index i = 0; i < fine.rates.size(); ++i) {
    // Modes of nearly one rate may change places, and are told apart by their frequencies.
    Index same = i;
    const auto apart = [&](Index j) {
      return std::hypot(coarse.rates[j] - fine.rates[i],
                        coarse.frequencies[j] - fine.frequencies[i]);
    };
    for (Index j = 0; j < coarse.rates.size(); ++j) {
      const bool turns_otherwise = std::abs(coarse.frequencies[i] - fine.frequencies[i]) >
                                   0.2 * std::abs(fine.frequencies[i]);
      if (turns_otherwise && apart(j) < apart(same)) same = j;
    }
    const double turn = std::abs(fine.frequencies[i]) - std::abs(coarse.frequencies[same]);
    if (std::abs(turn) < 0.3 * std::abs(fine.frequencies[i])) {
      fine.frequencies[i] *= 1 + share * turn / std::abs(fine.frequencies[i]);
    }
    if (coarse.rates[same] > 0)
      fine.rates[i] *= std::pow(fine.rates[i] / coarse.rates[same], share);
  }
  std::vector<Index> rising(fine.rates.size());
  std::iota(rising.begin(), rising.end(), 0);
  std::ranges::stable_sort(rising, {}, [&](Index i) { return fine.rates[i]; });
  return {fine.grid, fine.rates(rising), fine.frequencies(rising), fine.box_errors(rising), {}};
}

SpectrumLimit without_spectrum(std::string why) {
  SpectrumLimit limit;
  limit.why_missing = std::move(why);
  return limit;
}

}  // namespace
}  // namespace stationary

Grid with_spacings(Grid grid, const Vector& spacings) {
  for (Index k = 0; k < grid.dimension(); ++k) {
    Axis& axis = grid.axes[k];
    // An even number, so that a symmetric box has no centre at the origin.
    const double pairs = std::ceil((axis.upper - axis.lower) / spacings[k] / 2 - 1e-6);
    if (spacings[k] < axis.spacing()) axis.cells = 2 * static_cast<Index>(std::min(pairs, 1e15));
  }
  return grid;
}

Vector well_widths(const std::vector<Well>& wells, Index dimension) {
  Vector widths = Vector::Constant(dimension, HUGE_VAL);
  for (const Well& well : wells) {
    Vector variances = well.covariance.diagonal();
    if (cholesky(well.covariance)) {
      const Matrix precision = solve(well.covariance, Matrix::Identity(dimension, dimension));
      variances = precision.diagonal().cwiseInverse();
    }
    for (Index k = 0; k < dimension; ++k) {
      if (variances[k] > 0) widths[k] = std::min(widths[k], std::sqrt(variances[k]));
    }
  }
  return widths;
}

SteadyGrid steady_grid(const StationaryRequest& request, const Communicator& ranks) {
  using namespace stationary;
  std::optional<SteadySample> coarse = boxed_steady(request, ranks);
  if (!coarse)
    return {std::nullopt, "the open box does not hold the target, and no larger one does"};
  Grid first = first_grid(Extent::of(coarse->grid), request);
  if (affordable(next_rung(first))) first = resolving_features(first, request, ranks);
  if (affordable(next_rung(first))) coarse = sample_steady(first, request, ranks);
  for (Grid grid = next_rung(first); affordable(grid); grid = next_rung(grid)) {
    const SteadySample fine = sample_steady(grid, request, ranks);
    constexpr double order = 1.5;
    const double error = bures_distance(coarse->moments, fine.moments) /
                         std::sqrt(fine.moments.covariance.trace() + 1e-300) /
                         (std::pow(ratio_between(coarse->grid, grid), order) - 1);
    const bool resolved = fine.coarseness.maxCoeff() < 1 && !shares_unsettled(*coarse, fine);
    if (resolved && error < 10 * request.tolerance &&
        good_enough(error, next_rung(grid), 1, request)) {
      // Where the mass is not, the wells need neither cells nor room.
      const Grid enough = finer(grid, std::pow(error / request.tolerance, 1 / order));
      for (Index k = 0; k < grid.dimension(); ++k) {
        if (grid.axes[k].boundary != Boundary::open) continue;
        grid.axes[k] = {fine.held.lower[k], fine.held.upper[k], 1};
      }
      return {with_spacings(grid, spacings_of(enough)), {}, fine.masses};
    }
    coarse = fine;
  }
  return {std::nullopt,
          "resolving the steady state, with every well and cycle that may hold it, takes too many "
          "cells"};
}

SpectrumLimit spectrum_limit(const StationaryRequest& request, Index count,
                             const Communicator& ranks) {
  using namespace stationary;
  const Index size = request.grid.dimension();
  Grid grid = first_grid(box_for_modes(request, count, ranks), request);
  // A mode needs some cells between its nodes.
  for (Axis& axis : grid.axes) {
    axis.cells =
        std::max(axis.cells, static_cast<Index>(mode_order(count, size) * (size > 1 ? 3 : 12)));
  }
  if (affordable(next_rung(grid))) grid = resolving_features(grid, request, ranks);
  if (!affordable(next_rung(grid))) {
    return without_spectrum(
        "resolving every well and barrier, on a box that holds them all, takes too many cells");
  }
  // A turning pair converges at its own pace, and may end up ahead of the last mode asked for.
  const Index sought = count + (spirals(request) ? 2 : 0);
  Vector wall_errors;
  SpectrumSample coarse = boxed_spectrum(grid, request, sought, wall_errors, ranks);
  const Grid first = coarse.grid;
  constexpr double order = 2;
  std::optional<SpectrumSample> limit;
  Vector errors;
  // Every factor of a million between the rates takes another search.
  const double decades =
      std::log10((1 + coarse.rates[sought - 1]) /
                 std::max(coarse.rates[std::min<Index>(1, sought - 1)], least_rate));
  const double searches = static_cast<double>(count) * (1 + decades / 6);
  for (double worst = HUGE_VAL; !good_enough(worst, next_rung(coarse.grid), searches, request);) {
    SpectrumSample fine = sample_spectrum(next_rung(coarse.grid), request, sought, ranks);
    const SpectrumSample next = extrapolated(coarse, fine, order);
    // This covers the first order too, as at a kink or where the noise vanishes.
    const double margin = 1.2 / (ratio_between(coarse.grid, fine.grid) - 1);
    errors = margin * (next.rates - (limit ? limit->rates : fine.rates)).cwiseAbs();
    errors += 1e-9 * next.rates;
    worst = errors.cwiseQuotient(next.rates.cwiseMax(1e-300)).head(count).maxCoeff();
    const bool costly =
        spirals(request) && cell_count(fine.grid) > comfortable_cells(size) / (size == 1 ? 16 : 4);
    if (std::exchange(limit, next) && costly) worst = 0;
    coarse = std::move(fine);
  }
  if (!limit) return without_spectrum("the modes take too many cells");

  wall_errors = wall_errors.cwiseMin(2 * limit->box_errors);
  SpectrumLimit result{limit->rates.head(count),
                       limit->frequencies.head(count),
                       (errors + wall_errors).head(count),
                       limit->box_errors.head(count),
                       next_rung(first),
                       {}};
  for (Index i = count - 1; i > 0; --i) {
    if (result.errors[i] <= std::max(request.tolerance, 0.01) * result.rates[i]) continue;
    result.rates[i] = result.frequencies[i] = result.errors[i] =
        std::numeric_limits<double>::quiet_NaN();
    result.why_missing = fmt::format(
        "the rate of mode {} {}", i,
        wall_errors[i] > errors[i] ? "keeps falling as the box grows, as in a continuous spectrum"
                                   : "has not converged on the finest cells that can be afforded");
  }
  return result;
}

}  // namespace gaussgap::fokker_planck
