#include "adapters/methods/gaussian_flow.hpp"
#include "base/number_text.hpp"
#include "hermite/hermite_flow.hpp"
#include "numerics/special/binomial.hpp"

namespace gaussgap {
namespace {

/// [hermite]: the exact flow without a grid.
class HermiteMethod final : public Method {
 public:
  HermiteMethod(const Table& table, const Problem& problem, const Group& top,
                const GaussianFlowMethod* gaussian_flow)
      : problem_(problem), gaussian_flow_(gaussian_flow), output_(top.group("hermite")) {
    const Potential& potential = problem.potential_for(table);
    const std::optional<Gaussian> start = problem.gaussian_exact_start();
    if (!start || bures_distance(start->moments(), problem.start->moments()) > 0) {
      throw table.error("", "needs the exact flow to start from the Gaussian of [start]");
    }
    if (!is_within_reach(least_degree)) {
      throw table.error("", fmt::format("cannot hold an expansion in {} dimensions", dimension()));
    }
    try {
      ridges_ = potential.regression() != nullptr
                    ? hermite::regression_ridges(*potential.regression())
                    : hermite::formula_ridges(potential, *start);
    } catch (const InputError& error) {
      throw table.error("", fmt::format("needs a regression, or a sum of polynomials and of "
                                        "functions of one linear form each, but {}",
                                        error.what()));
    }
    read_degree(table);
  }

  Footprint footprint() const override {
    return {
        .memory_bytes = hermite::flow_bytes(dimension(), degree_) * problem_.ranks.size(),
        .output_bytes = (moment_bytes(problem_) + 32) * double(problem_.schedule.records().count()),
        .description = fmt::format("{:.0f} coefficients, {} ridges",
                                   binomial(dimension() + degree_, degree_), ridges_->ridges()),
        .memory_key = "hermite.degree"};
  }

  void start() override {
    flow_.emplace(*ridges_, problem_.dynamics->beta(), *problem_.start, degree_,
                  problem_.schedule.end(), problem_.ranks);
  }

  void observe(const Instant& instant) override {
    if (!instant.recorded) return;
    const hermite::HermiteFlow::Estimate now = flow_->advance_to(instant.time);
    distance_ = now.distance.value;
    error_ = now.distance.error;
    // The Gaussian flow of the case may be coarser, as under cubature.
    if (gaussian_flow_ != nullptr && instant.time > 0) {
      error_ += bures_distance(now.gaussian, gaussian_flow_->gaussian().moments());
    }
    output_.append("mean", now.exact.moments.mean);
    output_.append("covariance", now.exact.moments.covariance);
    output_.append("mean_error", now.exact.mean_error);
    output_.append("covariance_error", now.exact.covariance_error);
    output_.append("w2", distance_);
    output_.append("w2_error", error_);
  }

  void finish() override {
    output_.headline(fmt::format(
        "By Hermite expansion, W2 between the flows is {} at the end (an estimate, not a bound).",
        format_with_error(distance_, error_)));
  }

  void persist(State& state) override {
    state.keep("flow", *flow_);
    state.keep("distance", distance_);
    state.keep("error", error_);
  }

 private:
  static constexpr int least_degree = hermite::least_top_degree;

  Index dimension() const { return problem_.dynamics->dimension(); }
  bool is_within_reach(int degree) const {
    constexpr double most_coefficients = 2e7;
    return binomial(dimension() + degree, degree) <= most_coefficients;
  }

  void read_degree(const Table& table) {
    if (!table.has("degree")) {
      const int affordable = hermite::affordable_degree(*ridges_, dimension());
      if (affordable == 0) {
        throw table.error("degree", fmt::format("must be given, since even {} takes long with {} "
                                                "ridges in {} dimensions",
                                                least_degree, ridges_->ridges(), dimension()));
      }
      table.fill("degree", {std::int64_t{affordable}});
    }
    degree_ = static_cast<int>(table.integer("degree"));
    int most = ridges_->most_degree();
    while (!is_within_reach(most)) most -= 2;
    if (degree_ % 2 != 0 || degree_ > most) {
      throw table.error("degree",
                        fmt::format("must be even, and at most {} for this target", most));
    }
  }

  const Problem& problem_;
  const GaussianFlowMethod* gaussian_flow_;
  Group output_;
  std::unique_ptr<hermite::RidgeSum> ridges_;
  int degree_ = 0;
  std::optional<hermite::HermiteFlow> flow_;
  double distance_ = 0;
  double error_ = 0;
};

const Registration hermite_registration(MethodKind{
    .name = "hermite",
    .description = "The exact flow without a grid, and its distance from the Gaussian flow",
    .keys = {Key::integer("degree", hermite::least_top_degree, 40,
                          "The highest of the Hermite polynomials; it is even")
                 .by_rule("the highest that is quick")},
    .maker = maker<HermiteMethod, GaussianFlowMethod>()});

}  // namespace
}  // namespace gaussgap
