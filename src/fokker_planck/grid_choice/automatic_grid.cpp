#include "fokker_planck/grid_choice/automatic_grid.hpp"

#include <cmath>

#include "fokker_planck/generator/natural_walls.hpp"
#include "fokker_planck/grid_choice/pilot.hpp"

namespace gaussgap::fokker_planck {
namespace {

template <class Number>
using ByDimension = std::array<Number, max_grid_dimension>;

constexpr ByDimension<double> pilot_refinement{2, 2, 1.5, 1.4};
/// Past these a run takes hours, which nobody should get without asking for it.
constexpr ByDimension<double> most_automatic_cells{4e6, 1.7e7, 1.4e8, 1.4e8};
/// In the units of Solver::effort, for each rank: about twenty minutes.
constexpr double most_automatic_effort = 1.2e12;
/// Of a pilot's steps in time, in L1.
constexpr double pilot_tolerance = 1e-5;
/// The mass that makes a pilot's box grow.
constexpr double pilot_spill = 3e-7;
/// The largest spacing, in units of a length that it resolves.
constexpr double resolving = 0.8;
/// The shares of the tolerance for errors that comparing pilots does not show: narrow features,
/// tails past the box, and a start narrower than a cell.
constexpr double feature_share = 1.0 / 4;
constexpr double tail_share = 1.0 / 16;
constexpr double start_share = 1.0 / 8;
/// What the pilots' steps in time, and features that they barely resolve, can hide.
constexpr double noise_share = 1.0 / 300;
/// The error can be larger between the times that pilots compare, and fall more slowly than it did.
constexpr double safety = 1.25;
constexpr double surest_order = 1.75;
/// Pilots of less effort, some 30 ms, are followed by a third, which shows the order.
constexpr double slight_effort = 3e7;
/// A drift that depends on time has no implicit steps, so it aims below the tolerance only while
/// that takes a second or two.
constexpr double comfortable_moving_effort = 5e8;

/// An even number, so that a symmetric box has no centre at the origin, where fields are often
/// singular.
void set_spacing(Axis& axis, double spacing) {
  axis.cells = 2 * static_cast<Index>(std::clamp(
                       std::ceil((axis.upper - axis.lower) / spacing / 2 - 1e-6), 2.0, 1e15));
}

class GridSearch {
 public:
  GridSearch(std::shared_ptr<const Dynamics> dynamics, const Start& start,
             const GridRequest& request, const SolverOptions& options, Communicator ranks)
      : dynamics_(std::move(dynamics)),
        start_(start),
        request_(request),
        options_(options),
        ranks_(std::move(ranks)),
        last_(request.grid.dimension() - 1) {
    if (request.free) walls_ = natural_walls(*dynamics_, start_extent(start, ranks_));
  }

  GridChoice with_given_cells() const {
    Grid grid = request_.grid;
    for (Axis& axis : grid.axes) axis.cells = std::min(axis.cells, 3 * coarsest_cells(last_ + 1));
    grid = trimmed(fitted_pilot(grid));
    for (Index k = 0; k <= last_; ++k) grid.axes[k].cells = request_.grid.axes[k].cells;
    return {aligned(grid), std::nullopt, {}, walls_};
  }

  GridChoice with_own_cells() const {
    Grid grid = request_.grid;
    for (Axis& axis : grid.axes) axis.cells = coarsest_cells(last_ + 1);
    Pilot coarse = fitted_pilot(grid);
    std::optional<double> last_difference;
    for (;;) {
      Pilot fine = fitted_pilot(refined(coarse));
      const SubcellFeatures features = fine.features(*dynamics_, start_, options_.horizon);
      if (features.error(coarse.grid) > feature_share * request_.tolerance) {
        coarse = resolving_pilot(coarse, std::move(fine), features);
        last_difference.reset();
        continue;
      }
      const double ratio = refinement_between(coarse.grid, fine.grid);
      if (ratio > 1.25 && fine.coarseness.maxCoeff() < 1.5) {
        const double difference = pilot_difference(coarse, fine, judged_from);
        // The order is 1 while drift outweighs diffusion across a cell, and 2 after that. A pole of
        // the density can make it lower.
        const double seen =
            last_difference ? std::log(*last_difference / difference) / std::log(ratio) : 1;
        const double order = seen > 0.5 ? std::min(seen, 2.0) : 0.5;
        if (last_difference || fine.effort > slight_effort) {
          const double to_error = 1 / (std::pow(ratio, order) - 1);
          const double masked = features.error(coarse.grid) + features.error(fine.grid);
          const Convergence convergence{(difference + masked) * to_error,
                                        pilot_difference(coarse, fine, 0) * to_error, order};
          if (auto choice = extrapolated(fine, convergence, features, growth(coarse, fine))) {
            return *choice;
          }
        }
        last_difference = difference;
      }
      coarse = std::move(fine);
    }
  }

