#include "particles/coupling.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "methods/case_basics.hpp"
#include "methods/fokker_planck.hpp"
#include "methods/gaussian_flow.hpp"

namespace gaussgap::coupling_adapter {
namespace {

/// Among `count` runs of `stride` cells from `first`, finds the one that holds the quantile `share`
/// and moves `first` to it. Returns the quantile's position in runs.
double descend(const std::vector<double>& mass_before, Index& first, Index count, Index stride,
               double share) {
  const double* const sums = &mass_before[first];
  const double total = sums[count * stride];
  const double wanted = std::min(std::lerp(sums[0], total, share), std::nextafter(total, 0.0));
  const Index cell = std::upper_bound(sums + 1, sums + count * stride, wanted) - sums - 1;
  const Index run = cell / stride;
  first += run * stride;
  return static_cast<double>(run) +
         (wanted - sums[run * stride]) / (sums[(run + 1) * stride] - sums[run * stride]);
}

/// Collective. Replaces the draws of a Gaussian by draws of the masses, each uniform in its cell,
/// by matching quantiles axis by axis (Knothe and Rosenblatt's map).
void map_to_masses(const Field& mass, std::uint64_t seed, Cloud& cloud) {
  std::vector<double> mass_before(mass.values().size() + 1);
  std::partial_sum(mass.values().begin(), mass.values().end(), mass_before.begin() + 1);
  std::vector<double> mass_up_to = cloud.ranks().concatenate({&mass_before.back(), 1});
  std::partial_sum(mass_up_to.begin(), mass_up_to.end(), mass_up_to.begin());
  const int rank = cloud.ranks().rank();
  const double below = rank == 0 ? 0 : mass_up_to[rank - 1];

  // Each rank places the particles that fall in its slab.
  Matrix points(cloud.count(), cloud.dimension());
  RandomStream(seed, RandomStream::Use::start).normals(0, 0, points);
  points = points.unaryExpr([](double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; });
  for (Index i = 0; i < points.rows(); ++i) {
    const double wanted = points(i, 0) * mass_up_to.back();
    if (wanted < below || wanted >= mass_up_to[rank]) {
      points.row(i).setZero();
      continue;
    }
    points(i, 0) = (wanted - below) / mass_before.back();
    Index first = 0;
    Index stride = mass.cells().size();
    for (Index j = 0; j < points.cols(); ++j) {
      const Axis& axis = mass.grid().axes[j];
      const Range layers = j == 0 ? mass.planes() : Range{0, axis.cells};
      stride /= layers.size();
      const double position = descend(mass_before, first, layers.size(), stride, points(i, j));
      points(i, j) = axis.lower + (static_cast<double>(layers.begin) + position) * axis.spacing();
    }
  }
  cloud.ranks().sum_in_place(as_span(points));
  cloud.positions() = points.middleRows(cloud.owned().begin, cloud.owned().size());
}

class CouplingMethod final : public Method {
 public:
  CouplingMethod(const Table& table, Context& context)
      : context_(context), output_(context.output.group("coupling")) {
    // The margins rest on the central limit theorem.
    options_.particles = table.integer("particles", 4000, 100, 1'000'000'000);
    options_.seed = static_cast<std::uint64_t>(table.integer("seed", 0, 0, Index{1} << 53));
    options_.end = context.schedule.end();
    options_.longest_step = table.optional_real("step", Reals::positive).value_or(INFINITY);
    if (options_.end > 1e9 * options_.longest_step) {
      throw table.error("step", "would need more than 1e9 steps");
    }
    options_.confidence = table.real("confidence", options_.confidence);
    if (options_.confidence < 0.8 || options_.confidence >= 1) {
      throw table.error("confidence", "must be at least 0.8 and below 1");
    }
    if (!context.dynamics->constant_diffusion()) {
      throw table.error("", "needs a diffusion that depends on neither position nor time");
    }
    if (const auto* flow = context.find<GaussianFlowMethod>()) options_.flow = flow->options();
  }

  Footprint footprint() const override {
    return {8.0 * 12 * double(options_.particles) * double(context_.dynamics->dimension()), 0,
            fmt::format("{} pairs", options_.particles)};
  }

  void start() override {
    Coupling::StartMap to_exact_start = [this](Cloud& cloud) {
      map_to_masses(context_.find<FokkerPlanckMethod>()->mass(), options_.seed, cloud);
    };
    if (const std::optional<Gaussian> other = gaussian_start_of_exact_flow(context_)) {
      to_exact_start = optimal_map(*context_.start, *other);
    }
    coupling_.emplace(*context_.dynamics, *context_.start, to_exact_start, options_,
                      context_.ranks);
  }

  // Moving only to recorded times keeps the paths independent of the other methods' stops.
  void observe(const Instant& instant) override {
    if (!instant.recorded) return;
    coupling_->advance_to(instant.time);
    last_ = coupling_->bounds();
    output_.append("upper", last_.upper);
    output_.append("lower", last_.lower);
    output_.append("distance", last_.distance);
    output_.append("step_bias", last_.step_bias);
  }

  void finish() override {
    output_.attribute("confidence", options_.confidence);
    for (const char* name : {"upper", "lower"}) {
      output_.attribute(name, "confidence", options_.confidence);
    }
    output_.attribute("steps", static_cast<double>(coupling_->steps()));
    output_.headline(fmt::format(
        "By coupling, {:.4g} <= W2 <= {:.4g} between the flows at the end (statistical, each side "
        "at {:g} % confidence).",
        last_.lower, last_.upper, 100 * options_.confidence));
    if (last_.step_bias > 0.1 * last_.upper && last_.upper > 1e-8) {
      output_.note(
          fmt::format("The coupling's bounds allow {:.2g} for the bias of its {} steps; a shorter "
                      "`coupling.step` would narrow them.",
                      last_.step_bias, coupling_->steps()));
    }
  }

  void persist(State& state) override {
    coupling_->persist(state);
    for (double* value : {&last_.upper, &last_.lower, &last_.step_bias}) state.keep(*value);
  }

 private:
  Context& context_;
  Group output_;
  CouplingOptions options_;
  std::optional<Coupling> coupling_;
  CouplingBounds last_;
};

const Registration registration(MethodKind{.name = "coupling",
                                           .keys = {"particles", "seed", "confidence", "step"},
                                           .make = make_adapter<CouplingMethod>});

}  // namespace
}  // namespace gaussgap::coupling_adapter
