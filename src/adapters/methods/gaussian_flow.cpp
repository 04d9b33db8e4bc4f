#include "adapters/methods/gaussian_flow.hpp"

#include <cmath>

#include "adapters/methods/bound_summary.hpp"
#include "base/number_text.hpp"
#include "experiment/shared_start.hpp"
#include "gaussian/quadrature/gaussian_integral.hpp"

namespace gaussgap {
namespace {

constexpr Index most_sampled_coordinates = Index{1} << 26;

ExactStart exact_start_for_bounds(const Problem& problem) {
  namespace fp = fokker_planck;
  const Gaussian& start = *problem.start;
  const fp::Start& initial = *problem.exact_start;
  if (const auto* law = std::get_if<Gaussian>(&initial)) {
    return ExactStart::gaussian(*law, start);
  }
  if (const Mixture* mixture = problem.shared_start ? problem.shared_start->mixture() : nullptr) {
    return {.distance = mixture_distance_bound(*mixture, start),
            .moments = mixture->moments(),
            .spread = problem.shared_start->spread()};
  }
  if (const auto* point = std::get_if<fp::PointStart>(&initial)) {
    return ExactStart::uniform(point->position, point->position, start);
  }
  if (const auto* box = std::get_if<fp::UniformStart>(&initial)) {
    return ExactStart::uniform(box->lower, box->upper, start);
  }
  if (const auto* density = std::get_if<fp::DensityStart>(&initial)) {
    return ExactStart::density(density->potential, start, problem.ranks);
  }
  return {};
}

const Registration gaussian_flow_registration(MethodKind{
    .name = "gaussian_flow",
    .description = "The Gaussian flow and its bounds; on by default",
    .stage = Stage::gaussian_flow,
    .keys = {Key::flag("enabled", true, "`false` leaves out the flow and `/bound`"),
             Key::choice("quadrature", {"adaptive", "cubature"},
                         "The second moves the flow by 2d points; its mismatch enters the bounds"),
             flow_tolerance_key(),
             Key::integer("samples", 1, most_sampled_coordinates,
                          "The least number of points where expectations are sampled; times d, at "
                          "most the same limit")
                 .by_rule("16,384; half that above 16 dimensions"),
             Key::real("stop_below_speed", Limits::positive(),
                       "Ends the run once the Gaussian moves more slowly than this in W2; not for "
                       "targets that depend on time"),
             Key::real("stop_above_bound", Limits::non_negative(),
                       "Ends the run once `/bound/upper` is above this")},
    .maker = maker<GaussianFlowMethod>(),
    .switched = MethodKind::Switch::by_default});

}  // namespace

Key flow_tolerance_key() {
  return Key::real("tolerance", Limits::between(1e-12, 1e-2),
                   "Of the mean in standard deviations, and of the covariance relative to itself")
      .by_default(LambertOptions{}.tolerance);
}

GaussianFlowMethod::GaussianFlowMethod(const Table& table, const Problem& problem, const Group& top)
    : problem_(problem),
      least_speed_(table.optional_real("stop_below_speed")),
      largest_bound_(table.optional_real("stop_above_bound")),
      flow_output_(top.group("gaussian_flow")),
      bound_output_(top.group("bound")),
      gaussian_(*problem.start) {
  options_.cubature = table.choice("quadrature") == 1;
  options_.tolerance = table.real("tolerance");
  if (table.has("samples")) options_.samples = table.integer("samples");
  if (const Index most = most_sampled_coordinates / gaussian_.dimension();
      options_.samples > most) {
    throw table.error("samples", fmt::format("must be at most {} in so many dimensions", most));
  }
  if (largest_bound_ && !problem.bounds_enabled) {
    throw table.error("stop_above_bound", "cannot be used with `bound.enabled = false`");
  }
  if (least_speed_ && problem.dynamics->depends_on_time()) {
    throw table.error("stop_below_speed", "cannot be used with a target that depends on time");
  }
}

Footprint GaussianFlowMethod::footprint() const {
  const auto dimension = static_cast<double>(gaussian_.dimension());
  const double moments = moment_bytes(problem_);
  // The integrator's stages and the history of their iteration, on every rank.
  constexpr double copies = 100;
  const double points = 4 * sizeof(double) * dimension * static_cast<double>(options_.samples);
  return {(copies * moments + points) * problem_.ranks.size(),
          (moments + 9 * sizeof(double)) * problem_.schedule.records().count(), ""};
}

void GaussianFlowMethod::start() {
  const Dynamics& dynamics = *problem_.dynamics;
  if (problem_.bounds_enabled) {
    exact_start_ = exact_start_for_bounds(problem_);
    hypotheses_.emplace(dynamics, gaussian_.mean(), problem_.ranks);
  } else {
    hypotheses_.emplace(dynamics);
  }
  options_.alpha = hypotheses_->alpha();
  try {
    flow_.emplace(
        LambertFlow(dynamics, gaussian_, problem_.schedule.end(), options_, problem_.ranks),
        *hypotheses_, exact_start_);
  } catch (const ComputeError& error) {
    std::string cause = error.what();
    if (problem_.grid) {
      cause += ". Set gaussian_flow.enabled = false to run without it";
    }
    if (problem_.is_undefined_at_start()) {
      throw problem_.target_error("must be finite wherever the Gaussian has mass: " + cause);
    }
    throw ComputeError("{}", cause);
  }
}

void GaussianFlowMethod::advance(double time) {
  flow_->reach(time);
  gaussian_ = flow_->flow().at(time);
  time_ = time;
}

Moments GaussianFlowMethod::velocity() const { return flow_->flow().velocity_at(time_); }

std::optional<std::string> GaussianFlowMethod::stop_reason() {
  if (largest_bound_ && upper() > *largest_bound_) {
    return fmt::format("the bound on W2 is {}, above gaussian_flow.stop_above_bound = {:g}",
                       format_upper(upper()), *largest_bound_);
  }
  if (!least_speed_) return std::nullopt;
  const double speed = bures_speed(gaussian_, velocity());
  if (speed >= *least_speed_) return std::nullopt;
  return fmt::format(
      "the Gaussian flow is stationary: its speed is {:.3g}, below gaussian_flow.stop_below_speed "
      "= {:g}",
      speed, *least_speed_);
}

void GaussianFlowMethod::observe(const Instant& instant) {
  if (!instant.recorded) return;
  flow_output_.append("mean", gaussian_.mean());
  flow_output_.append("covariance", gaussian_.covariance());
  if (const auto error = flow_->flow().error_at(time_)) {
    flow_output_.append("mean_error", error->mean);
    flow_output_.append("covariance_error", error->covariance);
  }
  flow_output_.append("residual",
                      flow_->residual(time_, gaussian_, problem_.schedule.record_every()));
  if (problem_.bounds_enabled) record_bounds();
}

void GaussianFlowMethod::record_bounds() {
  const Bounds now = bounds();
  bound_output_.append("upper", now.upper);
  bound_output_.append("gronwall", now.gronwall);
  bound_output_.append("profile", now.profile);
  bound_output_.append("stein", now.stein);
  bound_output_.append("moment", now.moment);
  if (gaussian_.dimension() > most_integral_dimensions) record_statistical_bound(now.statistical);
  const std::string integrals = origin_of_integrals(flow_->enclosed());
  bound_output_.attribute("integrals", integrals);
  bound_output_.attribute("upper", "integrals", integrals);
  if (time_ > 0) return;
  const std::string origin = origin_of_constants(problem_.dynamics->constants().declared);
  bound_output_.attribute("constants", origin);
  bound_output_.attribute("upper", "constants", origin);
  if (hypotheses_->alpha()) bound_output_.attribute("alpha", *hypotheses_->alpha());
}

void GaussianFlowMethod::record_statistical_bound(double bound) {
  unwritten_statistical_.push_back(bound);
  if (!flow_->sampled()) return;
  for (const double value : unwritten_statistical_) bound_output_.append("statistical", value);
  unwritten_statistical_.clear();
}

void GaussianFlowMethod::finish() {
  flow_output_.note(fmt::format("Gaussian flow at t = {:g}: mean {}, standard deviations {}.",
                                time_, format_point(gaussian_.mean()),
                                format_point(gaussian_.covariance().diagonal().cwiseSqrt())));
  for (const std::string& remark :
       quadrature_remarks(flow_->sampled(), flow_->shortfall(), options_.tolerance)) {
    flow_output_.note(remark);
  }
  if (flow_->shortfall() > 0) flow_output_.attribute("quadrature_error", flow_->shortfall());
  if (problem_.bounds_enabled) summarise_bounds();
}

void GaussianFlowMethod::summarise_bounds() {
  const Dynamics& dynamics = *problem_.dynamics;
  const Bounds last = bounds();
  if (flow_->sampled()) {
    bound_output_.attribute("statistical", "standard_errors", 3.0);
    bound_output_.note(fmt::format("Statistical bound on W2, not proved: {} (/bound/statistical).",
                                   format_upper(last.statistical)));
  }
  if (std::isfinite(last.upper)) {
    bound_output_.headline(fmt::format(
        "W2 between the Gaussian flow and the exact flow{} is at most {} at t = {:g} "
        "({}).",
        problem_.has_walls() ? " on all of R^d, without the walls," : "", format_upper(last.upper),
        time_, grounds_of_bound(dynamics.constants().declared, flow_->enclosed())));
    if (!hypotheses_->profile() && last.upper > 0) bound_output_.note(why_coarse(dynamics));
    return;
  }
  const std::string reason = why_unbounded(dynamics, *hypotheses_, exact_start_, flow_->sampled());
  bound_output_.attribute("upper", "reason", reason);
  bound_output_.headline(fmt::format("The bound on W2 is inf at t = {:g}: {}.", time_, reason));
}

void GaussianFlowMethod::persist(State& state) {
  state.keep("flow", *flow_);
  state.keep("time", time_);
  state.keep("gaussian", gaussian_);
  state.keep("unwritten_statistical", unwritten_statistical_);
}

std::optional<Law> GaussianFlowMethod::law() const { return Law{{1.0}, {gaussian_}}; }

}  // namespace gaussgap
