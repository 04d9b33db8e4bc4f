#include "expectations/enclosed/term_groups.hpp"

#include <algorithm>
#include <map>

#include "formula/derivative.hpp"
#include "formula/proof/geometry.hpp"
#include "target/formula_potential.hpp"
#include "target/formula_terms.hpp"

namespace gaussgap {
namespace {

using formula::NodeId;

/// A summand of the potential, or of one component of g.
struct Summand {
  Matrix forms;  ///< its arguments, from x and then t
  Formula formula;
  Index component = 0;
  Matrix basis = {};
  Regularity regularity = {};
};

/// Writes a summand into a graph whose variables are the coordinates basis x, and then t.
NodeId write_summand(const Summand& summand, const Matrix& basis, formula::Graph& graph) {
  Matrix weights(summand.forms.rows(), basis.rows() + 1);
  weights << summand.forms.leftCols(basis.cols()) * basis.transpose(), summand.forms.rightCols(1);
  return write_projected(graph, summand.formula, weights);
}

class FieldSplitter {
 public:
  explicit FieldSplitter(const Dynamics& dynamics)
      : size_(dynamics.dimension()),
        is_gradient_(dynamics.drift_potential() != nullptr),
        split_{Vector::Zero(size_), Vector::Zero(size_), Matrix::Zero(size_, size_)} {}

  bool add_potential(const Potential& potential) {
    std::vector<PotentialTerm> terms = potential.terms();
    if (terms.empty()) return add_term(Matrix::Identity(size_, size_), potential);
    return std::ranges::all_of(
        terms, [&](const PotentialTerm& term) { return add_term(term.projection, *term.part); });
  }

  void add_drift(const Formula& drift) {
    formula::Graph graph = drift.expressions().graph;
    for (Index i = 0; i < size_; ++i) {
      const NodeId component = graph.scaled(-1, drift.expressions().roots[i]);
      for (const formula::Operand& term : graph.summands(component, &split_.offset[i])) {
        if (graph[term.node].op != formula::Op::variable) {
          add_drift_summand(graph, graph.sum({term}), i);
        } else if (const auto j = static_cast<Index>(graph[term.node].number); j < size_) {
          split_.slope(i, j) += term.weight;
        } else {
          split_.rate[i] += term.weight;
        }
      }
    }
  }

  std::optional<SplitField> finish() {
    std::vector<Summand> wide;
    for (Summand& summand : summands_) {
      if (summand.basis.rows() <= most_enclosed_coordinates) continue;
      if (!is_gradient_ || !summand.regularity.degree) return std::nullopt;
      wide.push_back(summand);
    }
    std::erase_if(summands_, [](const Summand& summand) {
      return summand.basis.rows() > most_enclosed_coordinates;
    });
    if (!wide.empty()) {
      formula::Expressions sum{{}, {}, static_cast<int>(size_)};
      sum.roots = {write_sum(wide, Matrix::Identity(size_, size_), sum.graph)};
      split_.wide = std::make_shared<FormulaPotential>(Formula(std::move(sum)));
    }
    for (const auto& [basis, members] : gather()) split_.groups.push_back(group_of(basis, members));
    return std::move(split_);
  }

 private:
  bool add_term(const Matrix& projection, const Potential& part) {
    const Index count = projection.rows();
    if (part.regularity().is_affine()) {
      Matrix gradient(1, count);
      Matrix hessian(1, count * count);
      part.gradient(Matrix::Zero(1, count), gradient);
      part.hessian(Matrix::Zero(1, count), hessian);
      split_.offset += (gradient * projection).transpose();
      split_.slope += projection.transpose() * hessian.reshaped(count, count) * projection;
      return true;
    }
    if (part.formula() == nullptr) return false;
    Matrix forms = Matrix::Zero(count, size_ + 1);
    forms.leftCols(size_) = projection;
    summands_.push_back(
        {forms, *part.formula(), 0, proof::span_of_rows(projection), part.regularity()});
    return true;
  }

