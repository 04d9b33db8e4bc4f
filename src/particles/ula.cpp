#include "particles/ula.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>

#include "base/errors.hpp"
#include "numerics/simd/vector_math.hpp"
#include "particles/stability.hpp"

namespace gaussgap {
namespace {

/// The stability of steps 0, 1, 2, 4, ... is checked, and later that of every 1024th. They do not
/// depend on the recorded times, so neither does the verdict.
Index next_checked_step(Index step) {
  constexpr Index longest_gap = 1024;
  if (step >= longest_gap) return (step / longest_gap + 1) * longest_gap;
  return static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(step + 1)));
}

/// moved += positions + step * field. Returns whether every particle is still finite.
GAUSSGAP_VECTORISED bool add_euler_step(const Matrix& positions, double step, const Matrix& field,
                                        Matrix& moved) {
  const double* const from = positions.data();
  const double* const along = field.data();
  double* const to = moved.data();
  const Index size = moved.size();
  Index lost = 0;
#pragma omp simd reduction(| : lost)
  for (Index i = 0; i < size; ++i) {
    to[i] += from[i] + step * along[i];
    lost |= std::abs(to[i]) < farthest_particle ? 0 : -1;
  }
  return lost == 0;
}

}  // namespace

/// The first of the faults that ranks meet as their blocks go through the same steps one by one.
class Ula::EarliestFault {
 public:
  /// The last step that can still hold an earlier fault, at most `wanted`.
  Index last_step(Index wanted) const { return message_.empty() ? wanted : step_ - 1; }

  /// Of a step up to last_step().
  void report(Index step, std::string message) {
    step_ = step;
    message_ = std::move(message);
  }

  /// Collective. Throws the earliest as a ComputeError, if there is any.
  void raise(const Communicator& ranks) const {
    const double own = message_.empty() ? INFINITY : static_cast<double>(step_);
    const double earliest = ranks.min(own);
    if (std::isinf(earliest)) return;
    ranks.agree([&] {
      if (own == earliest) throw ComputeError("{}", message_);
    });
  }

 private:
  Index step_ = 0;
  std::string message_;
};

Ula::Ula(const Dynamics& dynamics, Cloud start, const ParticleOptions& options)
    : dynamics_(&dynamics),
      options_(options),
      noise_(dynamics, options.seed),
      cloud_(std::move(start)) {}

void Ula::advance_to(Index steps) {
  while (steps_ < steps) {
    if (steps_ == 0 || next_checked_step(steps_ - 1) == steps_) check_stability();
    const Index stop = std::min(steps, next_checked_step(steps_));
    EarliestFault fault;
    cloud_.ranks().agree([&] {
      cloud_.for_each_block(
          [&](Index row, Index count) { advance_block(row, count, stop, fault); });
    });
    fault.raise(cloud_.ranks());
    steps_ = stop;
  }
}

void Ula::check_stability() const {
  cloud_.ranks().on_root([&] {
    const Matrix first = cloud_.positions().topRows(std::min(particle_alignment, cloud_.count()));
    require_stable_step(*dynamics_, first, double(steps_) * options_.step, options_.step,
                        options_.end);
  });
}

void Ula::advance_block(Index row, Index count, Index steps, EarliestFault& fault) {
  const Potential* const potential = dynamics_->potential();
  const Index first = cloud_.owned().begin + row;
  const double step = options_.step;
  Matrix positions = cloud_.positions().middleRows(row, count);
  Matrix field(count, positions.cols());
  Matrix moved(count, positions.cols());
  for (Index k = steps_; k < fault.last_step(steps); ++k) {
    const double time = static_cast<double>(k) * step;
    // Taking the gradient itself spares a pass that only changes its sign.
    if (potential != nullptr) {
      potential->gradient(positions, field);
    } else {
      dynamics_->drift(positions, time, field);
    }
    noise_.draw(k, first, positions, time, step, moved);
    if (!add_euler_step(positions, potential != nullptr ? -step : step, field, moved)) {
      const Index lost = first_lost_row(moved);
      return fault.report(
          k + 1, fmt::format("at t = {:g} particle {} is not finite, after a step from {}: the "
                             "target is undefined there, or the step {:g} is past the stable range",
                             time + step, first + lost, describe_particle(positions, lost), step));
    }
    positions.swap(moved);
  }
  cloud_.positions().middleRows(row, count) = positions;
}

void Ula::persist(State& state) {
  state.keep("steps", steps_);
  state.keep("cloud", cloud_);
}

}  // namespace gaussgap
