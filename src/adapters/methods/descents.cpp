// [gradient_descent] and [proximal_point], which differ only in their step.
#include "adapters/methods/stepped.hpp"
#include "particles/descent.hpp"

namespace gaussgap {
namespace {

template <bool implicit>
class EuclideanMethod final : public SteppedMethod {
 public:
  EuclideanMethod(const Table& table, const Problem& problem, const Group& top)
      : SteppedMethod(table, problem, top, implicit ? "proximal_point" : "gradient_descent",
                      implicit ? Scheme::implicit_point : Scheme::explicit_point),
        point_(problem.start->mean()) {}

  Footprint footprint() const override {
    Footprint footprint = SteppedMethod::footprint();
    const double row = 16 * static_cast<double>(point_.size() + 1);
    footprint.memory_bytes = 10 * moment_bytes(problem_) * problem_.ranks.size();  // Hessians
    footprint.output_bytes = row * static_cast<double>(problem_.schedule.records().count());
    return footprint;
  }

  void start() override {
    const double spread = std::sqrt(problem_.start->principal().values.maxCoeff());
    descent_.emplace(*problem_.dynamics, point_, spread, problem_.schedule.end());
  }

  void observe(const Instant& instant) override {
    if (!instant.recorded) return;
    const Vector flow = descent_->flow_at(instant.time);
    output_.append("mean", point_);
    output_.append("potential", descent_->potential(point_));
    output_.append("gradient_flow", flow);
    output_.append("distance_to_flow", (point_ - flow).norm());
  }

  void persist(State& state) override {
    SteppedMethod::persist(state);
    state.keep("point", point_);
    state.keep("descent", *descent_);
  }

 private:
  void take_step() override {
    point_ =
        implicit ? descent_->proximal_step(point_, step_) : descent_->gradient_step(point_, step_);
  }

  Vector point_;
  std::optional<EuclideanDescent> descent_;
};

const Registration gradient_descent_registration(MethodKind{
    .name = "gradient_descent",
    .description = "Explicit steps of a point down V",
    .keys = {step_key()},
    .maker = maker<EuclideanMethod<false>>()});
const Registration proximal_point_registration(MethodKind{
    .name = "proximal_point",
    .description = "Implicit steps of a point down V",
    .keys = {step_key()},
    .maker = maker<EuclideanMethod<true>>()});

}  // namespace
}  // namespace gaussgap
