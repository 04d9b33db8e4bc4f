#include "fokker_planck/generator/wide_stencil.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/face_rates.hpp"
#include "formula/graph.hpp"
#include "numerics/algebra/lattice_decomposition.hpp"

namespace gaussgap::fokker_planck {
namespace {

using FluxKind = WideStencil::Flux::Kind;

/// In cells. Longer jumps would err more than negative weights do.
constexpr int longest_jump = 3;
/// Below this least eigenvalue of the noises' correlations, the drift outweighs the weakest noise
/// across any affordable cell, and fitted rates would be of first order.
constexpr double weakest_fitted_noise = 0.02;

bool has_correlations(const Dynamics& dynamics) {
  const std::optional<Matrix> diffusion = dynamics.constant_diffusion();
  return diffusion && *diffusion != Matrix(diffusion->diagonal().asDiagonal());
}

}  // namespace

std::vector<bool> noiseless_axes(const Dynamics& dynamics) {
  std::vector<bool> noiseless(dynamics.dimension());
  const std::optional<Matrix> constant = dynamics.constant_diffusion();
  const Formula* written = dynamics.diffusion_formula();
  for (Index k = 0; k < dynamics.dimension(); ++k) {
    if (constant) {
      noiseless[k] = (*constant)(k, k) == 0;
    } else if (written != nullptr) {
      const formula::Node& node = written->expressions().graph[written->expressions().roots[k]];
      noiseless[k] = node.op == formula::Op::constant && node.number == 0;
    }
  }
  return noiseless;
}

/// The drift at the centres of a box of cells and of those within reach of it.
class WideStencil::Drifts {
 public:
  Drifts(const WideStencil& stencil, const Box& cells, double time)
      : box_(with_neighbours(stencil.grid_, cells, stencil.reach_, /*past_whole_circles=*/true)),
        values_(box_.size(), box_.dimension) {
    const Matrix points = box_centres(stencil.grid_, box_);
    stencil.dynamics_->drift(points, time, values_);
    if (values_.allFinite()) return;
    for_each_cell(box_.intersection(stencil.interior_), [&](const Cell& cell) {
      if (values_.row(box_.offset(cell)).allFinite()) return;
      throw InputError("the drift is not finite at {}, t = {:g}",
                       format_point(points.row(box_.offset(cell)).transpose()), time);
    });
  }

  double along(Index axis, const Cell& cell) const { return values_(box_.offset(cell), axis); }
  double push(const Flux& flux, const Cell& cell) const {
    return values_.row(box_.offset(cell)).dot(flux.push);
  }

