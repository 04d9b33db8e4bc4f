#include "fokker_planck/analysis/spectrum.hpp"

#include <cmath>

#include "fokker_planck/analysis/dominant_modes.hpp"
#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/window.hpp"
#include "fokker_planck/propagators/poisson.hpp"
#include "fokker_planck/propagators/sparse_uniformization.hpp"
#include "fokker_planck/resolvent/resolvent.hpp"
#include "numerics/simd/vector_math.hpp"
#include "parallel/petsc_log.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// A search finds rates to 1e-12 of its own scale, so it is trusted down to this share of it.
constexpr double resolved_share = 1e-6;
constexpr double solve_tolerance = 2e-13;
/// Iterative solves cannot weigh smaller steady masses, so their cells are left out.
constexpr double least_iterated_mass = 1e-200;

/// Searches work on mass / sqrt(steady mass), for which reversible rates are symmetric, and others
/// are as near to normal as a scaling makes them.
class ModeSearch {
 public:
  ModeSearch(const Generator& generator, const Field& log_steady)
      : generator_(generator), roots_(log_steady) {
    if (generator.wide() != nullptr) {
      // Its exponentials are right only beside the whole mass, so the tails must not be magnified.
      constexpr double least_logarithm = -25;
      for (double& value : roots_.values()) {
        value = std::isinf(value) ? 0 : std::exp(std::max(value, least_logarithm) / 2);
      }
      return;
    }
    for (double& value : roots_.values()) {
      // Slow reversible modes have nothing a thousand kT up, and the scaling would overflow there.
      const bool dropped = generator.reversible() && value < -1000;
      value =
          dropped ? 0 : std::exp(std::max(value, generator.reversible() ? -1000.0 : -600.0) / 2);
    }
    if (generator.reversible()) return;
    // Beyond a natural wall, each cell is cut off and would be a steady state of its own.
    const Rates rates = generator.local_rates(roots_);
    const Box own = roots_.box();
    for_each_cell(own, [&](const Cell& cell) {
      const bool empty = std::isinf(log_steady.values()[own.offset(cell)]);
      if (empty && rates.at(rates.patch().offset(cell), Rates::exit) == 0)
        roots_.values()[own.offset(cell)] = 0;
    });
  }

  /// The modes nearest to -shift.
  std::vector<Mode> by_resolvent(Index count, double shift, Preconditioner preconditioner) const {
    const Links links = links_of(generator_, roots_);
    Field steady = roots_;
    steady.vector() = steady.vector().cwiseAbs2();
    Resolvent resolvent(links, shift, preconditioner, steady, least_iterated_mass);
    ModeSearch search = *this;
    if (!Resolvent::is_direct(preconditioner)) {
      for (double& root : search.roots_.values()) root *= root * root < least_iterated_mass ? 0 : 1;
    }
    const auto map =
        search.scaled([&](Field& values) { resolvent.apply(values, solve_tolerance); });
    std::vector<Mode> modes;
    for (Eigenpair& pair : dominant_modes(map, roots_, count, generator_.reversible())) {
      if (std::abs(pair.value) < 1e-11) {
        throw ComputeError("only {} modes of this grid are slow enough to be found", modes.size());
      }
      modes.push_back(mode(shift / pair.value - shift, pair));
    }
    return modes;
  }

  /// The modes that exp(t A) damps least, which are the slowest even if they oscillate. Sets
  /// `scale` to 1 / t.
  std::vector<Mode> by_exponential(Index count, double& scale) const {
    if (generator_.wide() != nullptr) return on_sparse_matrix(count, scale);
    const Outline whole(roots_.grid());
    Window window(roots_.ranks());
    window.cover(whole, generator_.source(), roots_);
    const double largest = window.largest_exit(whole);
    // The cost is that of the fastest cell, often one far out in which no slow mode has any mass.
    // A mode that does reach the cells left out shows it by not conserving mass.
    const double needed = 2 * window.needed_rate({std::exp(-40.0 - static_cast<double>(count)), 0});
    if (2 * needed < largest) {
      window.uniformise(whole, needed);
      ModeSearch confined = *this;
      window.store(confined.roots_);
      std::vector<Mode> modes = confined.on_window(window, needed, count, scale);
      const auto conserves = [](const Mode& mode) { return std::abs(mode.shape.total()) < 1e-7; };
      if (std::all_of(modes.begin() + 1, modes.end(), conserves)) return modes;
      window.cover(whole, generator_.source(), roots_);
    }
    window.uniformise(whole, largest);
    return on_window(window, largest, count, scale);
  }

 private:
  /// The same, on a window that was uniformised at `rate`.
  std::vector<Mode> on_window(Window& window, double rate, Index count, double& scale) const {
    const auto polynomial = [&](const std::vector<double>& weights) -> FieldMap {
      return [&window, weights](Field& values) {
        window.load(values);
        window.apply(weights);
        window.store(values);
      };
    };
    return least_damped([&](double jumps) { return polynomial(poisson_weights(jumps, 1e-17)); },
                        polynomial({0, rate}), rate, count, scale);
  }

  std::vector<Mode> on_sparse_matrix(Index count, double& scale) const {
    SparseUniformization sparse(generator_, {});
    sparse.restart(generator_.source());
    const double rate = sparse.largest_speed(roots_);
    const auto exponential = [&](double jumps) -> FieldMap {
      return [&, jumps](Field& values) { sparse.exponentiate(values, jumps / rate); };
    };
    return least_damped(
        exponential, [&](Field& values) { sparse.multiply(values); }, rate, count, scale);
  }

