#include "bracket/chain/chain_form.hpp"

#include "formula/derivative.hpp"
#include "formula/proof/polynomial.hpp"

namespace gaussgap::bracket {

std::optional<ChainForm> chain_form(const Dynamics& dynamics) {
  const Potential* potential = dynamics.potential();
  if (potential == nullptr || potential->formula() == nullptr) return std::nullopt;
  formula::Expressions written = potential->formula()->expressions();
  const formula::Graph& source = potential->formula()->expressions().graph;
  formula::Graph& graph = written.graph;
  ChainForm form{Matrix::Zero(written.variables, written.variables), {}, dynamics.beta()};
  std::vector<std::vector<formula::Operand>> on_site(written.variables);
  for (const formula::Operand& summand : graph.summands(written.roots.front())) {
    const std::vector<int> support = graph.support({summand.node});
    if (support.size() == 1) on_site[support[0]].push_back(summand);
    if (support.size() <= 1) continue;
    if (!graph[summand.node].degree_at_most(2)) return std::nullopt;
    const std::optional<proof::Polynomial> expanded =
        proof::Polynomial::expand(graph, summand.node);
    if (!expanded) return std::nullopt;
    for (const auto& [axes, coefficient] : expanded->terms()) {
      if (axes.empty() || axes.front() == axes.back()) continue;
      form.springs(axes[0], axes[1]) = form.springs(axes[1], axes[0]) +=
          summand.weight * coefficient.value;
    }
    // The rest comes from the formula itself, since the expansion drops what nearly cancels.
    for (const int site : support) {
      const auto others_at_zero = [&](formula::NodeId id) -> std::optional<formula::NodeId> {
        const bool other = source[id].op == formula::Op::variable && source[id].number != site;
        return other ? std::optional(graph.constant(0)) : std::nullopt;
      };
      on_site[site].push_back({graph.import(source, summand.node, others_at_zero), summand.weight});
    }
  }
  for (int site = 0; site < written.variables; ++site) {
    formula::Expressions own = formula::extract(graph, {graph.sum(on_site[site])}, {site});
    own.roots = {formula::derivative(own.graph, own.roots.front())};
    own.variables = 2;
    form.slopes.emplace_back(std::move(own));
  }
  return form;
}

}  // namespace gaussgap::bracket
