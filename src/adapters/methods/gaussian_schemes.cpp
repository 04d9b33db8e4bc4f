// [bures_jko] and [forward_backward], which differ only in their step.
#include "variational/gaussian_schemes.hpp"
#include "adapters/methods/gaussian_flow.hpp"
#include "adapters/methods/stepped.hpp"

namespace gaussgap {
namespace {

template <bool implicit>
class GaussianMethod final : public SteppedMethod {
 public:
  GaussianMethod(const Table& table, const Problem& problem, const Group& top,
                 const GaussianFlowMethod* flow)
      : SteppedMethod(table, problem, top, implicit ? "bures_jko" : "forward_backward",
                      implicit ? Scheme::implicit_law : Scheme::explicit_law),
        gaussian_(*problem.start),
        flow_(flow) {}

  void start() override { schemes_.emplace(*problem_.dynamics, step_, problem_.ranks); }

  void observe(const Instant& instant) override {
    if (!instant.recorded) return;
    output_.append("mean", gaussian_.mean());
    output_.append("covariance", gaussian_.covariance());
    if (flow_ != nullptr) {
      output_.append("w2_to_gaussian_flow",
                     bures_distance(gaussian_.moments(), flow_->gaussian().moments()));
    }
  }

  void persist(State& state) override {
    SteppedMethod::persist(state);
    state.keep("gaussian", gaussian_);
    if (!implicit) state.keep("curvature", curvature_);
  }

  std::optional<Law> law() const override { return Law{{1}, {gaussian_}}; }

  void finish() override {
    if (step_ * curvature_ <= 1 + 1e-9) return;
    output_.note(
        fmt::format("The forward-backward step is above 1 / curvature = {:.3g}, so its covariance "
                    "settles wider than the optimal Gaussian's.",
                    1 / curvature_));
  }

 private:
  void take_step() override {
    const GaussianSchemes::ForwardBackward next =
        implicit ? GaussianSchemes::ForwardBackward{schemes_->bures_jko(gaussian_), 0}
                 : schemes_->forward_backward(gaussian_);
    gaussian_ = next.law;
    curvature_ = next.curvature;
  }

  Gaussian gaussian_;
  std::optional<GaussianSchemes> schemes_;
  const GaussianFlowMethod* flow_;
  double curvature_ = 0;  ///< that the last explicit step met
};

const Registration bures_jko_registration(MethodKind{
    .name = "bures_jko",
    .description = "Proximal steps among Gaussians",
    .keys = {step_key()},
    .maker = maker<GaussianMethod<true>, GaussianFlowMethod>()});
const Registration forward_backward_registration(MethodKind{
    .name = "forward_backward",
    .description = "A gradient step on V and a proximal step on the entropy",
    .keys = {step_key()},
    .maker = maker<GaussianMethod<false>, GaussianFlowMethod>()});

}  // namespace
}  // namespace gaussgap
