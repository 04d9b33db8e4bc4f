#include "adapters/methods/fokker_planck_target.hpp"

#include <algorithm>
#include <cmath>

#include "adapters/methods/fokker_planck_fields.hpp"
#include "base/number_text.hpp"
#include "fokker_planck/analysis/spectrum.hpp"
#include "fokker_planck/analysis/steady_state.hpp"
#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/faces.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap {
namespace {

using namespace fokker_planck;

void write_steady_state(const Solver& solver, Field steady, const Group& output) {
  const Domain& domain = solver.domain();
  vector_math::exp(steady.values());
  Field inner = domain.crop(steady);
  inner.normalise();
  output.set_field("steady_state", inner.values(), inner.block(), grid_axes({}, domain.grid()));
  if (solver.generator().reversible()) return;
  const FieldStack current(currents(solver.generator(), steady, 0), domain);
  output.set_field("steady_current", current.values, current.block,
                   grid_axes({coordinate_axis}, domain.grid()));
}

/// The spectrum of the flow's own cells, whose shapes it writes.
SpectrumLimit spectrum_on_grid(const Solver& solver, const Field& log_steady,
                               const FokkerPlanckCase& keys, const Group& output) {
  const Index count = keys.eigenvalues;
  std::vector<Mode> modes =
      slowest_modes(solver.generator(), log_steady, count, keys.options.memory_bytes);
  SpectrumLimit spectrum{Vector(count), Vector(count), {}, Vector(count), {}, {}};
  std::vector<Field> shapes;
  for (Index i = 0; i < count; ++i) {
    const double outside = share_outside(solver.domain(), modes[i], log_steady).sum();
    spectrum.rates[i] = modes[i].rate;
    spectrum.frequencies[i] = modes[i].frequency;
    spectrum.box_errors[i] = modes[i].rate * std::min(outside, 1.0);
    shapes.push_back(std::move(modes[i].shape));
  }
  const FieldStack stack(shapes, solver.domain());
  output.set_field("modes", stack.values, stack.block, grid_axes({"mode"}, solver.domain().grid()));
  return spectrum;
}

void write_rates(const SpectrumLimit& spectrum, const FokkerPlanckCase& keys, bool open,
                 const Group& output) {
  const Vector& rates = spectrum.rates;
  output.set("eigenvalues", rates, "mode");
  output.set("frequencies", spectrum.frequencies, "mode");
  if (spectrum.errors.size() > 0) output.set("eigenvalue_error", spectrum.errors, "mode");
  if (open) output.set("eigenvalue_box_error", spectrum.box_errors, "mode");
  for (Index i = 0; i < rates.size() && keys.box_given; ++i) {
    if (!(spectrum.box_errors[i] > 1e-3 * rates[i])) continue;
    output.note(fmt::format(
        "Mode {} reaches outside the open box, which moves its rate by roughly {} "
        "(eigenvalue_box_error has all). Widen the box; if the rates keep falling, the spectrum on "
        "R^d is continuous there.",
        i, format_upper(spectrum.box_errors[i], 1)));
    break;
  }
  if (rates.size() < 2 || std::isnan(rates[1])) return;
  output.set("spectral_gap", rates[1]);
  output.note("Spectral gap: " + (spectrum.errors.size() > 0
                                      ? format_with_error(rates[1], spectrum.errors[1])
                                      : fmt::format("{:.6g} on the grid", rates[1])));
}

/// A well whose mass the cells' centres would misjudge by over a tenth.
std::optional<Vector> unresolved_well(const std::vector<Well>& wells, const Grid& grid) {
  for (const Well& well : wells) {
    if (!within_open_walls(grid, well.place.transpose(), 0)) continue;
    const Vector widths = well_widths({well}, grid.dimension());
    for (Index k = 0; k < grid.dimension(); ++k) {
      if (widths[k] < 0.4 * grid.axes[k].spacing()) return well.place;
    }
  }
  return std::nullopt;
}

/// Gives cells at which a solved target underflows a finite logarithm, and returns the mass there.
double raise_underflows(Field& logarithms, const Field& mass) {
  double there = 0;
  for (std::size_t i = 0; i < mass.values().size(); ++i) {
    if (std::isfinite(logarithms.values()[i])) continue;
    logarithms.values()[i] = -1000;
    there += mass.values()[i];
  }
  return mass.ranks().sum(there);
}

}  // namespace

