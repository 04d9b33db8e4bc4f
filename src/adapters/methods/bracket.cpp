#include "adapters/methods/bound_summary.hpp"
#include "adapters/methods/gaussian_flow.hpp"
#include "base/number_text.hpp"
#include "base/refutation.hpp"
#include "bracket/flow_bracket.hpp"
#include "gaussian/matrix_bounds.hpp"

namespace gaussgap {
namespace {

/// A point is replaced by a Gaussian this much narrower than the Gaussian flow's start.
constexpr double point_narrowing = 1e-3;

class BracketMethod final : public Method {
 public:
  BracketMethod(const Table& table, const Problem& problem, const Group& top,
                const GaussianFlowMethod* flow)
      : problem_(problem),
        output_(top.group("bracket")),
        flow_(flow),
        tolerance_(table.real("tolerance")),
        integrals_(static_cast<bracket::Integrals>(table.choice("integrals"))) {
    if (flow == nullptr)
      throw table.error("", "needs the Gaussian flow, which is switched off or has failed");
    if (!problem.dynamics->constant_diffusion()) {
      throw table.error("", "needs a diffusion that depends on neither position nor time");
    }
    try {
      // How far a start that is not Gaussian lies from the path's is known only once the flow runs.
      make_bracket(INFINITY);
    } catch (const InputError& error) {
      throw table.error("", error.what());
    }
  }

  Footprint footprint() const override {
    return {bracket_->memory_bytes(), 2.0 * sizeof(double) * problem_.schedule.records().count(),
            ""};
  }

  void start() override {
    if (!problem_.gaussian_exact_start()) make_bracket(flow_->upper());
  }

  void observe(const Instant& instant) override {
    if (!instant.recorded) return;
    time_ = instant.time;
    const Interval own = time_ > 0 ? bracket_->distance(time_, flow_->gaussian()) : at_start();
    const bool borrowed = flow_->upper() < own.hi;
    lower_ = own.lo;
    upper_ = std::min(own.hi, flow_->upper());
    if (lower_ > upper_) {
      throw Refutation(
          "the bracket's lower end, {:g}, is above the upper bound {:g} at t = {:g}. A declared "
          "constant is false, or an estimated integral has missed a narrow feature",
          lower_, upper_, time_);
    }
    borrowed_estimate_ = borrowed_estimate_ || (borrowed && !flow_->enclosed());
    output_.append("lower", lower_);
    output_.append("upper", upper_);
    const bool declared = problem_.dynamics->constants().declared;
    output_.attribute("constants", origin_of_constants(declared));
    output_.attribute("integrals", origin_of_integrals(enclosed()));
    for (const char* end : {"lower", "upper"}) write_grounds(output_, end, declared, enclosed());
  }

  void finish() override {
    const std::string path = bracket_->description();
    output_.attribute("path", path);
    if (std::isinf(upper_)) {
      output_.attribute("upper", "reason", "its path is " + path);
      output_.headline(fmt::format("The bracket on W2 has no upper end at t = {:g}.", time_));
    } else {
      output_.headline(
          fmt::format("W2 between the Gaussian flow and the exact flow{} is between {} and {} at t "
                      "= {:g} ({}).",
                      problem_.has_walls() ? " on all of R^d, without the walls," : "",
                      format_lower(lower_), format_upper(upper_), time_,
                      grounds_of_bound(problem_.dynamics->constants().declared, enclosed())));
    }
    output_.note(fmt::format("The bracket's path: {}.", path));
  }

  void persist(State& state) override {
    state.keep("paths", *bracket_);
    state.keep("time", time_);
    state.keep("lower", lower_);
    state.keep("upper", upper_);
    state.keep("borrowed_estimate", borrowed_estimate_);
  }

 private:
  bool enclosed() const { return bracket_->enclosed() && !borrowed_estimate_; }

  Interval at_start() const {
    const std::optional<Gaussian> exact = problem_.gaussian_exact_start();
    if (!exact) return {0, INFINITY};
    const Gaussian& start = *problem_.start;
    if (exact->mean() == start.mean() && exact->covariance() == start.covariance()) return {0, 0};
    const double rounding = distance_to_covariance(exact->factor(), exact->covariance()) +
                            distance_to_covariance(start.factor(), start.covariance());
    const Interval distance =
        enclose_distance({exact->mean(), exact->factor()}, {start.mean(), start.factor()});
    // /bound/upper takes this distance in plain double precision.
    return {std::fdim(distance.lo * (1 - 1e-12), rounding), distance.hi + rounding};
  }

  /// `start_distance` bounds W2 from [start] to the exact flow's start.
  void make_bracket(double start_distance) {
    const Gaussian& start = *problem_.start;
    bracket::Subproblem whole{
        problem_.dynamics, start,     start, start_distance, problem_.schedule.end(),
        flow_->options(),  tolerance_};
    if (const std::optional<Gaussian> exact = problem_.gaussian_exact_start()) {
      whole.path_start = *exact;
      whole.start_distance = 0;
    } else if (const auto* point = std::get_if<fokker_planck::PointStart>(&*problem_.exact_start)) {
      whole.path_start = {point->position, point_narrowing * point_narrowing * start.covariance()};
      whole.start_distance = (1 + 1e-12) * std::sqrt(whole.path_start.covariance().trace());
    } else {
      borrowed_estimate_ = std::isfinite(start_distance) && !flow_->enclosed();
    }
    bracket_.emplace(whole, integrals_, problem_.ranks);
  }

  const Problem& problem_;
  Group output_;
  const GaussianFlowMethod* flow_;
  double tolerance_;
  bracket::Integrals integrals_;
  std::optional<bracket::FlowBracket> bracket_;
  // At the last recorded time.
  double time_ = 0;
  double lower_ = 0;
  double upper_ = INFINITY;
  /// Whether any value has rested on /bound/upper while that was estimated.
  bool borrowed_estimate_ = false;
};

const Registration bracket_registration(MethodKind{
    .name = "bracket",
    .description = "Close upper and lower bounds on W2 between the two flows, without a grid",
    .stage = Stage::commentary,
    .keys = {Key::real("tolerance", Limits::between(1e-3, 1),
                       "The half-width that the fit aims at, as a share of the distance")
                 .by_default(0.05),
             Key::choice("integrals", {"automatic", "enclosed", "estimated"},
                         "The first encloses them where the target has a formula, but not for a "
                         "map in three dimensions")},
    .maker = maker<BracketMethod, GaussianFlowMethod>()});

}  // namespace
}  // namespace gaussgap