 private:
  Box box_;
  Matrix values_;
};

bool WideStencil::needed(const Dynamics& dynamics, bool first_order) {
  return has_correlations(dynamics) ||
         (!first_order && std::ranges::count(noiseless_axes(dynamics), true) > 0);
}

WideStencil::WideStencil(const Dynamics& dynamics, Grid grid, const Box& interior,
                         RateScheme scheme)
    : dynamics_(&dynamics),
      grid_(std::move(grid)),
      interior_(interior),
      live_(without_sinks(grid_, interior)),
      scheme_(scheme),
      oblique_(has_correlations(dynamics)) {
  const Index dimension = grid_.dimension();
  const Box whole = Box::of(grid_);
  std::vector<bool> carried = noiseless_axes(dynamics);
  if (oblique_) {
    const Vector per_cell = spacings_of(grid_).cwiseInverse();
    const Matrix diffusion =
        per_cell.asDiagonal() * *dynamics.constant_diffusion() * per_cell.asDiagonal();
    Matrix filled = diffusion;
    for (Index k = 0; k < dimension; ++k) filled(k, k) += carried[k] ? 1 : 0;
    const Vector units = filled.diagonal().cwiseSqrt().cwiseInverse();
    const bool fits = symmetric_eigenvalues(units.asDiagonal() * filled * units.asDiagonal())[0] >=
                          weakest_fitted_noise &&
                      std::ranges::all_of(lattice_decomposition(diffusion, longest_jump),
                                          [](const LatticeTerm& term) { return term.weight > 0; });
    // It takes the drift to the slope, a cell, of the logarithm of a density without a current.
    const Matrix to_slope =
        fits ? solve(filled, per_cell.asDiagonal()) : Matrix::Zero(dimension, dimension);
    add_fitted(diffusion, to_slope, whole);
    if (fits) add_wall_layers(diffusion, to_slope);
    if (!fits) carried.assign(dimension, true);
  }
  for (Index k = 0; k < dimension; ++k) {
    if (grid_.axes[k].cells == 1 || (oblique_ && !carried[k])) continue;
    Cell offset{};
    offset[k] = 1;
    fluxes_.push_back({carried[k] ? FluxKind::carried : FluxKind::along_axis, offset, whole, k});
  }
  for (Flux& flux : fluxes_) {
    flux.first_slot = std::exchange(slots_, slots_ + flux.terms().size());
    signed_ = signed_ || flux.kind == FluxKind::carried || flux.spread < 0;
  }
  ++slots_;
}

void WideStencil::add_fitted(const Matrix& diffusion, const Matrix& to_slope, const Box& cells) {
  for (const auto& [direction, weight] : lattice_decomposition(diffusion, longest_jump)) {
    Cell offset{};
    for (Index k = 0; k < direction.size(); ++k) {
      offset[k] = std::lround(direction[k]);
      reach_ = std::max(reach_, std::abs(offset[k]));
    }
    fluxes_.push_back({FluxKind::fitted, offset, cells, 0, weight,
                       std::abs(weight) * to_slope.transpose().lazyProduct(direction)});
  }
}

// The jumps that a reflecting wall stops would have moved mass along it too, which is an error of
// first order. So the cells at the wall diffuse that much more.
void WideStencil::add_wall_layers(const Matrix& diffusion, const Matrix& to_slope) {
  const std::vector<LatticeTerm> terms = lattice_decomposition(diffusion, longest_jump);
  for (Index k = 0; k < grid_.dimension(); ++k) {
    const Axis& axis = grid_.axes[k];
    if (axis.periodic() || diffusion(k, k) == 0) continue;
    Matrix lost = Matrix::Zero(diffusion.rows(), diffusion.cols());
    for (const auto& [direction, weight] : terms) {
      Vector along_wall = direction - direction[k] * diffusion.col(k) / diffusion(k, k);
      along_wall = (along_wall.array().abs() < 1e-9).select(0.0, along_wall);
      lost += std::abs(direction[k]) * weight / 2 * along_wall.lazyProduct(along_wall.transpose());
    }
    for (const int side : {0, 1}) {
      if (axis.open(side) || axis.absorbs(side)) continue;
      const Index layer = side == 0 ? 0 : axis.cells - 1;
      add_fitted(lost, to_slope, Box::of(grid_).with(k, {layer, layer + 1}));
    }
  }
}

Index WideStencil::longest_link() const {
  Index longest = 1;
  for (const Flux& flux : fluxes_) {
    for (const Index step : flux.offset) {
      longest = std::max(longest, std::abs(step) * (flux.terms().end - 1));
    }
  }
  return longest;
}

Cell WideStencil::along(Cell cell, const Flux& flux, Index multiple) {
  for (std::size_t k = 0; k < cell.size(); ++k) cell[k] += multiple * flux.offset[k];
  return cell;
}

bool WideStencil::within(const Box& box, const Cell& cell) const {
  for (Index k = 0; k < box.dimension; ++k) {
    const bool inside = cell[k] >= box.start[k] && cell[k] < box.along(k).end;
    if (!inside && !grid_.axes[k].periodic()) return false;
  }
  return true;
}

std::optional<Cell> WideStencil::sink_of(const Cell& cell) const {
  std::optional<Cell> sink;
  Index nearest = reach_ + 1;
  for (Index k = 0; k < grid_.dimension() && oblique_ && within(live_, cell); ++k) {
    for (const int side : {0, 1}) {
      const Index layer = side == 0 ? 0 : grid_.axes[k].cells - 1;
      if (!grid_.axes[k].absorbs(side) || std::abs(cell[k] - layer) >= nearest) continue;
      nearest = std::abs(cell[k] - layer);
      sink.emplace(cell)[k] = layer;
    }
  }
  return sink;
}

std::optional<double> WideStencil::absorbed_after(const Cell& cell, const Cell& to) const {
  double first = 1;
  bool absorbed = false;
  for (Index k = 0; k < grid_.dimension(); ++k) {
    if (to[k] == cell[k] || grid_.axes[k].periodic()) continue;
    const int side = to[k] > cell[k] ? 1 : 0;
    const double wall = static_cast<double>(side == 0 ? live_.start[k] : live_.along(k).end) - 0.5;
    const double share =
        (wall - static_cast<double>(cell[k])) / static_cast<double>(to[k] - cell[k]);
    if (share > first) continue;
    absorbed = grid_.axes[k].absorbs(side) || (absorbed && share == first);
    first = share;
  }
  return absorbed ? std::optional(first) : std::nullopt;
}

void WideStencil::fill_fitted(const Flux& flux, const Drifts& drifts, Rates& rates) const {
  struct Destination {
    Index offset;
    bool absorbed;
  };
  std::vector<Destination> destinations;
  std::vector<double> upward;
  std::vector<double> downward;
  const auto add = [&](const Cell& cell, bool absorbed, double push, double share) {
    if (!std::isfinite(push)) return;
    destinations.push_back({rates.patch().offset(cell), absorbed});
    upward.push_back(push);
    downward.push_back(std::abs(flux.spread) / share);
  };
  for_each_cell(rates.patch().box().intersection(flux.cells), [&](const Cell& cell) {
    if (!within(live_, cell)) return;
    const double push = drifts.push(flux, cell);
    for (const Index way : {-1, 1}) {
      const Cell other = along(cell, flux, way);
      if (within(live_, other)) {
        if (way > 0) add(cell, false, (push + drifts.push(flux, other)) / 2, 1);
      } else if (const std::optional<double> share = absorbed_after(cell, other)) {
        // The density is zero at the wall, so the jump is as if to an empty cell there.
        add(cell, true, static_cast<double>(way) * push, *share);
      }
    }
  });
  std::vector<double> work(upward.size());
  face_rates(scheme_, upward.data(), downward.data(), work.data(), std::ssize(work));
  const double sign = flux.spread < 0 ? -1 : 1;
  for (std::size_t i = 0; i < destinations.size(); ++i) {
    if (!(upward[i] + downward[i] <= largest_rate)) {
      throw InputError("midpoint rates overflow; use Scharfetter-Gummel rates");
    }
    const auto [offset, absorbed] = destinations[i];
    rates.at(offset, absorbed ? absorption_slot() : flux.first_slot) += sign * upward[i];
    if (!absorbed) rates.at(offset, flux.first_slot + 1) = -sign * downward[i];
  }
}

void WideStencil::fill_carried(const Flux& flux, const Drifts& drifts, Rates& rates) const {
  constexpr std::array<double, 4> from_below{-1. / 6, 5. / 6, 2. / 6, 0};
  const double per_cell = 1 / grid_.axes[flux.axis].spacing();
  for_each_cell(rates.patch().box(), [&](const Cell& cell) {
    std::array<double, 4> speeds{};
    for (Index j = 0; j < 4; ++j) {
      const Cell other = along(cell, flux, j - 1);
      speeds[j] = within(live_, other) ? drifts.along(flux.axis, other) * per_cell : NAN;
    }
    const auto coefficient = [&, offset = rates.patch().offset(cell)](Index j) -> double& {
      return rates.at(offset, flux.first_slot + j);
    };
    if (std::isfinite(speeds[0] + speeds[1] + speeds[2] + speeds[3])) {
      const bool rising = speeds[1] + speeds[2] > 0;
      for (Index j = 0; j < 4; ++j) coefficient(j) = from_below[rising ? j : 3 - j] * speeds[j];
      return;
    }
    // Mass may pile up against a wall, so the faces beside one look only upwind.
    const Cell next = along(cell, flux, 1);
    if (!on_grid(next)) return;
    const double speed = !within(live_, next)   ? std::fmax(speeds[1], 0)
                         : !within(live_, cell) ? std::fmin(speeds[2], 0)
                                                : (speeds[1] + speeds[2]) / 2;
    if (std::isfinite(speed)) coefficient(speed > 0 ? 1 : 2) = speed;
  });
}

void WideStencil::fill(Rates& rates, const Rates& axes, double time) const {
  const Drifts drifts(*this, rates.patch().box(), time);
  for (const Flux& flux : fluxes_) {
    if (flux.kind == FluxKind::fitted) fill_fitted(flux, drifts, rates);
    if (flux.kind == FluxKind::carried) fill_carried(flux, drifts, rates);
    if (flux.kind != FluxKind::along_axis) continue;
    for_each_cell(rates.patch().box(), [&](const Cell& cell) {
      const Index here = axes.patch().offset(cell);
      const Index above = here + axes.patch().step(cell, flux.axis, 1);
      if (above == here) return;
      const Index offset = rates.patch().offset(cell);
      rates.at(offset, flux.first_slot) = axes.at(above, Rates::inward(flux.axis, 0));
      rates.at(offset, flux.first_slot + 1) = -axes.at(here, Rates::inward(flux.axis, 1));
    });
  }
}

}  // namespace gaussgap::fokker_planck
