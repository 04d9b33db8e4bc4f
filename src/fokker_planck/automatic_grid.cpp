#include "fokker_planck/automatic_grid.hpp"

#include <cmath>

#include "fokker_planck/domain.hpp"
#include "fokker_planck/faces.hpp"

namespace gaussgap::fokker_planck {
namespace {

template <class Number>
using ByDimension = std::array<Number, max_grid_dimension>;

constexpr ByDimension<Index> first_pilot_cells{128, 32, 16, 10};
constexpr ByDimension<double> pilot_refinement{2, 2, 1.5, 1.4};
/// Past these a run takes hours, which nobody should get without asking for it.
constexpr ByDimension<double> most_automatic_cells{4e6, 1.7e7, 1.4e8, 1.4e8};
/// In the units of Solver::effort, for each rank: about twenty minutes.
constexpr double most_automatic_effort = 1.2e12;
/// The mass that the box leaves out at each wall, and that makes a pilot's box grow.
constexpr double tail_left_out = 1e-8;
constexpr double pilot_spill = 3e-7;
/// The largest spacing, in units of a length that it resolves.
constexpr double resolving = 0.8;

/// What one pilot run found.
struct Pilot {
  Grid grid;
  std::vector<Moments> moments;  ///< at each of pilot_times()
  Vector coarseness;             ///< the largest at a judged time
  Extent visited;
  double effort = 0;
};

/// As shares of the run. They do not depend on what is recorded, so neither does the grid.
std::vector<double> pilot_times() {
  std::vector<double> times;
  for (int halvings = 12; halvings > 1; --halvings) times.push_back(std::ldexp(1.0, -halvings));
  times.insert(times.end(), {0.37, 0.5, 0.63, 0.76, 0.89, 1});
  return times;
}

/// The largest distance between two pilots' moments from a share of the run on, over the spread.
double pilot_difference(const Pilot& first, const Pilot& second, double from) {
  const std::vector<double> times = pilot_times();
  double largest = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (times[i] < from) continue;
    const double variance =
        std::max(second.moments[i].covariance.trace(), second.moments.back().covariance.trace());
    largest = std::max(largest, bures_distance(first.moments[i], second.moments[i]) /
                                    std::sqrt(variance + 1e-300));
  }
  return largest;
}

/// The least factor by which an axis's spacing is smaller in the second grid.
double refinement_between(const Grid& first, const Grid& second) {
  double least = HUGE_VAL;
  for (Index k = 0; k < first.dimension(); ++k) {
    least = std::min(least, first.axes[k].spacing() / second.axes[k].spacing());
  }
  return least;
}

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
        last_(request.grid.dimension() - 1) {}

  GridChoice with_given_cells() const {
    Grid grid = request_.grid;
    for (Axis& axis : grid.axes) axis.cells = std::min(axis.cells, 3 * first_pilot_cells[last_]);
    grid = trimmed(fitted_pilot(grid));
    for (Index k = 0; k <= last_; ++k) grid.axes[k].cells = request_.grid.axes[k].cells;
    return {aligned(grid), std::nullopt};
  }

  GridChoice with_own_cells() const {
    Grid grid = request_.grid;
    for (Axis& axis : grid.axes) axis.cells = first_pilot_cells[last_];
    Pilot coarse = fitted_pilot(grid);
    std::optional<double> last_difference;
    for (;;) {
      Pilot fine = fitted_pilot(refined(coarse));
      const double ratio = refinement_between(coarse.grid, fine.grid);
      const double difference = pilot_difference(coarse, fine, judged_from);
      if (ratio > 1.25 && fine.coarseness.maxCoeff() < 1.5) {
        // The order is 1 while drift outweighs diffusion across a cell, and 2 after that.
        const double seen =
            last_difference ? std::log(*last_difference / difference) / std::log(ratio) : 1.5;
        const double order = seen > 1 ? std::min(seen, 2.0) : 1;
        const double to_error = 1 / (std::pow(ratio, order) - 1);
        const double early_error = pilot_difference(coarse, fine, 0) * to_error;
        if (auto choice = extrapolated(fine, difference * to_error, early_error, order))
          return *choice;
        last_difference = difference;
      }
      coarse = std::move(fine);
    }
  }

 private:
  bool movable(Index axis) const {
    return request_.free && request_.grid.axes[axis].boundary == Boundary::open;
  }

  /// A start narrower than a cell keeps its mean only if a centre lies on it.
  Grid aligned(Grid grid) const {
    const auto* law = std::get_if<Gaussian>(&start_);
    for (Index k = 0; k <= last_ && law != nullptr; ++k) {
      Axis& axis = grid.axes[k];
      if (!movable(k) || axis.cells < 4) continue;
      const double spacing = (axis.upper - axis.lower) / static_cast<double>(axis.cells - 1);
      if (std::sqrt(law->covariance()(k, k)) > spacing) continue;
      const double below = std::ceil((law->mean()[k] - axis.lower) / spacing - 0.5) + 0.5;
      axis.lower = law->mean()[k] - below * spacing;
      axis.upper = axis.lower + static_cast<double>(axis.cells) * spacing;
    }
    return grid;
  }

  Pilot run_pilot(const Grid& grid) const {
    require_affordable(grid);
    Solver solver(dynamics_, grid, start_, options_, ranks_);
    Pilot pilot{grid, {}, Vector::Zero(last_ + 1), Extent::of(grid)};
    for (const double share : pilot_times()) {
      solver.advance(share * options_.horizon);
      pilot.moments.push_back(moments(solver.mass()));
      if (share >= judged_from)
        pilot.coarseness = pilot.coarseness.cwiseMax(coarseness(solver.mass()));
    }
    pilot.effort = solver.effort();
    if (solver.domain().has_margins()) {
      pilot.visited =
          extent_of_marginals(solver.domain().padded(), solver.visited(), tail_left_out);
    }
    return pilot;
  }

