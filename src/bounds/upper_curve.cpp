#include "bounds/upper_curve.hpp"

#include <algorithm>
#include <cmath>

#include "gaussian/chebyshev.hpp"
#include "parallel/errors.hpp"
#include "variational/ode_integrator.hpp"

namespace gaussgap {
namespace {

// Profiles take the square of a distance, which must neither overflow nor vanish.
constexpr double largest_curve_value = 1e150;
constexpr double smallest_curve_value = 1e-150;

class ScalarSystem final : public OdeSystem {
 public:
  ScalarSystem(const UpperCurve::Rate& rate, double tolerance, double floor)
      : rate_(rate), tolerance_(tolerance), floor_(floor) {}

  void rate(double time, const Vector& state, Vector& rate) override {
    rate[0] = rate_(time, std::max(state[0], smallest_curve_value));
  }
  void in_tolerances(const Vector& state, VectorOut change) const override {
    change[0] /= tolerance_ * (floor_ + std::abs(state[0]));
  }

 private:
  const UpperCurve::Rate& rate_;
  double tolerance_;
  double floor_;
};

}  // namespace

UpperCurve UpperCurve::solve(const Rate& rate, const Problem& problem) {
  static const Vector nodes = chebyshev_nodes(degree);
  static const Matrix transform = chebyshev_transform(degree);
  UpperCurve curve;
  if (!(problem.start < largest_curve_value)) return curve;
  const double floor = (problem.start > 0 ? 0 : problem.scale) + 1e10 * smallest_curve_value;
  ScalarSystem system(rate, problem.tolerance, floor);
  // A profile that is negative at 0 makes the rate infinite there.
  Vector state = Vector::Constant(1, std::max(problem.start, 1e-6 * floor));
  OdeIntegrator integrator(system, problem.begin, state, problem.end);
  integrator.propose_step(problem.end - problem.begin);
  while (integrator.step_end() < problem.end && state[0] < largest_curve_value) {
    integrator.restart(integrator.step_end(), state, problem.end);
    try {
      integrator.step();
    } catch (const ComputeError&) {
      break;  // Infinity is always a bound.
    }
    const double begin = integrator.step_begin();
    Piece piece{begin, integrator.step_end(), integrator.step_end() - begin, {}};
    for (int j = 0; j <= degree; ++j) {
      state = integrator.state_at(begin + 0.5 * (1 + nodes[j]) * piece.length);
      // The second term covers the iteration's error and rounding.
      state[0] =
          std::max(state[0], 0.0) * (1 + 0.05 * problem.tolerance) + integrator.step_error()[0];
      for (int n = 0; n <= degree; ++n) piece.coefficients[n] += transform(n, j) * state[0];
    }
    curve.pieces_.push_back(piece);
  }
  return curve;
}

UpperCurve UpperCurve::zero(double begin, double end) {
  UpperCurve curve;
  curve.pieces_.push_back({begin, end, end - begin, {}});
  return curve;
}

double UpperCurve::operator()(double time) const {
  const auto piece = std::partition_point(pieces_.begin(), pieces_.end(),
                                          [&](const Piece& other) { return other.end < time; });
  if (piece == pieces_.end() || time < piece->begin) return INFINITY;
  const double x = 2 * (time - piece->begin) / piece->length - 1;
  return std::max(chebyshev_sum(piece->coefficients, x), 0.0);
}

void UpperCurve::extend(const UpperCurve& later, double end) {
  for (Piece piece : later.pieces_) {
    if (piece.begin >= end) break;
    piece.end = std::min(piece.end, end);
    pieces_.push_back(piece);
  }
}

}  // namespace gaussgap
