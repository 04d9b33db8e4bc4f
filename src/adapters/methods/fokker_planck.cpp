#include "adapters/methods/fokker_planck.hpp"

#include <cmath>

#include "adapters/methods/fokker_planck_box.hpp"
#include "adapters/methods/fokker_planck_continuum.hpp"
#include "adapters/methods/fokker_planck_fields.hpp"
#include "adapters/methods/fokker_planck_operator.hpp"
#include "adapters/methods/fokker_planck_target.hpp"
#include "adapters/methods/gaussian_flow.hpp"
#include "base/number_text.hpp"
#include "experiment/boundary_key.hpp"
#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/faces.hpp"
#include "fokker_planck/generator/natural_walls.hpp"
#include "fokker_planck/grid_choice/rough_terms.hpp"
#include "fokker_planck/resolvent/resolvent.hpp"
#include "grid/coarsen.hpp"
#include "parallel/memory.hpp"

namespace gaussgap {
namespace {

using namespace fokker_planck;

/// A grid of twice the spacing may err this many times more, as it does at second order.
constexpr double coarse_allowance = 4;

class FokkerPlanckAdapter final : public FokkerPlanckMethod {
 public:
  FokkerPlanckAdapter(const Table& table, const Problem& problem, const Group& top,
                      const GaussianFlowMethod* gaussian_flow)
      : problem_(problem),
        table_(table),
        keys_(table, problem, gaussian_flow != nullptr ? &gaussian_flow->options() : nullptr),
        output_(top.group("fokker_planck")),
        gaussian_flow_(gaussian_flow) {
    if (!keys_.box_given) return;
    if (keys_.cells_given) blaming_keys([&] { try_some_rates(); });
    require_inside("the exact flow's", mass_outside(keys_.start, keys_.grid), 0,
                   Communicator::self());
    if (gaussian_flow_ == nullptr) return;
    require_inside("the Gaussian flow's", mass_outside(*problem.start, keys_.grid), 0,
                   Communicator::self());
  }

  std::optional<Grid> given_grid() const override {
    return keys_.box_given && keys_.cells_given ? std::optional(keys_.grid) : std::nullopt;
  }
  bool keeps_tails() const override {
    return keys_.options.propagator != PropagatorKind::shift_invert;
  }
  bool open() const override { return keys_.grid.open(); }
  double tolerance() const override { return keys_.options.tolerance; }
  const Grid& grid() const override { return keys_.grid; }
  const Field& mass() const override { return solver_->mass(); }
  const Field* log_target() const override { return target_.logarithms(); }
  const GridTarget& target() const override { return target_; }

  double subcell_error() const override { return subcell_error_; }
  const std::string& why_unresolved() const override { return why_unresolved_; }

  const Moments& moments() override {
    if (!moments_) moments_ = gaussgap::moments(mass());
    return *moments_;
  }

  const Divergences& divergences() override {
    if (divergences_) return *divergences_;
    divergences_ = fokker_planck::divergences(
        mass(), log_target(), gaussian_flow_ != nullptr ? &gaussian_flow_->gaussian() : nullptr);
    if (divergences_->to_target) {
      divergences_->to_target->kl = target_.whole_kl(divergences_->to_target->kl);
    }
    if (solver_->time() == 0 && !problem_.starts_smoothly() &&
        mass_beside_gaps(solver_->padded_mass()) > 1e-9) {
      if (divergences_->to_target) divergences_->to_target->fisher = HUGE_VAL;
      if (divergences_->to_gaussian) divergences_->to_gaussian->fisher = HUGE_VAL;
    }
    return *divergences_;
  }

  GridLadder& ladder() override { return continuum_->ladder(); }

