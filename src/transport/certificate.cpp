#include "transport/certificate.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace gaussgap::transport {
namespace {

void require(bool holds, const char* otherwise) {
  if (!holds) throw ComputeError("the transport plan fails its certificate: {}", otherwise);
}

Wide earnings(const std::vector<Mass>& masses, const std::vector<Cost>& potentials) {
  Wide sum = 0;
  for (std::size_t cell = 0; cell < masses.size(); ++cell) {
    if (masses[cell] == 0) continue;
    // Within this range, the search for violated constraints cannot have overflowed.
    require(std::abs(potentials[cell]) <= 4 * cost_limit, "a potential is out of range");
    sum += Wide{masses[cell]} * potentials[cell];
  }
  return sum;
}

}  // namespace

void certify(const Problem& problem, const Solution& solution) {
  const Lattice& lattice = problem.lattice;
  std::vector<Mass> unsent = problem.source;
  std::vector<Mass> unreceived = problem.target;
  Wide cost = 0;
  for (const Flow& flow : solution.plan) {
    require(flow.mass >= 0 && flow.mass <= std::min(unsent[flow.source], unreceived[flow.target]),
            "a flow is negative or exceeds its cell's mass");
    unsent[flow.source] -= flow.mass;
    unreceived[flow.target] -= flow.mass;
    cost += Wide{flow.mass} * lattice.cost(lattice.point(flow.source), lattice.point(flow.target));
  }
  const auto is_zero = [](Mass mass) { return mass == 0; };
  require(std::ranges::all_of(unsent, is_zero) && std::ranges::all_of(unreceived, is_zero),
          "some mass is not moved");
  require(cost == earnings(problem.source, solution.source_potential) +
                      earnings(problem.target, solution.target_potential),
          "its cost differs from the dual's");
}

}  // namespace gaussgap::transport