 private:
  /// A pilot's error, from the judged time on and from the start, and the power by which it falls.
  struct Convergence {
    double error;
    double early_error;
    double order;
  };

  /// The least refinement that an axis has had in the second grid.
  double refinement_between(const Grid& first, const Grid& second) const {
    double least = HUGE_VAL;
    for (Index k = 0; k <= last_; ++k) {
      least = std::min(least, first.axes[k].spacing() / second.axes[k].spacing());
    }
    return least;
  }

  /// From one pilot to the next. Those that resolve a narrow feature are costly, except on a line.
  double refinement() const {
    return culprit_.empty() || last_ == 0 ? pilot_refinement[last_] : pilot_refinement.back();
  }

  bool movable(Index axis) const {
    return request_.free && request_.grid.axes[axis].boundary == Boundary::open;
  }

  /// A start narrower than a cell keeps its mean only if a centre lies on it.
  Grid aligned(Grid grid) const {
    if (walls_) grid = confined(grid, *walls_);
    const auto* law = std::get_if<Gaussian>(&start_);
    for (Index k = 0; k <= last_ && law != nullptr; ++k) {
      Axis& axis = grid.axes[k];
      if (!movable(k) || axis.cells < 4) continue;
      if (axis.lower == walls_->lower[k] || axis.upper == walls_->upper[k]) continue;
      const double spacing = (axis.upper - axis.lower) / static_cast<double>(axis.cells - 1);
      if (std::sqrt(law->covariance()(k, k)) > spacing) continue;
      const double below = std::ceil((law->mean()[k] - axis.lower) / spacing - 0.5) + 0.5;
      axis.lower = law->mean()[k] - below * spacing;
      axis.upper = axis.lower + static_cast<double>(axis.cells) * spacing;
    }
    return walls_ ? confined(grid, *walls_) : grid;
  }

  /// A pilot whose box holds the flow, and is not much larger than that needs.
  Pilot fitted_pilot(Grid grid) const {
    int trims = 0;
    int spills = 0;
    for (int attempt = 0; attempt < 80; ++attempt) {
      try {
        require_affordable(grid);
        Pilot pilot = run_pilot(dynamics_, aligned(grid), start_, options_, ranks_);
        grid = trimmed(pilot);
        if (refinement_between(grid, pilot.grid) > 0.6 || ++trims > 6) return pilot;
      } catch (const Spill& spill) {
        if (walls_) grid = confined(grid, *walls_);
        const double growth = spill.time < options_.horizon / 16 ? 1 : 0.3;
        const double least = spill.walls.maxCoeff() / 100;
        for (Index k = 0; k <= last_; ++k) {
          Axis& axis = grid.axes[k];
          const double width = axis.upper - axis.lower;
          const double spacing = axis.spacing();
          if (spill.walls(k, 0) > least) axis.lower = moved(axis.lower, -growth * width, k);
          if (spill.walls(k, 1) > least) axis.upper = moved(axis.upper, growth * width, k);
          if (dynamic_cast<const TailSpill*>(&spill) == nullptr) continue;
          // Longer cells would not see a heavy tail's variance, and trim it away again.
          set_spacing(axis, spacing);
          least_box_.axes[k] = axis;
        }
        // Where the drift leads outward, coarse cells smear the flow past any box.
        if (spill.time > 1e-4 * options_.horizon && ++spills % 4 == 0 &&
            cell_count(grid) < comfortable_cells(last_ + 1)) {
          for (Axis& axis : grid.axes) set_spacing(axis, axis.spacing() / pilot_refinement[last_]);
        }
      }
    }
    throw NoGrid("no box holds the flow, which seems to escape to infinity");
  }

