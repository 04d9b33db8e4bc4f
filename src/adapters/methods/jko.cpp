#include "jko/jko.hpp"

#include <algorithm>

#include "adapters/methods/fokker_planck.hpp"
#include "adapters/methods/fokker_planck_fields.hpp"
#include "experiment/stepping.hpp"

namespace gaussgap {
namespace {

/// [jko]: the proximal scheme on the grid of [fokker_planck], from that flow's start.
class JkoMethod final : public Method {
 public:
  JkoMethod(const Table& table, const Problem& problem, const Group& top,
            const FokkerPlanckMethod* flow)
      : table_(table),
        problem_(problem),
        potential_(problem.potential_for(table)),
        flow_(flow),
        output_(top.group("jko")),
        options_{
            .step = read_step(table, problem, Scheme::implicit_law, problem.rough_exact_start()),
            .beta = problem.dynamics->beta(),
            .tolerance = table.real("tolerance")},
        snapshots_(problem.schedule.cadence(table, "save_every", options_.step)) {
    if (flow_ == nullptr) throw table.error("", "needs a grid: add a [fokker_planck] table");
    if (potential_.dimension() > 2) throw table.error("", "runs in 1 and 2 dimensions only");

    if (const auto grid = flow_->given_grid()) check_size(*grid);
  }

  std::optional<double> step() const override { return options_.step; }

  Footprint footprint() const override {
    const auto grid = flow_->given_grid();
    const double bytes = grid ? 8 * static_cast<double>(grid->size()) : 0;
    const double fields = bytes * static_cast<double>(snapshots_.count());
    return {.memory_bytes = 24 * bytes * problem_.ranks.size(),
            .output_bytes = fields,
            .field_bytes = fields,
            .memory_key = "fokker_planck.cells"};
  }

  void start() override {
    const Grid& grid = flow_->grid();
    check_size(grid);
    const auto log_density = [&](const PointsIn& points, VectorOut values) {
      potential_.value(points, values);
      values *= -options_.beta;
    };
    write_centres(grid, output_);
    const Communicator& ranks = problem_.ranks;
    mass_ = flow_->mass();
    scheme_.emplace(grid, ranks.concatenate(sample_logarithms(log_density, grid, ranks).values()),
                    ranks.concatenate(mass_->values()), options_);
  }

  double next_stop(double now) const override { return snapshots_.next_after(now); }

  void advance(double time) override {
    const Index due = steps_until(time, options_.step);
    if (steps_ == due) return;
    problem_.ranks.agree([&] {
      for (; steps_ < due; ++steps_) {
        try {
          scheme_->step();
        } catch (const ComputeError& error) {
          throw ComputeError("[jko] failed at t = {:g}: {}",
                             static_cast<double>(steps_ + 1) * options_.step, error.what());
        }
      }
    });
    take_share();
    check_open_walls(time);
  }

  void observe(const Instant& instant) override {
    if (instant.recorded) {
      const Moments now = moments(*mass_);
      output_.append("mean", now.mean);
      output_.append("covariance", now.covariance);
    }
    if (!snapshots_.due(instant)) return;
    output_.append("mass_time", instant.time, "mass_time");
    output_.append_field("mass", mass_->values(), mass_->block(),
                         grid_axes({"mass_time"}, flow_->grid()));
  }

  void persist(State& state) override {
    state.keep("steps", steps_);
    state.keep("scheme", *scheme_);
    take_share();
  }

  std::optional<Law> law() const override { return Law{.masses = &*mass_}; }

 private:
  void check_size(const Grid& grid) const {
    constexpr Index most_cells = Index{1} << 22;
    if (grid.size() > most_cells) {
      throw table_.error(
          "", fmt::format("takes at most {} cells, but the grid has {}", most_cells, grid.size()));
    }
  }

  void take_share() { mass_->copy_from(scheme_->masses()); }

  /// The box was fitted to the flow, from which a long step can stray.
  void check_open_walls(double time) const {
    const auto layers = marginals(*mass_);
    for (std::size_t k = 0; k < layers.size(); ++k) {
      const Axis& axis = flow_->grid().axes[k];
      const double on_wall =
          std::max(axis.open(0) ? layers[k].front() : 0, axis.open(1) ? layers[k].back() : 0);
      if (on_wall <= 1e-4) continue;
      throw table_.error(
          "", fmt::format("has {:.2g} of its mass against an open wall of x{} at t = {:g}; "
                          "widen the box or shorten the step",
                          on_wall, k, time));
    }
  }

  Table table_;
  const Problem& problem_;
  const Potential& potential_;
  const FokkerPlanckMethod* flow_;
  Group output_;
  fokker_planck::JkoOptions options_;
  Cadence snapshots_;
  /// Every rank runs the whole scheme, and shows its share of the masses.
  std::optional<fokker_planck::JkoScheme> scheme_;
  std::optional<Field> mass_;
  Index steps_ = 0;
};

const Registration jko_registration(MethodKind{
    .name = "jko",
    .description = "Proximal steps in W2 on the grid",
    .keys = {step_key(),
             Key::real(
                 "tolerance", {0, 1e-2, false, true},
                 "Of each step's optimality conditions, in L1, relative to the mass that it moves")
                 .by_default(1e-6),
             Schedule::interval_key("save_every", "snapshots; a multiple of `step`",
                                    "first and last")},
    .maker = maker<JkoMethod, FokkerPlanckMethod>()});

}  // namespace
}  // namespace gaussgap
