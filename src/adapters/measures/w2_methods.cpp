#include <algorithm>
#include <list>

#include "adapters/measures/w2.hpp"
#include "adapters/measures/w2_target.hpp"
#include "base/number_text.hpp"
#include "comparison/laws.hpp"

namespace gaussgap::w2 {
namespace {

/// Measures one method against the Fokker-Planck flow and the target, into the method's group.
class MethodGauge {
 public:
  MethodGauge(const NamedMethod& named, const Problem& problem, const Group& top,
              const FokkerPlanckMethod& flow)
      : name_(named.kind->name),
        method_(*named.method),
        ranks_(problem.ranks),
        flow_(flow),
        output_(top.group(named.kind->name)),
        to_flow_(series("w2_to_flow", last_to_flow_)) {
    if (flow.target().why_no_masses().empty())
      to_target_.emplace(series("w2_to_target", last_to_target_));
    if (method_.law().value().particles != nullptr)
      floor_.emplace(series("sampling_floor", last_floor_));
  }
  // The queues refer to this.
  MethodGauge(MethodGauge&&) = delete;

  void measure(const Instant& instant, bool due) {
    const Law law = method_.law().value();
    const Grid& grid = flow_.grid();
    const Placement placement = place(law, grid, ranks_);
    if (law.masses == nullptr) output_.append("mass_outside", placement.mass_outside);
    most_outside_ = std::max(most_outside_, placement.mass_outside);
    if (!due || !placement.grid) {
      out_of_reach_ = out_of_reach_ || due;
      for_each_queue(&Queue::skip);
      return;
    }
    const Grid& wide = *placement.grid;
    LazyMasses own = masses_of(law, wide, to_flow_, ranks_);
    to_flow_.push(instant.time,
                  exact_distance(wide, std::move(own),
                                 widened(to_flow_.collect(flow_.mass()), grid, wide), to_flow_));
    if (to_target_) {
      to_target_->push(instant.time,
                       distance_to_target(flow_.target(), wide,
                                          masses_of(law, wide, *to_target_, ranks_), *to_target_));
    }
    if (floor_) {
      std::vector<double> masses = floor_->collect(flow_.mass());
      LazyMasses draws = [masses, count = placement.particles, seed = ++measurements_] {
        return histogram_of_draws(masses, count, seed);
      };
      floor_->push(instant.time,
                   exact_distance(grid, std::move(draws), held(std::move(masses)), *floor_));
    }
  }

  void flush() { for_each_queue(&Queue::flush); }

  void finish() const {
    std::string line = fmt::format("{}: W2 on the grid {:.4g} to the flow", name_, last_to_flow_);
    if (to_target_) line += fmt::format(", {:.4g} to the target", last_to_target_);
    if (floor_) line += fmt::format(" (sampling floor {:.4g})", last_floor_);
    output_.note(line);
    if (out_of_reach_) {
      output_.note(
          fmt::format("{}: W2 is NaN at times when the law lay too far outside the box", name_));
    } else if (most_outside_ > 1e-6 && !flow_.open()) {
      output_.note(fmt::format("{} ignores the walls, and had up to {} of its mass beyond them",
                               name_, format_upper(most_outside_, 2)));
    }
  }

  void persist(State& state) {
    State own = state.within(name_);
    own.keep("to_flow", last_to_flow_);
    own.keep("to_target", last_to_target_);
    own.keep("floor", last_floor_);
    own.keep("most_outside", most_outside_);
    own.keep("out_of_reach", out_of_reach_);
    own.keep("measurements", measurements_);
  }

 private:
  Queue series(const std::string& dataset, double& last) const {
    return {ranks_, flow_.grid().size(), true, 1,
            [output = output_, dataset, &last](std::span<const double> row) {
              output.append(dataset, last = row[0]);
            }};
  }

  void for_each_queue(void (Queue::*action)()) {
    (to_flow_.*action)();
    if (to_target_) (*to_target_.*action)();
    if (floor_) (*floor_.*action)();
  }

  std::string name_;
  const Method& method_;
  Communicator ranks_;
  const FokkerPlanckMethod& flow_;
  Group output_;
  double last_to_flow_ = 0;
  double last_to_target_ = 0;
  double last_floor_ = 0;
  double most_outside_ = 0;
  bool out_of_reach_ = false;
  std::uint64_t measurements_ = 0;
  Queue to_flow_;
  std::optional<Queue> to_target_;
  std::optional<Queue> floor_;
};

/// `w2_to_flow` and `w2_to_target` of every method but the two flows, wherever there is a grid.
class MethodDistances final : public Method {
 public:
  static bool applies(const Table& /*root*/, const Problem& /*problem*/,
                      const FokkerPlanckMethod* flow, const W2Method* w2, const Methods* earlier) {
    if (w2 != nullptr && !w2->has_grid_values()) return false;
    return flow != nullptr && std::ranges::any_of(*earlier, [](const NamedMethod& named) {
             return named.kind->stage == Stage::method;
           });
  }
  MethodDistances(const Table& /*root*/, const Problem& problem, Group top,
                  const FokkerPlanckMethod* flow, const W2Method* w2, const Methods* all)
      : problem_(problem), flow_(*flow), w2_(w2), methods_(*all), top_(std::move(top)) {}

  Footprint footprint() const override {
    // The solver is counted once, and [w2] counts it if it is there.
    return {.memory_bytes = w2_ != nullptr ? 0 : solver_bytes(flow_, problem_.ranks),
            .memory_key = "fokker_planck.cells",
            .divided = true};
  }

  void start() override {
    for (const NamedMethod& named : methods_) {
      if (named.kind->name == "gaussian_flow" || named.method.get() == &flow_ ||
          !named.method->law())
        continue;
      check_size(flow_.grid(), problem_, "fokker_planck");
      gauges_.emplace_back(named, problem_, top_, flow_);
    }
  }

  void observe(const Instant& instant) override {
    if (!instant.recorded) return;
    for (MethodGauge& gauge : gauges_)
      gauge.measure(instant, w2_ == nullptr || w2_->cadence().due(instant));
  }

  void flush() override {
    for (MethodGauge& gauge : gauges_) gauge.flush();
  }

  void finish() override {
    for (const MethodGauge& gauge : gauges_) gauge.finish();
  }

  void persist(State& state) override {
    for (MethodGauge& gauge : gauges_) gauge.persist(state);
  }

 private:
  const Problem& problem_;
  const FokkerPlanckMethod& flow_;
  const W2Method* w2_;
  const Methods& methods_;
  Group top_;
  std::list<MethodGauge> gauges_;
};

const Registration method_distances_registration(MethodKind{
    .name = "w2_of_methods",
    .stage = Stage::distance,
    .maker = maker<MethodDistances, FokkerPlanckMethod, W2Method, Methods>(),
    .switched = MethodKind::Switch::tableless});

}  // namespace
}  // namespace gaussgap::w2
