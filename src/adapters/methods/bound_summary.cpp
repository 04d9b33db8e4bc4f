#include "adapters/methods/bound_summary.hpp"

#include <fmt/format.h>

#include <cmath>

namespace gaussgap {

std::string origin_of_constants(bool declared) { return declared ? "declared" : "proved"; }

std::string origin_of_integrals(bool enclosed) { return enclosed ? "enclosed" : "estimated"; }

void write_grounds(const Group& output, const std::string& dataset, bool declared, bool enclosed) {
  output.attribute(dataset, "constants", origin_of_constants(declared));
  output.attribute(dataset, "integrals", origin_of_integrals(enclosed));
}

std::string grounds_of_bound(bool declared, bool enclosed) {
  if (!declared) return enclosed ? "proved" : "from estimated integrals";
  return enclosed ? "given the declared constants"
                  : "given the declared constants, and from estimated integrals";
}

std::string why_unbounded(const Dynamics& dynamics, const Hypotheses& hypotheses,
                          const ExactStart& start, bool sampled) {
  if (!hypotheses.noise()) return "the bounds need a diffusion that does not depend on position";
  const std::string coupling = "add a [coupling] table for a statistical bound";
  if (!hypotheses.profile() && !hypotheses.moment()) {
    const std::string& cause = dynamics.constants().why_missing;
    return fmt::format(
        "{}. Declare `alpha`, `profile` or `moment_profile` in [target] if one holds everywhere, "
        "or {}",
        cause.empty() ? "no constant of the target is known" : cause, coupling);
  }
  if (std::isinf(start.distance)) {
    return "no distance from [start] to the `start` of [fokker_planck] is proved. Give that as a "
           "Gaussian, a uniform box, a point or a strongly convex potential";
  }
  if (sampled) {
    return "the expectations are sampled, which no proved bound may use. Declare a "
           "`moment_profile` in [target], whose bound needs none";
  }
  return fmt::format(
      "it has overflowed, since the target's constants let nearby paths part exponentially. "
      "Declare a `profile` or `moment_profile` in [target] that is positive far out, or {}",
      coupling);
}

std::string why_coarse(const Dynamics& dynamics) {
  const std::string& cause = dynamics.constants().why_missing;
  return fmt::format(
      "That bound may be far above the truth, since {}. A [bracket] or [coupling] table may give a "
      "closer one.",
      cause.empty() ? "nothing is known of the target's curvature" : cause);
}

std::vector<std::string> quadrature_remarks(bool sampled, double shortfall, double tolerance) {
  if (sampled && shortfall <= tolerance) return {"The residual b is sampled by quasi-Monte Carlo."};
  if (sampled) {
    return {
        fmt::format("The expectations are sampled by quasi-Monte Carlo, with relative errors up "
                    "to {:.1e}; the Gaussian is no more accurate than that. A larger "
                    "gaussian_flow.samples lowers them.",
                    shortfall)};
  }
  if (shortfall <= tolerance) return {};
  return {
      fmt::format("The quadrature reached its limit on work with relative errors up to {:.1e}, "
                  "above the tolerance {:g}. The bounds include them.",
                  shortfall, tolerance)};
}

}  // namespace gaussgap