  /// A pilot whose box holds the flow, and is not much larger than that needs.
  Pilot fitted_pilot(Grid grid) const {
    int trims = 0;
    int spills = 0;
    for (int attempt = 0; attempt < 80; ++attempt) {
      try {
        Pilot pilot = run_pilot(aligned(grid));
        grid = trimmed(pilot);
        if (refinement_between(grid, pilot.grid) > 0.6 || ++trims > 6) return pilot;
      } catch (const Spill& spill) {
        const double growth = spill.time < options_.horizon / 16 ? 1 : 0.3;
        const double least = spill.walls.maxCoeff() / 100;
        for (Index k = 0; k <= last_; ++k) {
          Axis& axis = grid.axes[k];
          const double width = axis.upper - axis.lower;
          if (spill.walls(k, 0) > least) axis.lower -= growth * width;
          if (spill.walls(k, 1) > least) axis.upper += growth * width;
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

  /// The pilot's cells on the box that the flow needs.
  Grid trimmed(const Pilot& pilot) const {
    Grid grid = pilot.grid;
    for (Index k = 0; k <= last_; ++k) {
      if (!movable(k)) continue;
      Axis& axis = grid.axes[k];
      const double spare = axis.spacing() / 2 + 0.01 * pilot.visited.width()[k];
      axis.lower = std::min(pilot.visited.lower[k] - spare, request_.grid.axes[k].lower);
      axis.upper = std::max(pilot.visited.upper[k] + spare, request_.grid.axes[k].upper);
    }
    return grid;
  }

  /// Axes along which the density is far from resolved catch up first.
  Grid refined(const Pilot& pilot) const {
    Grid grid = trimmed(pilot);
    for (Index k = 0; k <= last_; ++k) {
      const bool waits = pilot.coarseness.maxCoeff() >= 1.5 && pilot.coarseness[k] < 1;
      set_spacing(grid.axes[k],
                  pilot.grid.axes[k].spacing() / (waits ? 1 : pilot_refinement[last_]));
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
  std::optional<GridChoice> extrapolated(const Pilot& pilot, double error, double early_error,
                                         double order) const {
    const auto factor_for = [&](double excess, double power) {
      return std::max(1.0, std::pow(excess, 1 / power));
    };
    const Vector& lengths = request_.required_lengths;
    const Grid least = scaled(pilot, factor_for(error / request_.tolerance, 2), lengths);
    require_affordable(least);
    const double growth =
        cell_count(least) / cell_count(pilot.grid) * refinement_between(pilot.grid, least);
    if (pilot.effort * growth > most_automatic_effort * ranks_.size()) {
      refuse(cell_count(least), "can be run in reasonable time");
    }
    const double needed = factor_for(1.2 * error / request_.tolerance, order);
    if (needed > 1.5 * pilot_refinement[last_]) return std::nullopt;

    // A grid of moderate size aims three times lower, and a small one thirty times, at the early
    // times too.
    const double comfortable = comfortable_cells(last_ + 1);
    const auto within = [&](double cells, double excess) {
      const double room = cells / cell_count(scaled(pilot, 1, lengths));
      return std::min(std::pow(room, 1 / static_cast<double>(last_ + 1)),
                      factor_for(excess / request_.tolerance, order));
    };
    const double factor = std::max(
        {needed, within(4 * comfortable, 3 * error), within(comfortable, 30 * early_error)});
    Grid grid = scaled(pilot, factor, lengths.cwiseMin(request_.desired_lengths));
    if (cell_count(grid) > 4 * comfortable) grid = scaled(pilot, factor, lengths);
    require_affordable(grid);
    return GridChoice{aligned(grid), error / std::pow(refinement_between(pilot.grid, grid), order)};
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
        "resolving the flows to {:g} of their spread takes at least {:.2g} cells, which is more "
        "than {}; raise `grid_tolerance`, or give `cells`",
        request_.tolerance, cells, limit);
  }

  std::shared_ptr<const Dynamics> dynamics_;
  const Start& start_;
  const GridRequest& request_;
  SolverOptions options_;
  Communicator ranks_;
  Index last_;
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
  if (const auto* point = std::get_if<PointStart>(&start)) {
    const Vector reach = (1e-9 * point->position.cwiseAbs()).cwiseMax(1e-15);
    return {point->position - reach, point->position + reach};
  }
  const Potential& potential = *std::get<DensityStart>(start).potential;
  const Vector ones = Vector::Ones(potential.dimension());
  const std::optional<Extent> extent = gibbs_extent(potential, 1, {-ones, ones}, ranks);
  if (!extent) throw BadStart("no box holds it, since exp(-potential) seems not to be integrable");
  return *extent;
}

GridChoice choose_grid(const std::shared_ptr<const Dynamics>& dynamics, const Start& start,
                       const GridRequest& request, SolverOptions options,
                       const Communicator& ranks) {
  options.propagator = Propagator::automatic;
  options.tolerance = request.cells_given ? 1e-5 : std::min(1e-5, request.tolerance / 1000);
  options.most_outside = request.free ? pilot_spill : 1;
  const GridSearch search(dynamics, start, request, options, ranks);
  return request.cells_given ? search.with_given_cells() : search.with_own_cells();
}

}  // namespace gaussgap::fokker_planck