  void add_drift_summand(const formula::Graph& graph, NodeId id, Index component) {
    const std::vector<int> support = graph.support({id});
    const Formula whole(formula::extract(graph, {id}, support));
    Matrix chosen = Matrix::Zero(std::ssize(support), size_ + 1);
    for (Index i = 0; i < chosen.rows(); ++i) chosen(i, support[i]) = 1;
    Summand summand{chosen, whole, component};
    if (const auto terms = split_into_terms(whole); terms.size() == 1) {
      summand = {terms[0].projection * chosen, *terms[0].part->formula(), component};
    }
    summand.basis = proof::span_of_rows(summand.forms.leftCols(size_));
    formula::Expressions own{{}, {}, static_cast<int>(summand.basis.rows()) + 1};
    own.roots = {write_summand(summand, summand.basis, own.graph)};
    summand.regularity = regularity_of(Formula(std::move(own)), summand.basis.rows());
    summands_.push_back(std::move(summand));
  }

  static NodeId write_sum(const std::vector<Summand>& members, const Matrix& basis,
                          formula::Graph& graph) {
    std::vector<formula::Operand> terms;
    terms.reserve(members.size());
    for (const Summand& member : members) terms.push_back({write_summand(member, basis, graph)});
    return graph.sum(terms);
  }

  /// Within a group the products of the terms are integrated, and between groups only bounded. So a
  /// term joins any group that spans it, unless it would bring its kinks or its pulses into more
  /// dimensions, or cost a polynomial its exact rule.
  std::vector<std::pair<Matrix, std::vector<Summand>>> gather() {
    const auto is_polynomial = [](const Summand& term) {
      return term.regularity.degree.has_value();
    };
    std::ranges::stable_sort(summands_, std::greater<>(), [&](const Summand& term) {
      return std::pair(term.basis.rows(), !is_polynomial(term));
    });
    if (size_ <= most_enclosed_coordinates && std::ranges::all_of(summands_, is_polynomial) &&
        !summands_.empty()) {
      return {{Matrix::Identity(size_, size_), summands_}};
    }
    std::vector<std::pair<Matrix, std::vector<Summand>>> groups;
    for (Summand& term : summands_) {
      auto group = std::ranges::find_if(groups, [&](const auto& candidate) {
        const auto& [basis, members] = candidate;
        const bool rough = term.regularity.kinks || term.basis.rows() == 0;
        if (basis.rows() > term.basis.rows() && rough) return false;
        if (is_polynomial(members[0]) && !is_polynomial(term)) return false;
        return (term.basis - term.basis * basis.transpose() * basis).norm() < 1e-14;
      });
      if (group == groups.end()) group = groups.insert(group, {term.basis, {}});
      group->second.push_back(std::move(term));
    }
    return groups;
  }

  TermGroup group_of(const Matrix& basis, const std::vector<Summand>& members) const {
    const auto count = static_cast<int>(basis.rows());
    TermGroup group{basis, basis.transpose(), {{}, {}, count + 1}};
    formula::Graph& graph = group.field.graph;
    if (is_gradient_) {
      group.field.roots = formula::gradient(graph, write_sum(members, basis, graph), count);
    } else {
      std::map<Index, std::vector<Summand>> components;
      for (const Summand& member : members) components[member.component].push_back(member);
      group.outputs.setZero(size_, std::ssize(components));
      for (const auto& [component, terms] : components) {
        group.outputs(component, std::ssize(group.field.roots)) = 1;
        group.field.roots.push_back(write_sum(terms, basis, graph));
      }
    }
    group.regularity = regularity_of(Formula(group.field), count);
    return group;
  }

  Index size_;
  bool is_gradient_;
  SplitField split_;
  std::vector<Summand> summands_;
};

}  // namespace

std::optional<SplitField> split_field(const Dynamics& dynamics) {
  FieldSplitter splitter(dynamics);
  if (const Potential* potential = dynamics.drift_potential()) {
    if (!splitter.add_potential(*potential)) return std::nullopt;
  } else if (const Formula* drift = dynamics.drift_formula()) {
    splitter.add_drift(*drift);
  } else {
    return std::nullopt;
  }
  return splitter.finish();
}

}  // namespace gaussgap