void GridTarget::weigh_gibbs(const fokker_planck::Solver& solver, const std::string& why_not_held) {
  const Dynamics& dynamics = *problem_.dynamics;
  const Grid& grid = solver.domain().grid();
  const bool convex = dynamics.constants().is_convex();
  why_no_masses_ = why_not_held;
  if (why_no_masses_.empty() && !(convex && keys_.cells_given)) {
    if (const auto place = unresolved_well(heavy_wells(wells()), grid)) {
      why_no_masses_ = "the cells do not resolve the target's well near " + format_point(*place);
    }
  }
  // A convex V has light tails, and hides nothing from cells that resolve its well.
  if (convex && why_no_masses_.empty()) return;
  if (law().tails == GibbsLaw::Tails::infinite_mass) {
    why_missing_ = "the open box does not hold the target, which is not normalisable";
    return;
  }

  Field mass = logarithms_->blank();
  const double offset =
      law().log_integral -
      gibbs_logarithms(*dynamics.potential(), dynamics.beta(), grid, "the potential", mass);
  const double certain = std::abs(offset) - 3 * law().mass_error;
  if (why_no_masses_.empty() && law().mass_outside(Extent::of(solver.domain().padded())) > 1e-5) {
    why_no_masses_ = "the open box does not hold the target";
    if (keys_.box_given) why_missing_ = why_no_masses_;
  }
  if (why_no_masses_.empty() && certain > 0.02) {
    why_no_masses_ = "the cells do not resolve the target";
  }
  // At kinks and walls the flow has the same small error as the sum, and KL is to fall to zero.
  const bool smooth = grid.open() && !dynamics.regularity().kinks && !keys_.cells_given;
  if (!why_no_masses_.empty() || (smooth && certain > 1e-4)) kl_offset_ = offset;
  if (!why_no_masses_.empty() && !(law().mass_error < 0.02)) why_missing_ = why_no_masses_;

  if (law().tails == GibbsLaw::Tails::infinite_variance) {
    outside_ = HUGE_VAL;
  } else if (why_no_masses_.empty() && law().spread_outside(Extent::of(grid)) > 2e-5) {
    vector_math::exp(mass.values());
    const Moments inside = moments(mass);
    const double square = (law().moments.mean - inside.mean).squaredNorm() +
                          law().moments.covariance.trace() - inside.covariance.trace();
    outside_ = std::sqrt(std::max(square, 0.0));
    if (law().error > 0.1) why_no_masses_ = "the second moment outside the box is not known";
  }
}

std::string GridTarget::why_not_steady(const fokker_planck::Solver& solver,
                                       const Field& log_steady) {
  const Grid& grid = solver.domain().grid();
  if (solver.domain().has_margins()) {
    if (const auto& escape = attractors(grid).escape) {
      return "the open box does not hold the target: the drift leads to infinity from " +
             format_point(*escape);
    }
    if (const auto place = place_outside(grid)) {
      if (grid_given() && required()) grid_for_drift(grid);
      if (!steady_grid_.grid ||
          !Extent::of(solver.domain().padded()).holds(Extent::of(*steady_grid_.grid))) {
        return fmt::format(
            "the open box may not hold the target: the drift also leads to near {}{}",
            format_point(*place),
            required() ? "" : ", and `steady_state = true` asks to weigh that");
      }
    }
  }
  if (grid_given() || (steady_grid_.grid && !keys_.cells_given)) return {};
  Field mass = log_steady;
  vector_math::exp(mass.values());
  const bool resolved = coarseness(mass).maxCoeff() < 1.7 && !unresolved_well(wells(), grid);
  return resolved ? "" : "the cells do not resolve the steady state";
}

