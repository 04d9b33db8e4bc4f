#include "target/independent_blocks.hpp"

#include <map>

#include "formula/proof/geometry.hpp"
#include "target/formula_drift.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {
namespace {

/// Gathers coordinates into blocks.
class AxisBlocks {
 public:
  AxisBlocks(Index dimension, const Matrix& links) : parent_(proof::first_indices(dimension)) {
    for (int j = 0; j < links.cols(); ++j) {
      for (int i = 0; i < j; ++i) {
        if (links(i, j) != 0) join(i, j);
      }
    }
  }

  int leader(int axis) {
    while (parent_[axis] != axis) axis = parent_[axis] = parent_[parent_[axis]];
    return axis;
  }
  void join(int first, int second) { parent_[leader(first)] = leader(second); }

  /// By leader; empty if there is only one.
  std::map<int, std::vector<int>> blocks() {
    std::map<int, std::vector<int>> axes_of;
    for (int axis = 0; axis < std::ssize(parent_); ++axis) axes_of[leader(axis)].push_back(axis);
    if (axes_of.size() == 1) axes_of.clear();
    return axes_of;
  }

 private:
  std::vector<int> parent_;
};

}  // namespace

std::vector<IndependentBlock> independent_blocks(const Potential& potential, const Matrix& links) {
  if (potential.dimension() == 1 || potential.formula() == nullptr) return {};
  const formula::Expressions& written = potential.formula()->expressions();
  const std::vector<formula::Operand> summands = written.graph.summands(written.roots.front());
  AxisBlocks gathered(written.variables, links);
  std::vector<int> first_axes;
  for (const formula::Operand& summand : summands) {
    const std::vector<int> support = written.graph.support({summand.node});
    first_axes.push_back(support.empty() ? 0 : support.front());
    for (const int axis : support) gathered.join(axis, support.front());
  }
  const std::map<int, std::vector<int>> axes_of = gathered.blocks();
  if (axes_of.empty()) return {};

  std::map<int, std::vector<formula::Operand>> summands_of;
  for (std::size_t k = 0; k < summands.size(); ++k) {
    summands_of[gathered.leader(first_axes[k])].push_back(summands[k]);
  }
  formula::Graph graph = written.graph;
  std::vector<IndependentBlock> blocks;
  for (const auto& [block, axes] : axes_of) {
    Formula part(formula::extract(graph, {graph.sum(summands_of[block])}, axes));
    blocks.push_back({axes, std::make_shared<FormulaPotential>(std::move(part))});
  }
  return blocks;
}

std::vector<IndependentFlow> independent_flows(const Dynamics& dynamics, const Matrix& links,
                                               double horizon) {
  std::vector<IndependentFlow> flows;
  if (const Potential* potential = dynamics.potential()) {
    for (IndependentBlock& block : independent_blocks(*potential, links)) {
      flows.push_back({block.axes, std::make_shared<Langevin>(block.part, dynamics.beta())});
    }
  } else if (const Formula* drift = dynamics.drift_formula()) {
    const Matrix diffusion = *dynamics.constant_diffusion();
    const formula::Expressions& written = drift->expressions();
    const int clock = written.variables - 1;
    AxisBlocks gathered(clock, links.cwiseAbs() + diffusion.cwiseAbs());
    for (int axis = 0; axis < clock; ++axis) {
      for (const int other : written.graph.support({written.roots[axis]})) {
        if (other != clock) gathered.join(axis, other);
      }
    }
    for (const auto& [block, axes] : gathered.blocks()) {
      std::vector<formula::NodeId> roots;
      roots.reserve(axes.size());
      for (const int axis : axes) roots.push_back(written.roots[axis]);
      std::vector<int> variables = axes;
      variables.push_back(clock);
      Formula part(formula::extract(written.graph, roots, variables));
      flows.push_back(
          {axes, std::make_shared<FormulaDrift>(part, Matrix(diffusion(axes, axes)), horizon)});
    }
  }
  return flows;
}

}  // namespace gaussgap