  /// An end of the box moved outward. Only a start can have mass past a natural wall.
  double moved(double end, double shift, Index axis) const {
    if (end != (shift < 0 ? walls_->lower : walls_->upper)[axis]) return end + shift;
    throw BadStart("it has mass past x{} = {:g}, where the target is undefined", axis, end);
  }

  /// A pilot that resolves the features that `coarse` misses.
  Pilot resolving_pilot(const Pilot& coarse, Pilot fine, const SubcellFeatures& features) const {
    const double allowed = feature_share * request_.tolerance / 2;
    if (features.error(fine.grid) <= allowed) return fine;
    Grid grid = trimmed(fine);
    for (Index k = 0; k <= last_; ++k) set_spacing(grid.axes[k], coarse.grid.axes[k].spacing());
    grid = features.resolving(grid, allowed);
    if (cell_count(grid) <= cell_count(fine.grid)) return fine;
    culprit_ = features.describe(fine.grid);
    Grid next = grid;
    for (Index k = 0; k <= last_; ++k) {
      set_spacing(next.axes[k], grid.axes[k].spacing() / refinement());
    }
    require_affordable(next);
    require_quick(fine, next);
    return fitted_pilot(grid);
  }

  /// How much further the flow reached on the finer pilot, as it does in a neck that coarse cells
  /// close. Less than a coarse cell tells nothing.
  static Extent growth(const Pilot& coarse, const Pilot& fine) {
    Extent gain{coarse.visited.lower - fine.visited.lower,
                fine.visited.upper - coarse.visited.upper};
    for (Index k = 0; k < gain.lower.size(); ++k) {
      for (double* end : {&gain.lower[k], &gain.upper[k]}) {
        if (*end < coarse.grid.axes[k].spacing()) *end = 0;
      }
    }
    return gain;
  }

  /// The pilot's cells on the box that the flow needs.
  Grid trimmed(const Pilot& pilot) const {
    Grid grid = pilot.grid;
    for (Index k = 0; k <= last_; ++k) {
      if (!movable(k)) continue;
      Axis& axis = grid.axes[k];
      const double spare = axis.spacing() / 2 + 0.01 * pilot.visited.width()[k];
      axis.lower = std::min(pilot.visited.lower[k] - spare, least_box_.axes[k].lower);
      axis.upper = std::max(pilot.visited.upper[k] + spare, least_box_.axes[k].upper);
    }
    return walls_ ? confined(grid, *walls_) : grid;
  }

  /// Axes along which the density is far from resolved catch up first.
  Grid refined(const Pilot& pilot) const {
    Grid grid = trimmed(pilot);
    for (Index k = 0; k <= last_; ++k) {
      const bool waits = pilot.coarseness.maxCoeff() >= 1.5 && pilot.coarseness[k] < 1;
      set_spacing(grid.axes[k], pilot.grid.axes[k].spacing() / (waits ? 1 : refinement()));
    }
    return grid;
  }

  /// The pilot's spacing over `factor`, or less where `lengths` or the density need it.
  Grid scaled(const Pilot& pilot, double factor, const Vector& lengths) const {
    Grid grid = trimmed(pilot);
    for (Index k = 0; k <= last_; ++k) {
      const double spacing = pilot.grid.axes[k].spacing();
      const double length = std::min(lengths[k], spacing / pilot.coarseness[k]);
      set_spacing(grid.axes[k], std::min(spacing / factor, resolving * length));
    }
    return grid;
  }

