#include "target/additive_noise.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "formula/proof/geometry.hpp"
#include "formula/proof/summands.hpp"
#include "formula/proof/time_range.hpp"

namespace gaussgap {

std::optional<AdditiveNoise> AdditiveNoise::of(const Dynamics& dynamics) {
  AdditiveNoise noise;
  if (std::optional<Matrix> constant = dynamics.constant_diffusion()) {
    noise.constant_ = std::move(*constant);
    return noise;
  }
  if (dynamics.diffusion_formula() == nullptr) return std::nullopt;
  const formula::Expressions& written = dynamics.diffusion_formula()->expressions();
  const std::vector time{static_cast<int>(dynamics.dimension())};
  if (written.graph.support(written.roots) != time) return std::nullopt;
  std::vector<formula::NodeId> distinct;
  for (const formula::NodeId root : written.roots) {
    const Index level = std::ranges::find(distinct, root) - distinct.begin();
    if (level == std::ssize(distinct)) distinct.push_back(root);
    noise.level_of_axis_.push_back(level);
  }
  noise.levels_.emplace(formula::extract(written.graph, distinct, time));
  return noise;
}

Matrix AdditiveNoise::with_levels(const Vector& values) const {
  return Vector(values(level_of_axis_)).asDiagonal();
}

Matrix AdditiveNoise::at(double time) const {
  if (constant()) return constant_;
  const Vector values = proof::values_at(*levels_, Vector::Constant(1, time));
  if (!values.allFinite() || values.minCoeff() < 0) {
    throw ComputeError("the diffusion is negative or not finite at t = {:g}", time);
  }
  return with_levels(values);
}

double AdditiveNoise::least(double from, double to) const {
  if (constant()) {
    if (!constant_least_) constant_least_ = std::max(proof::spectrum(constant_).lo, 0.0);
    return *constant_least_;
  }
  const formula::Expressions& written = levels_->expressions();
  double least = proof::infinity;
  for (const Interval range : proof::ranges_in_time(written.graph, written.roots, {from, to}, 2)) {
    least = std::min(least, range.lo);
  }
  return std::max(least, 0.0);
}

Matrix AdditiveNoise::greatest(double from, double to) const {
  if (constant()) return constant_;
  const formula::Expressions& written = levels_->expressions();
  const std::vector<Interval> ranges =
      proof::ranges_in_time(written.graph, written.roots, {from, to});
  Vector values(std::ssize(ranges));
  std::ranges::transform(ranges, values.begin(), &Interval::hi);
  return with_levels(values);
}

}  // namespace gaussgap