  /// `exponential` gives exp(t A) for so many jumps at `rate`, and `product` is A plus any multiple
  /// of the identity.
  std::vector<Mode> least_damped(const std::function<FieldMap(double)>& exponential,
                                 FieldMap product, double rate, Index count, double& scale) const {
    const std::vector<Index> shape = roots_.grid().shape();
    const auto longest = static_cast<double>(*std::ranges::max_element(shape));
    double jumps = std::clamp(longest * longest / static_cast<double>(20 * count), 1.0, 2000.0);
    std::vector<Eigenpair> pairs;
    for (;; jumps /= 8) {
      pairs = dominant_modes(scaled(exponential(jumps)), roots_, count, generator_.reversible());
      if (std::abs(pairs.back().value) > 1e-5 || jumps < 1) break;
    }
    scale = rate / jumps;

    // The angle of an eigenvalue of exp(t A) gives the frequency only up to whole turns.
    const FieldMap map = scaled(std::move(product));
    std::vector<Mode> modes;
    for (Eigenpair& pair : pairs) {
      Field real = pair.real;
      Field imaginary = pair.imaginary;
      map(real);
      map(imaginary);
      const double turning =
          inner_product(pair.imaginary, real) - inner_product(pair.real, imaginary);
      const double norm =
          inner_product(pair.real, pair.real) + inner_product(pair.imaginary, pair.imaginary);
      modes.push_back(mode({-scale * std::log(std::abs(pair.value)), turning / norm}, pair));
    }
    return modes;
  }

  FieldMap scaled(FieldMap map) const {
    return [this, map = std::move(map)](Field& field) {
      const std::span<double> values = field.values();
      const std::span<const double> roots = roots_.values();
      for (std::size_t i = 0; i < values.size(); ++i) values[i] *= roots[i];
      map(field);
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = roots[i] > 0 ? values[i] / roots[i] : 0;
    };
  }

  Mode mode(std::complex<double> decay, Eigenpair& pair) const {
    Field shape = std::move(decay.imag() < 0 ? pair.imaginary : pair.real);
    // The sign is fixed by a weight that no symmetry of the grid balances.
    std::array<double, 2> sums{};
    shape.vector().array() *= roots_.vector().array();
    const Box whole = Box::of(shape.grid());
    const double* value = shape.values().data();
    for_each_cell(shape.box(), [&](const Cell& cell) {
      sums[0] += std::abs(*value);
      sums[1] += *value++ * std::exp(3.0 * static_cast<double>(whole.offset(cell)) /
                                     static_cast<double>(whole.size()));
    });
    shape.ranks().sum_in_place(sums);
    shape.vector() /= std::copysign(sums[0], sums[1]);
    return {decay.real(), decay.imag() + 0.0, std::move(shape)};
  }

  const Generator& generator_;
  Field roots_;
};

/// The rate at which diffusion would cross the grid.
double crossing_rate(const Generator& generator) {
  double width = 0;
  for (const Axis& axis : generator.grid().axes) width = std::max(width, axis.upper - axis.lower);
  return 100 / (generator.dynamics().beta() * width * width);
}

}  // namespace

std::vector<Mode> slowest_modes(const Generator& generator, const Field& log_steady, Index count,
                                double memory_bytes) {
  const LoggedStage stage(LogStage::spectrum);
  const ModeSearch search(generator, log_steady);
  const auto cost = resolvent_cost(generator, memory_bytes);
  const bool cheap = cost && cost->preconditioner == Preconditioner::elimination &&
                     (generator.grid().dimension() <= 2 || cost->set_up < 3e8);
  double scale = crossing_rate(generator);
  // Where no mode turns, the slowest are those nearest to zero.
  const Grid& grid = generator.grid();
  const bool real = generator.reversible() || (grid.dimension() == 1 && !grid.axes[0].periodic());
  std::vector<Mode> modes = real && cheap ? search.by_resolvent(count, scale, cost->preconditioner)
                                          : search.by_exponential(count, scale);
  // Rates lost in a search's rounding are sought again on a finer scale.
  for (;;) {
    scale *= resolved_share;
    const Index unresolved =
        std::ranges::count_if(modes, [&](const Mode& mode) { return mode.rate < scale; });
    if (unresolved <= 1 || scale < 1e-200) break;
    if (!cost) {
      throw ComputeError(
          "the spectral gap is below {:.1g}, and the grid is too large to resolve it; use fewer "
          "cells",
          scale);
    }
    std::ranges::move(search.by_resolvent(unresolved, scale, cost->preconditioner), modes.begin());
  }
  for (Mode& mode : modes) mode.rate = std::max(mode.rate, 0.0);
  modes[0].rate = 0;
  return modes;
}

Matrix share_outside(const Domain& domain, const Mode& mode, const Field& log_steady) {
  Field weights = mode.shape;
  for (std::size_t i = 0; i < weights.values().size(); ++i) {
    double& weight = weights.values()[i];
    const double logarithm = log_steady.values()[i];
    weight = std::isfinite(logarithm) ? 2 * std::log(std::abs(weight)) - logarithm : -HUGE_VAL;
  }
  normalise_logarithms(weights);
  vector_math::exp(weights.values());
  return domain.outside(marginals(weights));
}

}  // namespace gaussgap::fokker_planck
