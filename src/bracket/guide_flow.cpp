#include "bracket/guide_flow.hpp"

#include "bounds/step_path.hpp"
#include "numerics/algebra/polynomial.hpp"

namespace gaussgap::bracket {

GuideFlow::GuideFlow(const Subproblem& problem)
    : flow_(*problem.dynamics, problem.flow_start, problem.horizon, problem.flow_options,
            Communicator::self()) {
  spans_.push_back({-1, 0});
  paths_.push_back({{problem.flow_start.mean()}, {problem.flow_start.covariance()}});
  try {
    while (flow_.step_end() < problem.horizon) {
      flow_.step();
      paths_.push_back(last_step_path(flow_));
      spans_.push_back({flow_.step_begin(), flow_.step_end()});
    }
  } catch (const ComputeError&) {
    // A stopping rule may end the run before then. If not, the run's own flow reports it.
    return;
  }
}

Moments GuideFlow::at(double time) const {
  if (flow_.is_exact()) return flow_.at(time).moments();
  const auto span = std::partition_point(spans_.begin(), spans_.end() - 1,
                                         [&](const TimeSpan& other) { return other.end < time; });
  const GaussianPath& path = paths_[span - spans_.begin()];
  const double s = std::min(span->place_of(time), 1.0);
  return {value_at(path.mean, s), value_at(path.covariance, s)};
}

double GuideFlow::longest_step(double time) const {
  if (!flow_.dynamics().depends_on_time()) return INFINITY;
  constexpr Index flow_steps = 4;
  const auto span = std::ranges::partition_point(
      spans_, [&](const TimeSpan& other) { return other.end <= time; });
  return spans_.end() - span > flow_steps ? span[flow_steps - 1].end - time : INFINITY;
}

}  // namespace gaussgap::bracket
