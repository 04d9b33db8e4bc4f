#include <cmath>
#include <limits>

#include "adapters/methods/fokker_planck.hpp"
#include "adapters/methods/fokker_planck_box.hpp"
#include "adapters/methods/fokker_planck_target.hpp"
#include "comparison/laws.hpp"

namespace gaussgap {
namespace {

/// `kl_to_target` of every method that has a density, and the decay that the log-Sobolev
/// inequality guarantees to the exact flow's.
class KlDecay final : public Method {
 public:
  static bool applies(const Table& /*root*/, const Problem& /*problem*/,
                      const FokkerPlanckMethod* flow, const Methods* /*all*/) {
    return flow != nullptr;
  }
  KlDecay(const Table& /*root*/, const Problem& problem, Group top, FokkerPlanckMethod* flow,
          const Methods* all)
      : problem_(problem), top_(std::move(top)), flow_(*flow), methods_(*all) {}

  void observe(const Instant& instant) override {
    if (!instant.recorded || flow_.log_target() == nullptr) return;
    if (instant.time == 0) initial_kl_ = flow_.divergences().to_target.value().kl;
    if (const auto alpha = convexity()) {
      top_.group("fokker_planck")
          .append("kl_envelope", initial_kl_ * std::exp(-2 * *alpha * instant.time));
    }
    for (const NamedMethod& named : methods_) {
      const std::optional<Law> law = named.method->law();
      if (!law || law->particles != nullptr || named.method.get() == &flow_) continue;
      top_.group(named.kind->name)
          .append("kl_to_target",
                  flow_.target().whole_kl(kl_of(*law, named.kind->name == "gaussian_flow")));
    }
  }

  void persist(State& state) override { state.keep("initial_kl", initial_kl_); }

 private:
  /// alpha, if it is positive and the domain is convex, as a circle is not.
  std::optional<double> convexity() const {
    const std::optional<double> alpha = problem_.dynamics->constants().alpha;
    if (problem_.dynamics->potential() == nullptr || !alpha || *alpha <= 0) return std::nullopt;
    for (const Axis& axis : flow_.grid().axes) {
      if (axis.periodic()) return std::nullopt;
    }
    return alpha;
  }

  double kl_of(const Law& law, bool of_gaussian_flow) const {
    const Field& log_target = *flow_.log_target();
    if (law.masses != nullptr) {
      return fokker_planck::divergences(*law.masses, &log_target, nullptr).to_target.value().kl;
    }
    if (law.components.size() == 1) {
      const bool held = !flow_.open() || mass_outside(law.components[0], flow_.grid()) <= 1e-5;
      if (!held) return std::numeric_limits<double>::quiet_NaN();
      return of_gaussian_flow ? flow_.divergences().gaussian_kl.value()
                              : fokker_planck::gaussian_kl(law.components[0], log_target);
    }
    if (flow_.open() && w2::place(law, flow_.grid(), problem_.ranks).mass_outside > 1e-5) {
      return std::numeric_limits<double>::quiet_NaN();
    }
    const Field logs = sample_logarithms(w2::log_density_of(law), flow_.grid(), problem_.ranks);
    std::vector<double> terms = w2::exponentials({logs.values().begin(), logs.values().end()});
    for (std::size_t cell = 0; cell < terms.size(); ++cell) {
      if (terms[cell] > 0) terms[cell] *= logs.values()[cell] - log_target.values()[cell];
    }
    return problem_.ranks.sum(accurate_sum(terms));
  }

  const Problem& problem_;
  Group top_;
  FokkerPlanckMethod& flow_;
  const Methods& methods_;
  double initial_kl_ = 0;
};

const Registration kl_decay_registration(MethodKind{
    .name = "kl_decay",
    .stage = Stage::distance,
    .maker = maker<KlDecay, FokkerPlanckMethod, Methods>(),
    .switched = MethodKind::Switch::tableless});

}  // namespace
}  // namespace gaussgap