void GridTarget::write_spectrum(const fokker_planck::Solver& solver, const Field* log_steady,
                                const Group& output) {
  const bool open = solver.domain().has_margins();
  if (!spectrum_) spectrum_.emplace();
  if (const auto place = open && keys_.box_given ? place_outside(keys_.grid) : std::nullopt) {
    spectrum_.emplace().why_missing = fmt::format(
        "the open box leaves out a place near {} where the flow may linger", format_point(*place));
  } else if (log_steady != nullptr && shows_modes_) {
    const SpectrumLimit own = spectrum_on_grid(solver, *log_steady, keys_, output);
    if (grid_given()) {
      spectrum_ = own;
    } else if (spectrum_->grid) {
      // Rates that are as good as the limit are kept, being those of the flow and of the shapes.
      const Vector apart = (own.rates - spectrum_->rates).cwiseAbs();
      for (Index i = 0; i < apart.size(); ++i) {
        if (!(apart[i] <= 1e-4 * own.rates[i])) continue;
        spectrum_->rates[i] = own.rates[i];
        spectrum_->errors[i] += apart[i];
      }
    }
  } else if (spectrum_->grid) {
    output.note("The modes' shapes are left out: the flow's grid cannot show them");
  }
  if (spectrum_->rates.size() > 0) write_rates(*spectrum_, keys_, open, output);
  if (spectrum_->why_missing.empty()) return;
  output.attribute("spectrum_left_out", spectrum_->why_missing);
  output.note(fmt::format("{} left out: {}",
                          spectrum_->grid ? "Some eigenvalues are" : "The spectrum is",
                          spectrum_->why_missing));
}

std::optional<Field> GridTarget::find(const fokker_planck::Solver& solver) {
  if (!why_missing_.empty()) return std::nullopt;
  const bool reversible = solver.generator().reversible();
  // With walls all round and given cells, the problem is the discrete one.
  const bool discrete = grid_given() && !solver.domain().has_margins();
  const double memory = keys_.options.memory_bytes;
  const Start* guess = steady_grid_.masses ? &*steady_grid_.masses : nullptr;
  SteadyState steady;
  try {
    steady = steady_state(solver, required(), memory,
                          reversible && !discrete ? wells() : std::vector<Well>(), guess);
  } catch (const NoSteadyState& error) {
    steady.why_missing = error.what();
  }
  // An automatic box need not hold a Gibbs law, whose normalising constant is found apart.
  if (!steady.logarithms && ((reversible && !keys_.box_given) || keys_.resumed)) {
    steady.logarithms = steady_logarithms(solver, memory, guess);
  }
  if (!steady.logarithms) {
    why_missing_ = steady.why_missing;
    return std::nullopt;
  }
  logarithms_ = solver.domain().crop(*steady.logarithms);
  normalise_logarithms(*logarithms_);
  if (!reversible && !keys_.resumed) why_missing_ = why_not_steady(solver, *steady.logarithms);
  if (reversible && !discrete) weigh_gibbs(solver, steady.why_missing);
  if (required() && why_missing_.empty()) why_missing_ = why_no_masses_;
  return why_missing_.empty() ? steady.logarithms : std::nullopt;
}

void GridTarget::recall(const fokker_planck::Solver& solver) {
  why_missing_ = keys_.stored<std::string>("target_left_out").value_or("");
  if (!why_missing_.empty()) return;
  // The flow's grid may be too large to solve on without a guess.
  if (problem_.dynamics->potential() == nullptr && required() && !grid_given() &&
      keys_.grid.dimension() > 2) {
    grid_for_drift(keys_.grid);
    why_missing_.clear();
  }
  find(solver);
  raise_underflows(logarithms_.value(), solver.mass());
  why_missing_.clear();
  why_no_masses_ = keys_.stored<std::string>("target_masses_left_out").value_or("");
}

void GridTarget::study(const fokker_planck::Solver& solver, const Group& output) {
  if (keys_.resumed) return recall(solver);
  const std::optional<Field> log_steady = find(solver);
  if (log_steady && keys_.steady_state) write_steady_state(solver, *log_steady, output);
  if (keys_.eigenvalues > 0 && (log_steady || !keys_.box_given)) {
    write_spectrum(solver, log_steady ? &*log_steady : nullptr, output);
  }
  if (log_steady && raise_underflows(logarithms_.value(), solver.mass()) > 1e-14) {
    why_missing_ = "the flow starts where the steady state is zero in double precision";
  }
  if (!why_missing_.empty()) {
    logarithms_.reset();
  } else if (!why_no_masses().empty()) {
    output.attribute("target_masses_left_out", why_no_masses_);
  }
}

}  // namespace gaussgap
