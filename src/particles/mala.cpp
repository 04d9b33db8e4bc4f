#include "particles/mala.hpp"

#include <cmath>

#include "base/errors.hpp"

namespace gaussgap {

Mala::Chains::Chains(const Potential& potential, const PointsIn& points)
    : positions(points), values(points.rows()), gradients(points.rows(), points.cols()) {
  potential.value_and_gradient(positions, values, gradients);
}

// With s the sum of the two gradients, the way back needs the kick step s - kick.
void Mala::log_ratios(const Chains& now, const Chains& proposed, const Matrix& kicks, double step,
                      Vector& logs) {
  logs = now.values - proposed.values;
  for (Index j = 0; j < kicks.cols(); ++j) {
    const auto sums = (now.gradients.col(j) + proposed.gradients.col(j)).array();
    logs.array() += sums * (0.5 * kicks.col(j).array() - step / 4 * sums);
  }
}

Mala::Mala(const Dynamics& dynamics, Cloud start, const ParticleOptions& options)
    : dynamics_(&dynamics),
      first_positions_(start.positions()),
      options_(options),
      cloud_(std::move(start)) {}

void Mala::advance_to(Index steps) {
  if (steps <= steps_) return;
  Index accepted = 0;
  cloud_.ranks().agree([&] {
    cloud_.for_each_block(
        [&](Index row, Index count) { accepted += advance_block(row, count, steps); });
  });
  accepted_ += cloud_.ranks().sum(static_cast<double>(accepted));
  steps_ = steps;
}

Index Mala::advance_block(Index row, Index count, Index steps) {
  const Potential& potential = *dynamics_->potential();
  const Index first = cloud_.owned().begin + row;
  const double step = options_.step;
  const double beta = dynamics_->beta();
  Chains& now =
      blocks_.try_emplace(row, potential, cloud_.positions().middleRows(row, count)).first->second;
  for (Index i = 0; i < count; ++i) {
    if (std::isfinite(now.values[i]) && now.gradients.row(i).allFinite()) continue;
    throw ComputeError("at t = {:g} the potential is not finite at particle {}, which is at {}",
                       static_cast<double>(steps_) * step, first + i,
                       describe_particle(now.positions, i));
  }

  const RandomStream noise(options_.seed, RandomStream::Use::noise);
  const RandomStream acceptance(options_.seed, RandomStream::Use::acceptance);
  Chains proposed = now;
  Matrix kicks(count, cloud_.dimension());
  Vector logs(count);
  Vector thresholds(count);
  Index accepted = 0;
  for (Index k = steps_; k < steps; ++k) {
    noise.normals(k, first, kicks, std::sqrt(2 * step / beta));
    proposed.positions = now.positions - step * now.gradients + kicks;
    potential.value_and_gradient(proposed.positions, proposed.values, proposed.gradients);
    log_ratios(now, proposed, kicks, step, logs);
    acceptance.log_uniforms(k, first, thresholds);
    for (Index i = 0; i < count; ++i) {
      if (thresholds[i] < beta * logs[i] && std::isfinite(logs[i])) {
        ++accepted;
        continue;
      }
      proposed.positions.row(i) = now.positions.row(i);
      proposed.gradients.row(i) = now.gradients.row(i);
      proposed.values[i] = now.values[i];
    }
    std::swap(now, proposed);
  }
  cloud_.positions().middleRows(row, count) = now.positions;
  constexpr Index most_kept_numbers = 1 << 20;  // a larger cloud needs the memory more
  if (cloud_.positions().size() > most_kept_numbers) blocks_.erase(row);
  return accepted;
}

double Mala::acceptance_rate() const {
  return steps_ == 0 ? 1 : accepted_ / (double(steps_) * double(cloud_.count()));
}

Index Mala::unmoved() const {
  double count = 0;
  for (Index i = 0; i < cloud_.owned().size(); ++i) {
    if (first_positions_.row(i) == cloud_.positions().row(i)) ++count;
  }
  return static_cast<Index>(cloud_.ranks().sum(count));
}

void Mala::persist(State& state) {
  state.keep("steps", steps_);
  state.keep("accepted", accepted_);
  state.keep("cloud", cloud_);
  if (state.restoring()) blocks_.clear();
}

}  // namespace gaussgap
