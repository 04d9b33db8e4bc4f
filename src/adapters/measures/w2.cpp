#include "adapters/measures/w2.hpp"

#include <cmath>

#include "adapters/measures/w2_continuum.hpp"
#include "adapters/measures/w2_target.hpp"
#include "adapters/methods/gaussian_flow.hpp"
#include "base/number_text.hpp"
#include "transport/exact.hpp"

namespace gaussgap::w2 {

void check_size(const Grid& grid, const Problem& problem, std::string_view table) {
  if (grid.size() > transport::max_cells) {
    throw problem.error(table, "",
                        fmt::format("needs W2 on {} cells, past the limit of {}", grid.size(),
                                    transport::max_cells));
  }
}

double solver_bytes(const FokkerPlanckMethod& flow, const Communicator& ranks) {
  const std::optional<Grid> grid = flow.given_grid();
  if (!grid) return 0;
  const double bytes_a_cell = grid->dimension() <= 2 ? 800 : 1300;
  const int problems =
      ranks.size() / transport::ranks_per_problem(grid->size(), ranks.size(), ranks.size());
  return bytes_a_cell * static_cast<double>(grid->size()) * problems;
}

namespace {

const std::string w2_clock = "time";

/// Datasets along /w2/time that one kind of task fills, and their latest row.
class Series {
 public:
  using Check = std::function<void(std::span<const double> row)>;

  /// A task's row begins with one number for each of `names`; `check` sees the `extra` ones too.
  Series(const Problem& problem, const Group& output, Index cells, bool divisible,
         const Names& names, Index extra = 0, const Check& check = {})
      : name_(names[0]),
        last_(names.size()),
        queue_(problem.ranks, cells, divisible, std::ssize(names) + extra,
               [this, output, names, check](std::span<const double> row) {
                 for (std::size_t k = 0; k < names.size(); ++k) {
                   output.append(names[k], last_[k] = row[k], w2_clock);
                 }
                 if (check) check(row);
               }) {}
  // The queue refers to this.
  Series(Series&&) = delete;

  Queue& queue() { return queue_; }
  double last(std::size_t column = 0) const { return last_[column]; }
  void persist(State& state) { state.keep("last_" + name_, last_); }

 private:
  std::string name_;
  std::vector<double> last_;
  Queue queue_;
};

/// "0.8366 +- 0.0012 (0.84 on the grid)", or whichever of the two there is.
std::string described(const std::optional<Series>& estimate, const std::optional<Series>& grid) {
  if (std::isinf(estimate ? estimate->last() : grid->last())) {
    return "infinite, since the target has no second moment";
  }
  std::string on_grid = grid ? fmt::format("{:.6g} on the grid", grid->last()) : "";
  if (!estimate) return on_grid;
  return format_with_error(estimate->last(), estimate->last(1)) +
         (grid ? " (" + on_grid + ")" : "");
}

/// [w2]: the distances between the two flows, and from each to the target.
class W2Adapter final : public W2Method {
 public:
  W2Adapter(const Table& table, const Problem& problem, const Group& top, FokkerPlanckMethod* flow,
            GaussianFlowMethod* gaussian)
      : problem_(problem),
        flow_(flow),
        gaussian_(gaussian),
        output_(top.group("w2")),
        to_target_(table.flag("to_target")),
        wants_grid_(table.flag("grid")),
        wants_continuum_(table.flag("continuum")) {
    if (flow_ == nullptr) throw table.error("", "needs a grid: add a [fokker_planck] table");
    if (to_target_ && problem.dynamics->potential() == nullptr) {
      throw table.error("to_target", "needs a target with a potential");
    }
    if (table.has("every")) cadence_ = problem.schedule.cadence(table, "every");
    if (!wants_grid_) {
      require_continuum(table);
    } else if (const auto grid = flow_->given_grid()) {
      check_size(*grid, problem, "w2");
    }
  }