  Footprint footprint() const override {
    Grid likely = keys_.grid;
    const auto dimension = static_cast<double>(likely.dimension());
    for (Axis& axis : likely.axes) {
      const double usual = std::pow(comfortable_cells(likely.dimension()), 1 / dimension);
      if (!keys_.cells_given) axis.cells = static_cast<Index>(usual);
    }
    const double field = sizeof(double) * cell_count(likely);
    const auto modes = static_cast<double>(keys_.eigenvalues);
    const double snapshot_fields =
        static_cast<double>(keys_.snapshots.count()) * (keys_.currents ? 1 + dimension : 1);
    const double series = sizeof(double) * (3 * dimension * (dimension + 1) + 4) *
                          static_cast<double>(problem_.schedule.records().count());
    const std::string cells = keys_.cells_given ? describe_grid(likely, keys_.box_given) : "cells";
    const char* rest = keys_.cells_given ? ", box" : keys_.box_given ? "" : " and box";
    const double fields = field * (snapshot_fields + modes + (keys_.steady_state ? 2 : 1)) +
                          (keys_.save_operator ? operator_bytes(likely) : 0);
    return {.memory_bytes = memory_needed(likely) + likely_factor_bytes(likely) +
                            (keys_.currents ? (6 * dimension + 2) * field : 0),
            .output_bytes = series + fields,
            .description = given_grid() ? cells : cells + rest + " chosen by pilot runs",
            .field_bytes = fields,
            .memory_key = "fokker_planck.cells",
            .divided = true};
  }

  void recall(const Record& earlier) override {
    keys_.resumed = &earlier;
    keys_.options.first_order = !keys_.stored<std::string>("stencil");
  }

  void start() override {
    keys_.options.memory_bytes = memory_per_rank(problem_.ranks) * problem_.ranks.size();
    blaming_keys([&] {
      keys_.resumed != nullptr ? recall_grid() : settle_grid();
      solver_.emplace(problem_.dynamics, grid(), keys_.start, keys_.options, problem_.ranks);
      require_density_inside();
      target_.study(*solver_, output_);
    });
    continuum_.emplace(keys_, problem_, *solver_, output_);
    if (!why_unresolved_.empty() && continuum_->await_rest(features_, target_)) {
      why_unresolved_.clear();
    }
    continuum_->begin(features_, why_unresolved_);
    if (keys_.exit_time && keys_.resumed == nullptr) write_exit_time();
    if (solver_->generator().wide() != nullptr) {
      output_.attribute("stencil",
                        std::string(solver_->generator().is_signed() ? "signed" : "oblique"));
    }
    write_potential(*problem_.dynamics, mass(), output_);
    if (keys_.save_operator) write_operator(*solver_, output_);
    if (log_target() == nullptr) {
      output_.attribute("target_left_out", target_.why_missing());
      output_.note("What speaks of the target is left out of /fokker_planck: " +
                   target_.why_missing());
    }
    if (!keeps_tails()) {
      output_.note(
          "KL, Fisher information and /thesis are left out: shift-and-invert spoils the tails");
    }
  }

  double next_stop(double now) const override { return keys_.snapshots.next_after(now); }

  void advance(double time) override {
    moments_.reset();
    divergences_.reset();
    if (gaussian_flow_ != nullptr) {
      require_inside("the Gaussian flow's", mass_outside(gaussian_flow_->gaussian(), grid()), time,
                     problem_.ranks);
    }
    ladder().advance(time);
    blaming_keys([&] { solver_->advance(time); });
  }

  void observe(const Instant& instant) override {
    if (keys_.snapshots.due(instant)) {
      output_.append("mass_time", instant.time, "mass_time");
      output_.append_field("mass", mass().values(), mass().block(),
                           grid_axes({"mass_time"}, grid()));
      if (keys_.currents) append_current(*solver_, output_);
    }
    if (!instant.recorded) return;
    output_.append("mean", moments().mean);
    output_.append("covariance", moments().covariance);
    if (grid().absorbs()) output_.append("survival", std::exp(solver_->log_survival()));
    continuum_->record();
    if (!keeps_tails()) return;
    append_divergence("target", divergences().to_target);
    append_divergence("gaussian", divergences().to_gaussian);
  }

  void finish() override {
    if (!grid().absorbs()) return;
    output_.note(fmt::format("Survival at t = {:g}: {}; the masses and moments are the survivors'",
                             solver_->time(), continuum_->describe_survival()));
  }

  void persist(State& state) override {
    state.keep("solver", *solver_);
    if (state.version() > 1) state.keep("continuum", *continuum_);
    moments_.reset();
    divergences_.reset();
  }

