#include "target/independent_blocks.hpp"

#include <map>

#include "formula/proof/geometry.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {

std::vector<IndependentBlock> independent_blocks(const Potential& potential) {
  if (potential.dimension() == 1 || potential.formula() == nullptr) return {};
  const formula::Expressions& written = potential.formula()->expressions();
  const std::vector<formula::Operand> summands = written.graph.summands(written.roots.front());
  std::vector<int> parent = proof::first_indices(written.variables);
  const auto leader = [&](int axis) {
    while (parent[axis] != axis) axis = parent[axis] = parent[parent[axis]];
    return axis;
  };
  std::vector<int> first_axes;
  for (const formula::Operand& summand : summands) {
    const std::vector<int> support = written.graph.support({summand.node});
    first_axes.push_back(support.empty() ? 0 : support.front());
    for (const int axis : support) parent[leader(axis)] = leader(support.front());
  }
  std::map<int, std::vector<int>> axes_of;
  for (int axis = 0; axis < written.variables; ++axis) axes_of[leader(axis)].push_back(axis);
  if (axes_of.size() == 1) return {};

  std::map<int, std::vector<formula::Operand>> summands_of;
  for (std::size_t k = 0; k < summands.size(); ++k) {
    summands_of[leader(first_axes[k])].push_back(summands[k]);
  }
  formula::Graph graph = written.graph;
  std::vector<IndependentBlock> blocks;
  for (const auto& [block, axes] : axes_of) {
    Formula part(formula::extract(graph, {graph.sum(summands_of[block])}, axes));
    blocks.push_back({axes, std::make_shared<FormulaPotential>(std::move(part))});
  }
  return blocks;
}

}  // namespace gaussgap