  Footprint footprint() const override {
    // The continuum value holds some twenty arrays of the grid.
    constexpr double continuum_share = 0.25;
    const Index times = cadence().count();
    return {
        .memory_bytes = solver_bytes(*flow_, problem_.ranks) * (wants_grid_ ? 1 : continuum_share),
        .output_bytes = 72 * static_cast<double>(times),
        .description = fmt::format("{} times", times),
        .memory_key = "fokker_planck.cells",
        .divided = true};
  }

  void recall(const Record& earlier) override { resumed_ = &earlier; }

  void start() override {
    if (wants_grid_) check_size(flow_->grid(), problem_, "w2");
    const Index cells = flow_->grid().size();
    const bool target = wants_grid_ && to_target_ && flow_->target().why_no_masses().empty();
    if (target)
      flow_to_target_.emplace(problem_, output_, cells, true, Names{"fokker_planck_to_target"});
    if (gaussian_ == nullptr) return;
    if (wants_grid_) grid_.emplace(problem_, output_, cells, true, Names{"grid", "gap"});
    if (target)
      gaussian_to_target_.emplace(problem_, output_, cells, true, Names{"gaussian_to_target"});
    if (!wants_continuum_ || !flow_->open()) return;
    if (flow_->why_unresolved().empty()) {
      continuum_.emplace(problem_, *flow_, gaussian_->options().tolerance);
      estimate_.emplace(
          problem_, output_, cells, false, Names{"continuum", "continuum_error"}, 2,
          [this](std::span<const double> row) { check_bound(row[0], row[1], row[2], row[3]); });
    } else {
      output_.note("W2 between the flows on R^d is left out, for want of cells: " +
                   flow_->why_unresolved());
    }
    if (to_target_) start_target_estimate(cells);
  }

  double next_stop(double now) const override { return cadence().next_after(now); }

  void observe(const Instant& instant) override {
    if (!cadence().due(instant)) return;
    time_ = instant.time;
    output_.append(w2_clock, time_, w2_clock);
    const Grid& grid = flow_->grid();
    const auto flow_masses = [&](const Queue& queue) { return held(queue.collect(flow_->mass())); };
    if (flow_to_target_) {
      Queue& queue = flow_to_target_->queue();
      queue.push(time_, distance_to_target(flow_->target(), grid, flow_masses(queue), queue));
    }
    if (gaussian_ == nullptr) return;
    const Gaussian& gaussian = gaussian_->gaussian();
    if (grid_) {
      Queue& queue = grid_->queue();
      queue.push(time_, exact_distance(grid, flow_masses(queue), sampled(gaussian, grid), queue));
    }
    if (gaussian_to_target_) {
      Queue& queue = gaussian_to_target_->queue();
      queue.push(time_, distance_to_target(flow_->target(), grid, sampled(gaussian, grid), queue));
    }
    if (target_estimate_) {
      const double stepping = gaussian_error(gaussian, gaussian_->options().tolerance);
      target_estimate_->queue().push(time_, target_distance_->to(gaussian, stepping));
    }
    if (!estimate_) return;
    estimate_->queue().push(
        time_, [task = continuum_->to_flow(gaussian, time_, estimate_->queue()), time = time_,
                bound = gaussian_->upper()](const Communicator& team) {
          std::vector<double> row = task(team);
          row.insert(row.end(), {time, bound});
          return row;
        });
  }

  void flush() override {
    for (Series* series : all_series()) series->queue().flush();
  }

  void finish() override {
    if (grid_ || estimate_) {
      const char* const whose =
          flow_->grid().absorbs() ? ", from the survivors to the Gaussian within the box" : "";
      output_.headline(fmt::format("W2 between the flows at t = {:g}: {}{}", time_,
                                   described(estimate_, grid_), whose));
    }
    if (flow_to_target_) {
      output_.note("W2 from the Fokker-Planck flow to the target: " +
                   described(std::nullopt, flow_to_target_));
    } else if (to_target_ && wants_grid_) {
      output_.note("W2 to the target on the grid is left out: " + flow_->target().why_no_masses());
    }
    if (target_estimate_ || gaussian_to_target_) {
      output_.note("W2 from the Gaussian to the target: " +
                   described(target_estimate_, gaussian_to_target_));
    }
  }