 private:
  /// Pilot runs need not choose the same grid again, least of all in another version.
  void recall_grid() {
    const auto& attributes = keys_.resumed->attributes;
    for (Index k = 0; k < grid().dimension(); ++k) {
      const std::string path = fmt::format("/fokker_planck/x{}", k);
      Axis& axis = keys_.grid.axes[k];
      axis.lower = std::get<double>(attributes.at(path).at("lower"));
      axis.upper = std::get<double>(attributes.at(path).at("upper"));
      axis.cells = keys_.resumed->datasets.at(path).shape.at(0);
    }
    require_memory();
    subcell_error_ = keys_.stored<double>("subcell_error").value_or(0);
    why_unresolved_ = keys_.stored<std::string>("unresolved").value_or("");
  }

  void settle_grid() {
    GridChoice choice = complete_grid(keys_, problem_);
    keys_.grid = target_.fitted(choice.grid, choice.walls);
    if (choice.walls) keys_.grid = confined(grid(), *choice.walls);
    // The target's grid has other centres, which may fall on a feature.
    if (choice.error) *choice.error += choice.features.error(grid());
    describe(choice.error);
    require_memory();
    features_ = keys_.cells_given ? scout_features(problem_.dynamics, keys_.start, grid(),
                                                   keys_.options, problem_.ranks)
                                  : choice.features;
    judge_narrow_features();
  }

  void judge_narrow_features() {
    subcell_error_ = std::min(features_.error(grid()), 1.0);
    if (subcell_error_ > 0) output_.attribute("subcell_error", subcell_error_);
    Grid halved = grid();
    for (Axis& axis : halved.axes) axis.cells = (axis.cells + 1) / 2;
    const bool missed = subcell_error_ > keys_.grid_tolerance;
    if (!missed && features_.error(halved) <= coarse_allowance * keys_.grid_tolerance) return;
    why_unresolved_ = features_.describe(missed ? grid() : halved);
    output_.attribute("unresolved", why_unresolved_);
    if (!missed) return;
    output_.note(
        fmt::format("The cells may be too long to follow the equation: {}.", why_unresolved_));
  }

  void write_exit_time() const {
    try {
      continuum_->write_exit_time();
    } catch (const InputError& error) {
      throw table_.error("exit_time", fmt::format("cannot be found: {}", error.what()));
    }
  }

  /// Turns the solver's complaints into ones that name a key and its line.
  void blaming_keys(const std::function<void()>& work) const {
    try {
      work();
    } catch (const Spill& spill) {
      refuse_box(spill.what(), grid(), keys_, problem_, problem_.ranks);
    } catch (const BadStart& error) {
      throw table_.error("start", fmt::format("cannot be put on the grid: {}", error.what()));
    } catch (const NoGrid& error) {
      throw table_.error("", fmt::format("finds no grid: {}", error.what()));
    } catch (const InputError& error) {
      throw problem_.target_error(fmt::format("does not suit the grid: {}", error.what()));
    }
  }

  /// All rates of a small grid, and those of the first and last planes of a large one.
  void try_some_rates() const {
    const Index planes = grid().axes[0].cells;
    const Index tried = std::min(planes, 8192 * planes / grid().size());
    if (tried == 0) return;
    const Generator generator(problem_.dynamics, grid(), Box::of(grid()), keys_.options.rates,
                              Communicator::self());
    generator.verify(Box::of(grid(), {0, tried}));
    generator.verify(Box::of(grid(), {std::max(tried, planes - tried), planes}));
  }

  void require_inside(const char* whose, double outside, double time,
                      const Communicator& ranks) const {
    if (outside <= keys_.options.most_outside) return;
    refuse_box(
        fmt::format("{:.2g} of {} mass is outside the box at t = {:.6g}, and the limit is {:g}",
                    outside, whose, time, keys_.options.most_outside),
        grid(), keys_, problem_, ranks);
  }

  /// The margins show a start's tails, but not a second mode far away.
  void require_density_inside() const {
    const auto* density = std::get_if<DensityStart>(&keys_.start);
    const Domain& domain = solver_->domain();
    if (density == nullptr || !domain.has_margins()) return;
    Field logarithms = domain.blank();
    const double log_integral =
        gibbs_logarithms(*density->potential, 1, grid(), "its potential", logarithms);
    const auto point =
        distant_mass(*density->potential, 1, domain.padded(), log_integral, problem_.ranks);
    if (point) throw BadStart("it has mass outside the open box, near {}", format_point(*point));
  }

