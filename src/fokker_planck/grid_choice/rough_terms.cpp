#include "fokker_planck/grid_choice/rough_terms.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "formula/derivative.hpp"

namespace gaussgap::fokker_planck {
namespace {

using formula::NodeId;
using Action = RoughTerm::Action;

/// Coarse runs see the few turns of such a polynomial, and its wells as they fill.
constexpr int tame_degree = 8;
/// A start is sampled only once, so even two wells can get the wrong weights.
constexpr int tame_start_degree = 2;
/// Keeps the logarithm of a diffusion finite, as a share of its typical value.
constexpr double least_diffusion = 1e-4;

/// One output of a formula.
struct Source {
  const Formula* formula;
  Index output;
  enum class Kind { potential, start, drift, diffusion } kind;
};

std::vector<Source> sources_of(const Dynamics& dynamics, const Potential* start) {
  std::vector<Source> sources;
  const auto add = [&](const Formula* formula, Source::Kind kind) {
    for (Index k = 0; formula != nullptr && k < formula->outputs(); ++k) {
      sources.push_back({formula, k, kind});
    }
  };
  if (start != nullptr) add(start->formula(), Source::Kind::start);
  if (dynamics.potential() != nullptr) {
    add(dynamics.potential()->formula(), Source::Kind::potential);
  } else {
    add(dynamics.drift_formula(), Source::Kind::drift);
    add(dynamics.diffusion_formula(), Source::Kind::diffusion);
  }
  return sources;
}

/// The summands that are not tame, by the variables that they use.
std::map<std::vector<int>, std::vector<formula::Operand>> rough_summands(const Source& source,
                                                                         Index dimension) {
  const formula::Graph& graph = source.formula->expressions().graph;
  const NodeId root = source.formula->expressions().roots[source.output];
  const int degree = source.kind == Source::Kind::start ? tame_start_degree : tame_degree;
  // A diffusion acts by its logarithm, which is no sum.
  const std::vector<formula::Operand> summands = source.kind == Source::Kind::diffusion
                                                     ? std::vector<formula::Operand>{{root}}
                                                     : graph.summands(root);
  std::map<std::vector<int>, std::vector<formula::Operand>> groups;
  for (const formula::Operand& summand : summands) {
    if (graph[summand.node].degree_at_most(degree)) continue;
    const std::vector<int> support = graph.support({summand.node});
    if (!support.empty() && support.front() < dimension) groups[support].push_back(summand);
  }
  return groups;
}

Formula with_derivatives(formula::Expressions expressions, NodeId root,
                         const std::vector<int>& variables) {
  expressions.roots = {root};
  for (const int variable : variables) {
    NodeId latest = root;
    for (int order = 1; order <= 3; ++order) {
      latest = formula::gradient(expressions.graph, latest, variable + 1).back();
      expressions.roots.push_back(latest);
    }
  }
  return Formula(std::move(expressions));
}

}  // namespace

Vector typical_diffusion(const Dynamics& dynamics, const Vector& point, double horizon) {
  Vector largest = Vector::Constant(point.size(), 1e-100);
  Matrix diagonal(1, point.size());
  for (const double share : {0.0, 0.5, 1.0}) {
    dynamics.diffusion(Matrix(point.transpose()), share * horizon, diagonal);
    for (Index k = 0; k < point.size(); ++k) {
      if (std::isfinite(diagonal(0, k))) largest[k] = std::max(largest[k], diagonal(0, k));
    }
  }
  return largest;
}

bool has_rough_terms(const Dynamics& dynamics, const Potential* start) {
  return std::ranges::any_of(sources_of(dynamics, start), [&](const Source& source) {
    return !rough_summands(source, dynamics.dimension()).empty();
  });
}

std::vector<RoughTerm> rough_terms(const Dynamics& dynamics, const Potential* start,
                                   const Moments& flow, double horizon) {
  const Vector diffusion = typical_diffusion(dynamics, flow.mean, horizon);
  const double spread = std::sqrt(flow.covariance.trace());
  std::vector<RoughTerm> terms;
  for (const Source& source : sources_of(dynamics, start)) {
    for (const auto& [variables, summands] : rough_summands(source, dynamics.dimension())) {
      formula::Expressions expressions = source.formula->expressions();
      formula::Graph& graph = expressions.graph;
      NodeId root = graph.sum(summands);
      const auto add = [&, &used = variables](const char* whose, Action action, double unit,
                                              double over_run) {
        terms.push_back(
            {with_derivatives(expressions, root, used), used, whose, action, unit, over_run});
      };
      const double noise = diffusion[source.output];
      switch (source.kind) {
        case Source::Kind::potential:
          add("the potential", Action::energy, dynamics.beta(), dynamics.beta());
          break;
        case Source::Kind::start:
          add("the start", Action::weight, 1, 1);
          break;
        case Source::Kind::drift:
          add("the drift", Action::force, std::min(horizon / spread, spread / noise),
              horizon / spread);
          break;
        case Source::Kind::diffusion:
          root = graph.apply(formula::Op::log, graph.sum({{root}}, least_diffusion * noise));
          add("the diffusion", Action::weight, 1, 1);
          break;
      }
    }
  }
  return terms;
}

}  // namespace gaussgap::fokker_planck
