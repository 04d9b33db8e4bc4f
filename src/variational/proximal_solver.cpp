#include "variational/proximal_solver.hpp"

#include <cmath>
#include <deque>

#include "base/errors.hpp"
#include "numerics/solve/line_search.hpp"

namespace gaussgap {
namespace {

struct SecantPair {
  Vector move;
  Vector change;  ///< of the gradient
};

Vector quasi_newton_direction(const ProximalModel& model, const std::deque<SecantPair>& history) {
  Vector direction = -model.gradient;
  std::vector<double> weights(history.size());
  for (std::size_t k = history.size(); k-- > 0;) {
    const auto& [move, change] = history[k];
    weights[k] = move.dot(direction) / move.dot(change);
    direction -= weights[k] * change;
  }
  direction = model.precondition(direction);
  for (std::size_t k = 0; k < history.size(); ++k) {
    const auto& [move, change] = history[k];
    direction += (weights[k] - change.dot(direction) / move.dot(change)) * move;
  }
  return direction;
}

}  // namespace

Vector solve_proximal(const ProximalProblem& problem, Vector start,
                      const ProximalOptions& options) {
  constexpr int most_iterations = 300;
  Vector point = std::move(start);
  std::optional<ProximalModel> model = problem(point);
  if (!model) throw ComputeError("the potential or its derivatives are not finite where it stands");
  std::deque<SecantPair> history;
  double enough = 0;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const Vector direction = quasi_newton_direction(*model, history);
    const double slope = model->gradient.dot(direction);
    const double decrement = std::sqrt(std::abs(slope));
    if (iteration == 0) enough = options.tolerance * std::min(decrement, options.scale);
    if (decrement <= enough + model->noise) return point + direction;

    std::optional<ProximalModel> next;
    double tried = 0;
    const auto slope_at = [&](double step) {
      next = problem(point + step * direction);
      tried = step;
      return next ? next->gradient.dot(direction) : NAN;
    };
    const double step = flattening_step(slope_at, slope, 1, 0.5);
    if (std::isinf(step)) {
      throw ComputeError(
          "the proximal problem has no minimum: the step is past the stable range, "
          "which for a curvature of -k ends at 1 / k");
    }
    if (step != tried) slope_at(step);
    if (!next || (step == 0 && history.empty())) break;
    SecantPair latest{step * direction, next->gradient - model->gradient};
    point += latest.move;
    model = std::move(next);
    if (latest.move.dot(latest.change) > 0) {
      history.push_back(std::move(latest));
    } else {
      history.clear();
    }
    if (std::ssize(history) > options.memory) history.pop_front();
  }
  throw ComputeError("the proximal problem was not solved: the step may be past the stable range");
}

Vector safely_positive(const Vector& eigenvalues, double least) {
  return eigenvalues.cwiseAbs().cwiseMax(least);
}

}  // namespace gaussgap
