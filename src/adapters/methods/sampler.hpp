#pragma once

#include "adapters/methods/exact_draws.hpp"
#include "experiment/stepping.hpp"
#include "particles/ula.hpp"

namespace gaussgap {

inline Keys sampler_keys(
    Key particles = Key::integer("particles", 2, 1e9, "How many").by_default(10'000)) {
  return {std::move(particles), step_key(),
          seed_key("Samplers with the same seed share their first particles and their noise"),
          Schedule::interval_key("save_every", "snapshots", "never")};
}

/// What the samplers share: their keys, their clock and their datasets.
template <class Sampler>
class ParticleMethod : public Method {
 public:
  ParticleMethod(const Table& table, const Problem& problem, const Group& top,
                 const FokkerPlanckMethod* flow, const std::string& name, Scheme scheme)
      : problem_(problem),
        flow_(flow),
        output_(top.group(name)),
        count_(table.integer("particles")),
        // Work of format 1 began its samplers at [start], wherever the exact flow did.
        gaussian_start_(table.resumed_format() == 1 ? problem.start
                                                    : problem.gaussian_exact_start()),
        name_(name) {
    if (scheme != Scheme::euler_maruyama) problem.potential_for(table);
    options_ = {read_step(table, problem, scheme, problem.rough_exact_start()),
                static_cast<std::uint64_t>(table.integer("seed")), problem.schedule.end()};
    if (table.has("save_every")) {
      snapshots_ = problem.schedule.cadence(table, "save_every", options_.step);
    }
  }

  std::optional<double> step() const override { return options_.step; }

  Footprint footprint() const override {
    const auto dimension = static_cast<double>(problem_.dynamics->dimension());
    const double cloud = 8 * double(count_) * dimension;
    const double fields = cloud * double(1 + (snapshots_ ? snapshots_->count() : 0));
    const double row = moment_bytes(problem_) + 8;
    return {.memory_bytes = 4 * cloud,
            .output_bytes = fields + row * double(problem_.schedule.records().count()),
            .description = fmt::format("{} particles, {} steps", count_,
                                       steps_until(options_.end, options_.step)),
            .field_bytes = fields,
            .memory_key = name_ + ".particles",
            .divided = true};
  }

  double next_stop(double now) const override {
    return snapshots_ ? snapshots_->next_after(now) : never;
  }

  void advance(double time) override {
    try {
      sampler_->advance_to(steps_until(time, options_.step));
    } catch (const ComputeError& error) {
      throw ComputeError("[{}]: {}", name_, error.what());
    }
  }

  void observe(const Instant& instant) override {
    const Cloud& cloud = sampler_->cloud();
    if (instant.recorded) {
      const Moments moments = cloud.moments();
      output_.append("mean", moments.mean);
      output_.append("covariance", moments.covariance);
    }
    if (snapshots_ && snapshots_->due(instant)) {
      output_.append("snapshot_time", instant.time, "snapshot_time");
      output_.append_field("snapshots", cloud.row_major(), cloud.block(),
                           {"snapshot_time", "particle", coordinate_axis});
    }
  }

  void finish() override {
    const Cloud& cloud = sampler_->cloud();
    output_.set_field("particles", cloud.row_major(), cloud.block(), {"particle", coordinate_axis});
  }

  void persist(State& state) override { state.keep("sampler", *sampler_); }

  std::optional<Law> law() const override {
    Law law;
    law.particles = &sampler_->cloud().positions();
    return law;
  }

 protected:
  Cloud first_particles() const {
    return gaussian_start_ ? Cloud(*gaussian_start_, count_, options_.seed, problem_.ranks)
                           : draw_exact_start(problem_, flow_, count_, options_.seed);
  }

  const Problem& problem_;
  const FokkerPlanckMethod* flow_;
  Group output_;
  Index count_;
  std::optional<Gaussian> gaussian_start_;
  ParticleOptions options_;
  std::optional<Sampler> sampler_;

 private:
  std::string name_;
  std::optional<Cadence> snapshots_;
};

}  // namespace gaussgap