  /// The final grid, unless it is too much finer than the pilot for its error to be trusted.
  std::optional<GridChoice> extrapolated(const Pilot& pilot, const Convergence& convergence,
                                         const SubcellFeatures& features,
                                         const Extent& gain) const {
    const auto& [error, early_error, order] = convergence;
    const Vector& lengths = request_.required_lengths;
    const Grid least = scaled(pilot, factor_for(error, 2), lengths);
    require_affordable(least);
    require_quick(pilot, least);
    // Where the diffusion varies, a wall can leave an error of first order that is still hidden.
    const double sure_order = std::min(order, dynamics_->constant_diffusion() ? surest_order : 1.0);
    // Coarse cells smear the flow past a given box; the run itself stops if its own tail is longer.
    const double tail = std::min(pilot.tail_error, most_tail_share * request_.tolerance);
    const double unseen = features.error(pilot.grid) + tail;
    const double room = 0.9 - std::min(unseen / request_.tolerance, 0.5);
    const double needed = factor_for(safety * error / room, sure_order);
    if (needed > 1.5 * pilot_refinement[last_]) return std::nullopt;

    const double comfortable = request_.cheap_cells;
    const double factor = std::max(needed, cheap_refinement(pilot, convergence));
    Grid grid = scaled(pilot, factor, lengths.cwiseMin(request_.desired_lengths));
    if (cell_count(grid) > 4 * comfortable) grid = scaled(pilot, factor, lengths);
    grid = settled(widened(grid, pilot, gain), pilot, features);
    require_affordable(grid);
    const double total =
        safety * error / std::pow(refinement_between(pilot.grid, grid), sure_order) +
        pilot.start_errors(start_, grid).sum() + tail + noise_share * request_.tolerance;
    if (total + features.error(grid) > request_.tolerance) return std::nullopt;
    return GridChoice{grid, total, features, walls_};
  }

  /// The refinement that brings an error down to the tolerance.
  double factor_for(double error, double order) const {
    return std::max(1.0, std::pow(error / request_.tolerance, 1 / order));
  }

  /// A grid of moderate size aims four times lower than the tolerance, and a small one thirty
  /// times, at the early times too.
  double cheap_refinement(const Pilot& pilot, const Convergence& convergence) const {
    const double comfortable = request_.cheap_cells;
    const auto dimension = static_cast<double>(last_ + 1);
    const auto within = [&](double cells, double error) {
      const double room = cells / cell_count(scaled(pilot, 1, request_.required_lengths));
      return std::min(std::pow(room, 1 / dimension), factor_for(error, convergence.order));
    };
    const double factor = std::max(within(4 * comfortable, 4 * convergence.error),
                                   within(comfortable, 30 * convergence.early_error));
    if (!dynamics_->depends_on_time()) return factor;
    return std::min(factor,
                    std::pow(comfortable_moving_effort / pilot.effort, 1 / (dimension + 2)));
  }

  /// With room for the flow to go on gaining as it did with the last refinement.
  Grid widened(Grid grid, const Pilot& pilot, const Extent& gain) const {
    double steps = 0;
    for (Index k = 0; k <= last_; ++k) {
      const double ratio = pilot.grid.axes[k].spacing() / grid.axes[k].spacing();
      steps = std::max(steps, std::log(ratio) / std::log(pilot_refinement[last_]));
    }
    for (Index k = 0; k <= last_; ++k) {
      if (!movable(k)) continue;
      Axis& axis = grid.axes[k];
      const double spacing = axis.spacing();
      axis.lower -= steps * gain.lower[k];
      axis.upper += steps * gain.upper[k];
      set_spacing(axis, spacing);
    }
    return grid;
  }

  /// With a few more cells, where that brings the errors that depend on the places of the centres
  /// far below the tolerance.
  Grid settled(Grid grid, const Pilot& pilot, const SubcellFeatures& features) const {
    constexpr int most_tries = 30;
    const Grid finer = features.resolving(grid, request_.tolerance / 100);
    if (cell_count(finer) <= request_.cheap_cells) grid = finer;
    for (int tries = 0; tries < most_tries; ++tries) {
      const Grid placed = aligned(grid);
      Index worst = 0;
      if (pilot.start_errors(start_, placed).maxCoeff(&worst) > start_share * request_.tolerance) {
        grid.axes[worst].cells += 2;
      } else if (features.error(placed) > feature_share * request_.tolerance) {
        for (Axis& axis : grid.axes) axis.cells += 2;
      } else {
        break;
      }
    }
    return aligned(grid);
  }

  void require_quick(const Pilot& pilot, const Grid& grid) const {
    const double growth =
        cell_count(grid) / cell_count(pilot.grid) * refinement_between(pilot.grid, grid);
    if (pilot.effort * growth > most_automatic_effort * ranks_.size()) {
      refuse(cell_count(grid), "can be run in reasonable time");
    }
  }

