#include "methods/case_basics.hpp"

namespace gaussgap {

std::optional<Gaussian> gaussian_start_of_exact_flow(const Context& context) {
  if (!context.root.has("fokker_planck")) return context.start;
  const Table flow = context.root.table("fokker_planck");
  if (!flow.has("start")) return context.start;
  const Table start = flow.table("start");
  if (!start.has("mean") || !start.has("covariance")) return std::nullopt;
  return start.gaussian(context.dynamics->dimension());
}

}  // namespace gaussgap
