#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "fokker_planck/analysis/gibbs.hpp"
#include "fokker_planck/analysis/spectrum.hpp"
#include "fokker_planck/analysis/stationary_search.hpp"
#include "fokker_planck/analysis/steady_state.hpp"
#include "fokker_planck/grid_choice/automatic_grid.hpp"

namespace gaussgap::fokker_planck {
namespace stationary {
namespace {

/// The search for modes gives up a little below this, and what it then returns is rounding.
constexpr double least_rate = 1e-190;

/// Whether the modes may turn. Finding them then takes work that grows as the square of the cells.
bool spirals(const StationaryRequest& request) {
  return request.dynamics->potential() == nullptr &&
         (request.grid.dimension() > 1 || request.grid.axes[0].periodic());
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
