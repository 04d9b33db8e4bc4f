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

InputError target_error(const Context& context, std::string_view complaint) {
  const Table target = context.root.table("target");
  return target.error(target.has("potential") ? "potential"
                      : target.has("drift")   ? "drift"
                                              : "",
                      complaint);
}

bool target_is_undefined_at_start(const Context& context) {
  constexpr Index count = 36;
  const Matrix axes = context.start->factor();
  Matrix points(count, axes.rows());
  Matrix drifts(count, axes.rows());
  Vector values = Vector::Zero(count);
  for (Index axis = 0; axis < axes.cols(); ++axis) {
    for (Index k = 0; k < count; ++k) {
      const double deviations = 0.5 * static_cast<double>(k) - 8.75;
      points.row(k) = context.start->mean() + deviations * axes.col(axis);
    }
    context.dynamics->drift(points, 0, drifts);
    if (const Potential* potential = context.dynamics->potential())
      potential->value(points, values);
    if (!drifts.allFinite() || !values.allFinite()) return true;
  }
  return false;
}

}  // namespace gaussgap