  void persist(State& state) override {
    state.keep("time", time_);
    if (continuum_) state.keep("continuum", *continuum_);
    for (Series* series : all_series()) series->persist(state);
  }

 private:
  Cadence cadence() const override { return cadence_.value_or(problem_.schedule.records()); }
  bool has_grid_values() const override { return wants_grid_; }

  void require_continuum(const Table& table) const {
    const char* const obstacle = !wants_continuum_      ? "continuum = true"
                                 : gaussian_ == nullptr ? "the Gaussian flow"
                                 : !flow_->open()       ? "every boundary to be open"
                                                        : nullptr;
    if (obstacle == nullptr) return;
    throw table.error(
        "grid", fmt::format("is false, which leaves only the continuum value, and that needs {}",
                            obstacle));
  }

  void start_target_estimate(Index cells) {
    const std::string name = "gaussian_to_target_continuum";
    target_distance_.emplace(flow_->target(), *problem_.dynamics, flow_->grid(), problem_.ranks);
    // A resumed run has the series that it began with.
    if (resumed_ != nullptr ? resumed_->datasets.contains("/w2/" + name)
                            : target_distance_->why_missing().empty()) {
      target_estimate_.emplace(problem_, output_, cells, false, Names{name, name + "_error"});
    } else if (!target_distance_->why_missing().empty()) {
      output_.note("W2 to the target on R^d is left out: " + target_distance_->why_missing());
    }
  }

  std::vector<Series*> all_series() {
    std::vector<Series*> present;
    for (auto* series :
         {&grid_, &flow_to_target_, &gaussian_to_target_, &target_estimate_, &estimate_}) {
      if (*series) present.push_back(&**series);
    }
    return present;
  }

  void check_bound(double distance, double error, double time, double bound) const {
    if (!(bound < distance - error)) return;
    throw ComputeError("at t = {:g} the bound {} is below the distance between the flows, {}{}",
                       time, format_upper(bound), format_with_error(distance, error),
                       problem_.dynamics->constants().declared
                           ? ": a constant declared in [target] must be wrong"
                           : "");
  }

  const Problem& problem_;
  FokkerPlanckMethod* flow_;
  GaussianFlowMethod* gaussian_;
  Group output_;
  bool to_target_;
  bool wants_grid_;
  bool wants_continuum_;
  std::optional<Cadence> cadence_;
  const Record* resumed_ = nullptr;
  double time_ = 0;  ///< of the latest measurement

  std::optional<Continuum> continuum_;
  std::optional<TargetDistance> target_distance_;
  std::optional<Series> grid_;
  std::optional<Series> estimate_;
  std::optional<Series> flow_to_target_;
  std::optional<Series> gaussian_to_target_;
  std::optional<Series> target_estimate_;
};

const Registration w2_registration(MethodKind{
    .name = "w2",
    .description = "The distance between the flows",
    .stage = Stage::distance,
    .keys = {Schedule::interval_key("every",
                                    "measurements; the first and last times are always measured",
                                    "every recorded time"),
             Key::flag("to_target", false,
                       "Also measures each flow against the target, which must have a potential"),
             Key::flag("grid", true,
                       "`false` leaves out every value on the grid, those of other methods too, "
                       "which take most of the time"),
             Key::flag("continuum", true,
                       "`false` leaves out the continuum values, and the check of the bound")},
    .maker = maker<W2Adapter, FokkerPlanckMethod, GaussianFlowMethod>()});

}  // namespace
}  // namespace gaussgap::w2
