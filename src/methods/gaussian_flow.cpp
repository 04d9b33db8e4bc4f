#include "methods/gaussian_flow.hpp"

#include <cmath>

#include "gaussian/gaussian_integral.hpp"
#include "methods/bound_summary.hpp"
#include "methods/case_basics.hpp"
#include "methods/fokker_planck.hpp"
#include "parallel/number_text.hpp"
#include "variational/vector_field.hpp"

namespace gaussgap {
namespace {

constexpr Index most_sampled_coordinates = Index{1} << 26;

ExactStart exact_start_for_bounds(const Context& context) {
  namespace fp = fokker_planck;
  const Gaussian& start = *context.start;
  const auto* exact_flow = context.find<FokkerPlanckMethod>();
  if (exact_flow == nullptr) return ExactStart::gaussian(start.moments(), start);
  const fp::Start& initial = exact_flow->initial();
  if (const auto* law = std::get_if<Gaussian>(&initial)) {
    return ExactStart::gaussian(law->moments(), start);
  }
  if (const auto* point = std::get_if<fp::PointStart>(&initial)) {
    return ExactStart::uniform(point->position, point->position, start);
  }
  if (const auto* box = std::get_if<fp::UniformStart>(&initial)) {
    return ExactStart::uniform(box->lower, box->upper, start);
  }
  if (const auto* density = std::get_if<fp::DensityStart>(&initial)) {
    return ExactStart::density(density->potential, start, context.ranks);
  }
  return {};
}

std::unique_ptr<Method> make_gaussian_flow(const Table& table, Context& context) {
  if (!table.flag("enabled", true)) return nullptr;
  return std::make_unique<GaussianFlowMethod>(table, context);
}

const Registration gaussian_flow_registration(MethodKind{
    .name = "gaussian_flow",
    .stage = Stage::gaussian_flow,
    .keys = {"enabled", "quadrature", "tolerance", "samples", "stop_below_speed",
             "stop_above_bound"},
    .make = make_gaussian_flow,
    .switched = MethodKind::Switch::by_default});

}  // namespace

double read_flow_tolerance(const Table& table) {
  const double tolerance = table.real("tolerance", LambertOptions{}.tolerance, Reals::positive);
  if (tolerance < 1e-12 || tolerance > 1e-2) {
    throw table.error("tolerance", "must lie between 1e-12 and 1e-2");
  }
  return tolerance;
}

GaussianFlowMethod::GaussianFlowMethod(const Table& table, Context& context)
    : context_(context),
      least_speed_(table.optional_real("stop_below_speed", Reals::positive)),
      largest_bound_(table.optional_real("stop_above_bound", Reals::non_negative)),
      flow_output_(context.output.group("gaussian_flow")),
      bound_output_(context.output.group("bound")),
      gaussian_(*context.start) {
  options_.cubature = table.choice("quadrature", {"adaptive", "cubature"}) == 1;
  options_.tolerance = read_flow_tolerance(table);
  if (table.has("samples")) {
    options_.samples =
        table.integer("samples", 1, most_sampled_coordinates / gaussian_.dimension());
  }
  if (least_speed_ && context.dynamics->depends_on_time()) {
    throw table.error("stop_below_speed", "cannot be used with a drift that depends on time");
  }
}

Footprint GaussianFlowMethod::footprint() const {
  const auto dimension = static_cast<double>(gaussian_.dimension());
  const double moments = sizeof(double) * dimension * (dimension + 1);
  // The integrator's stages and the history of their iteration, on every rank.
  constexpr double copies = 100;
  const double points = 4 * sizeof(double) * dimension * static_cast<double>(options_.samples);
  return {(copies * moments + points) * context_.ranks.size(),
          (moments + 9 * sizeof(double)) * context_.schedule.records().count(), ""};
}

void GaussianFlowMethod::start() {
  const Dynamics& dynamics = *context_.dynamics;
  exact_start_ = exact_start_for_bounds(context_);
  hypotheses_.emplace(dynamics, gaussian_.mean(), context_.ranks);
  options_.alpha = hypotheses_->alpha();
  try {
    flow_.emplace(
        LambertFlow(dynamics, gaussian_, context_.schedule.end(), options_, context_.ranks),
        *hypotheses_, exact_start_);
  } catch (const ComputeError& error) {
    std::string cause = error.what();
    if (context_.find<FokkerPlanckMethod>() != nullptr) {
      cause += ". Set gaussian_flow.enabled = false to run without it";
    }
    if (target_is_undefined_at_start(context_)) {
      throw target_error(context_, "must be finite wherever the Gaussian has mass: " + cause);
    }
    throw ComputeError("{}", cause);
  }
}

void GaussianFlowMethod::advance(double time) {
  flow_->reach(time);
  gaussian_ = flow_->flow().at(time);
  time_ = time;
}

Expectations GaussianFlowMethod::expectations() const {
  return flow_->flow().expectations(gaussian_, time_, true);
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
  const Bounds now = bounds();
  flow_output_.append("mean", gaussian_.mean());
  flow_output_.append("covariance", gaussian_.covariance());
  if (const auto error = flow_->flow().error_at(time_)) {
    flow_output_.append("mean_error", error->mean);
    flow_output_.append("covariance_error", error->covariance);
  }
  flow_output_.append("residual", now.residual);
  bound_output_.append("upper", now.upper);
  bound_output_.append("gronwall", now.gronwall);
  bound_output_.append("profile", now.profile);
  bound_output_.append("stein", now.stein);
  bound_output_.append("moment", now.moment);
  if (gaussian_.dimension() > most_integral_dimensions) record_statistical_bound(now.statistical);
  const std::string integrals = origin_of_integrals(flow_->enclosed());
  bound_output_.attribute("integrals", integrals);
  bound_output_.attribute("upper", "integrals", integrals);
  if (instant.time > 0) return;
  const std::string origin = origin_of_constants(*context_.dynamics);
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
  const Dynamics& dynamics = *context_.dynamics;
  const Bounds last = bounds();
  flow_output_.note(fmt::format("Gaussian flow at t = {:g}: mean {}, standard deviations {}.",
                                time_, format_point(gaussian_.mean()),
                                format_point(gaussian_.covariance().diagonal().cwiseSqrt())));
  for (const std::string& remark :
       quadrature_remarks(flow_->sampled(), flow_->shortfall(), options_.tolerance)) {
    flow_output_.note(remark);
  }
  if (flow_->shortfall() > 0) flow_output_.attribute("quadrature_error", flow_->shortfall());
  if (flow_->sampled()) {
    bound_output_.attribute("statistical", "standard_errors", 3.0);
    bound_output_.note(fmt::format("Statistical bound on W2, not proved: {} (/bound/statistical).",
                                   format_upper(last.statistical)));
  }
  if (std::isfinite(last.upper)) {
    const auto* exact_flow = context_.find<FokkerPlanckMethod>();
    const bool walled = exact_flow != nullptr && !exact_flow->open();
    bound_output_.headline(
        fmt::format("W2 between the Gaussian flow and the exact flow{} is at most {} at t = {:g} "
                    "({}).",
                    walled ? " on all of R^d, without the walls," : "", format_upper(last.upper),
                    time_, grounds_of_bound(dynamics, flow_->enclosed())));
    return;
  }
  const std::string reason = why_unbounded(dynamics, *hypotheses_, exact_start_, flow_->sampled());
  bound_output_.attribute("upper", "reason", reason);
  bound_output_.headline(fmt::format("The bound on W2 is inf at t = {:g}: {}.", time_, reason));
}

void GaussianFlowMethod::persist(State& state) {
  flow_->persist(state);
  state.keep(time_);
  gaussian_.persist(state);
  state.keep(unwritten_statistical_);
}

std::optional<Law> GaussianFlowMethod::law() const { return Law{{1.0}, {gaussian_}}; }

}  // namespace gaussgap
