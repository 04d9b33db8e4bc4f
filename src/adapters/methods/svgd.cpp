#include "particles/svgd.hpp"
#include "adapters/methods/sampler.hpp"

namespace gaussgap {
namespace {

class SvgdMethod final : public ParticleMethod<Svgd> {
 public:
  SvgdMethod(const Table& table, const Problem& problem, const Group& top,
             const FokkerPlanckMethod* flow)
      : ParticleMethod(with_defaults(table, problem), problem, top, flow, "svgd",
                       Scheme::explicit_law),
        kernel_(static_cast<SvgdKernel>(table.choice("kernel"))) {
    if (kernel_ == SvgdKernel::affine && count_ <= problem.dynamics->dimension()) {
      throw table.error("particles",
                        "must be more than the dimensions, since fewer lie in a plane; "
                        "kernel = \"plain\" takes any number");
    }
  }

  void start() override {
    sampler_.emplace(*problem_.dynamics, first_particles(), options_, kernel_);
  }

  Footprint footprint() const override {
    Footprint footprint = ParticleMethod::footprint();
    const auto dimension = static_cast<double>(problem_.dynamics->dimension());
    footprint.memory_bytes = 8 * double(count_) * (18 * dimension + 40) * problem_.ranks.size();
    footprint.divided = false;
    return footprint;
  }

 private:
  static const Table& with_defaults(const Table& table, const Problem& problem) {
    if (table.resumed_format() == 1) table.fill_default("kernel", {std::string("plain")});
    // With four particles a dimension, a sample is at least half as wide as its law every way.
    const Index needed = table.choice("kernel") == 0 ? 4 * problem.dynamics->dimension() : 0;
    table.fill_default("particles", {std::max<std::int64_t>(500, needed)});
    return table;  // NOLINT(bugprone-return-const-ref-from-parameter): the caller outlives its use
  }

  SvgdKernel kernel_;
};

const Registration svgd_registration(MethodKind{
    .name = "svgd",
    .description = "Stein variational gradient descent",
    .keys = sampler_keys(Key::integer("particles", 2, 1e6, "How many; a step costs their square")
                             .by_rule("500, or 4d if that is more")) +
            Keys{Key::choice("kernel", {"affine", "plain"},
                             "The second collapses in many dimensions")},
    .maker = maker<SvgdMethod, FokkerPlanckMethod>()});

}  // namespace
}  // namespace gaussgap