  double memory_needed(const Grid& cells) const {
    const auto modes = static_cast<double>(keys_.eigenvalues);
    const double fields = modes > 0 || keys_.exit_time ? 7 * modes + 45 : 0;
    const auto bytes_on = [&](const Grid& one) {
      return solver_bytes(*problem_.dynamics, one, keys_.options.propagator);
    };
    double solvers = bytes_on(cells);
    for (const int notches : ContinuumSeries::notches(keys_, problem_, cells)) {
      solvers += bytes_on(coarsened(cells, notch_ratio(notches)));
    }
    return solvers + sizeof(double) * fields * cell_count(Domain::with_margins(cells)) +
           (keys_.save_operator ? operator_bytes(cells) : 0);
  }

  /// The memory of a resolvent, if a spectrum or implicit steps are likely to make one.
  double likely_factor_bytes(const Grid& cells) const {
    constexpr double solves_in_a_run = 100;
    const Dynamics& dynamics = *problem_.dynamics;
    const Grid padded = Domain::with_margins(cells);
    auto cost = ResolventCost::within(SolverOptions{}.memory_bytes, padded);
    if (!cost || dynamics.depends_on_time()) return 0;
    const bool analysed = keys_.eigenvalues > 0 || keys_.exit_time;
    if (!analysed) cost = cost->or_quicker(padded);
    const Vector diffusion = typical_diffusion(dynamics, problem_.start->mean(), 0);
    double rate = 0;
    for (Index k = 0; k < cells.dimension(); ++k) {
      rate += 2 * diffusion[k] / std::pow(cells.axes[k].spacing(), 2);
    }
    const bool implicit = keys_.options.propagator == PropagatorKind::automatic &&
                          keys_.options.horizon * rate * cell_count(cells) >
                              cost->set_up + solves_in_a_run * cost->solve;
    return implicit || analysed ? cost->bytes : 0;
  }

  void require_memory() const {
    const double needed = memory_needed(grid());
    if (needed <= keys_.options.memory_bytes) return;
    throw NoGrid("{} need about {:.3g} GB of memory, and {:.3g} GB are at hand",
                 describe_grid(grid(), false), needed / 1e9, keys_.options.memory_bytes / 1e9);
  }

  void describe(std::optional<double> error) const {
    write_centres(grid(), output_);
    for (Index k = 0; k < grid().dimension(); ++k) {
      const Axis& axis = grid().axes[k];
      const std::string name = fmt::format("x{}", k);
      output_.attribute(name, "lower", axis.lower);
      output_.attribute(name, "upper", axis.upper);
      output_.attribute(name, "boundary", boundary_name(axis));
    }
    std::string line = (given_grid() ? "Grid: " : "Grid chosen: ") + describe_grid(grid());
    if (error) {
      output_.attribute("grid_error", *error);
      line += fmt::format("; its moments are off by at most about {} of the spread",
                          format_upper(*error, 1));
    }
    output_.note(line);
  }

  void append_divergence(const std::string& reference,
                         const std::optional<Divergence>& divergence) const {
    if (!divergence) return;
    output_.append("kl_to_" + reference, divergence->kl);
    output_.append("fisher_to_" + reference, divergence->fisher);
  }

  const Problem& problem_;
  Table table_;
  FokkerPlanckCase keys_;
  Group output_;
  const GaussianFlowMethod* gaussian_flow_;

  SubcellFeatures features_;
  double subcell_error_ = 0;
  std::string why_unresolved_;
  std::optional<Solver> solver_;
  std::optional<ContinuumSeries> continuum_;
  GridTarget target_{keys_, problem_};
  std::optional<Moments> moments_;
  std::optional<Divergences> divergences_;
};

const Registration fokker_planck_registration(MethodKind{
    .name = "fokker_planck",
    .description = "The exact flow on a grid",
    .stage = Stage::exact_flow,
    .keys = FokkerPlanckCase::declared(),
    .maker = maker<FokkerPlanckAdapter, GaussianFlowMethod>(),
    .version = 2});

}  // namespace
}  // namespace gaussgap