  void require_affordable(const Grid& grid) const {
    const double cells = cell_count(grid);
    if (cells > most_automatic_cells[last_]) {
      refuse(cells, fmt::format("the {:.2g} of an automatic grid", most_automatic_cells[last_]));
    }
    if (solver_bytes(*dynamics_, grid, options_.propagator) > options_.memory_bytes) {
      refuse(cells, fmt::format("fit in the {:.3g} GB at hand", options_.memory_bytes / 1e9));
    }
  }

  [[noreturn]] void refuse(double cells, const std::string& limit) const {
    throw NoGrid(
        "{}resolving the flows to {:g} of their spread takes at least {:.2g} cells, which is more "
        "than {}; raise `grid_tolerance`, or give `cells`",
        culprit_.empty() ? "" : culprit_ + ", and ", request_.tolerance, cells, limit);
  }

  std::shared_ptr<const Dynamics> dynamics_;
  const Start& start_;
  const GridRequest& request_;
  SolverOptions options_;
  Communicator ranks_;
  Index last_;
  mutable Grid least_box_ = request_.grid;  ///< no box is trimmed to less
  mutable std::string culprit_;  ///< the narrow feature that the cells last had to resolve
  std::optional<Extent> walls_;  ///< natural ones, if the box is free
};

}  // namespace

double cell_count(const Grid& grid) {
  double count = 1;
  for (const Axis& axis : grid.axes) count *= static_cast<double>(axis.cells);
  return count;
}

double default_grid_tolerance(Index dimension) {
  return ByDimension<double>{3e-3, 3e-2, 5e-2, 0.1}[dimension - 1];
}

double comfortable_cells(Index dimension) {
  return ByDimension<double>{8192, 65536, 200000, 250000}[dimension - 1];
}

Extent start_extent(const Start& start, const Communicator& ranks) {
  if (const auto* law = std::get_if<Gaussian>(&start)) return Extent::of(*law, 5.6);
  if (const auto* box = std::get_if<UniformStart>(&start)) return {box->lower, box->upper};
  if (const auto* masses = std::get_if<MassStart>(&start)) return Extent::of(masses->grid);
  const auto around = [](const Matrix& points) -> Extent {
    const Vector reach = (1e-9 * points.cwiseAbs().colwise().maxCoeff()).cwiseMax(1e-15);
    return {points.colwise().minCoeff().transpose() - reach,
            points.colwise().maxCoeff().transpose() + reach};
  };
  if (const auto* point = std::get_if<PointStart>(&start))
    return around(point->position.transpose());
  if (const auto* samples = std::get_if<SampleStart>(&start)) return around(*samples->points);
  const Potential& potential = *std::get<DensityStart>(start).potential;
  const Vector ones = Vector::Ones(potential.dimension());
  const std::optional<Extent> extent = gibbs_extent(potential, 1, {-ones, ones}, ranks);
  if (!extent) throw BadStart("no box holds it, since exp(-potential) seems not to be integrable");
  return *extent;
}

SubcellFeatures scout_features(const std::shared_ptr<const Dynamics>& dynamics, const Start& start,
                               const Grid& grid, SolverOptions options, const Communicator& ranks) {
  if (!may_hide_features(*dynamics, start)) return {};
  options.propagator = PropagatorKind::automatic;
  options.rates = RateScheme::scharfetter_gummel;
  options.tolerance = pilot_tolerance;
  options.most_outside = 1;
  return run_pilot(dynamics, Presence(grid).bins(), start, options, ranks)
      .features(*dynamics, start, options.horizon);
}

GridChoice choose_grid(const std::shared_ptr<const Dynamics>& dynamics, const Start& start,
                       const GridRequest& request, SolverOptions options,
                       const Communicator& ranks) {
  options.propagator = PropagatorKind::automatic;
  options.tolerance =
      request.cells_given ? pilot_tolerance : std::min(pilot_tolerance, request.tolerance / 1000);
  options.most_outside = request.free ? pilot_spill : 1;
  options.most_tail_error = tail_share * request.tolerance;
  const GridSearch search(dynamics, start, request, options, ranks);
  return request.cells_given ? search.with_given_cells() : search.with_own_cells();
}

}  // namespace gaussgap::fokker_planck
