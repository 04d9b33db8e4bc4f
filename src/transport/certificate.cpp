#include "transport/certificate.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "transport/exchange.hpp"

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

/// Collective. Checks what the cells at one end of the flows send or receive.
void check_marginal(const Communicator& ranks, const Problem& problem, const Plan& plan,
                    Cell Flow::*end, std::vector<Mass> rest) {
  const Slabs slabs(ranks, problem.lattice);
  const Plan own = exchange(ranks, plan, [&](const Flow& flow) { return slabs.owner(flow.*end); });
  ranks.agree([&] {
    for (const Flow& flow : own) {
      Mass& mass = rest[flow.*end - problem.first];
      require(flow.mass >= 0 && flow.mass <= mass, "a flow is negative or exceeds its cell's mass");
      mass -= flow.mass;
    }
    require(std::ranges::all_of(rest, [](Mass mass) { return mass == 0; }),
            "some mass is not moved");
  });
}

}  // namespace

void certify(const Communicator& ranks, const Problem& problem, const Solution& solution) {
  check_marginal(ranks, problem, solution.plan, &Flow::source, problem.source);
  check_marginal(ranks, problem, solution.plan, &Flow::target, problem.target);
  const Lattice& lattice = problem.lattice;
  Wide excess = 0;
  ranks.agree([&] {
    excess = -earnings(problem.source, solution.source_potential) -
             earnings(problem.target, solution.target_potential);
  });
  for (const Flow& flow : solution.plan) {
    excess +=
        Wide{flow.mass} * lattice.cost(lattice.point(flow.source), lattice.point(flow.target));
  }
  add_up(ranks, {&excess, 1});
  require(excess == 0, "its cost differs from the dual's");
}

}  // namespace gaussgap::transport
