#include "expectations/estimated/subspace_terms.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "formula/proof/geometry.hpp"
#include "gaussian/quadrature/gaussian_integral.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "target/formula_drift.hpp"
#include "target/formula_potential.hpp"
#include "target/formula_terms.hpp"

namespace gaussgap {
namespace {

/// Nothing unless every member has a formula.
std::optional<Formula> formula_of_sum(const std::vector<PotentialTerm>& members) {
  formula::Expressions sum{{}, {}, static_cast<int>(members[0].projection.cols())};
  std::vector<formula::Operand> parts;
  for (const PotentialTerm& member : members) {
    if (member.part->formula() == nullptr) return std::nullopt;
    parts.push_back({write_projected(sum.graph, *member.part->formula(), member.projection)});
  }
  sum.roots = {sum.graph.sum(parts)};
  return Formula(std::move(sum));
}

/// The summands of an expression, with its constant among them.
std::vector<formula::Operand> opened_terms(formula::Graph& graph, formula::NodeId root) {
  std::vector<formula::Operand> terms{{root}};
  for (std::size_t k = 0; k < terms.size(); ++k) {
    const auto [id, weight] = terms[k];
    const formula::Node& node = graph[id];
    if (node.op != formula::Op::sum || node.degree_at_most(1)) continue;
    terms[k] = {graph.constant(1), weight * node.number};
    for (const formula::Operand& part : node.operands) {
      terms.push_back({part.node, weight * part.weight});
    }
  }
  return terms;
}

/// The fit of a sum, from those of its terms under the same z. By Cauchy and Schwarz the residual
/// is at most the sum of theirs, each divided by its share of their sizes.
FieldFit sum_of_fits(const std::vector<FieldFit>& fits) {
  const auto size_of = [](const FieldFit& fit) {
    return std::sqrt(std::abs(fit.residual.trace()) + fit.residual_error.trace()) + 1e-150;
  };
  double sizes = 0;
  for (const FieldFit& fit : fits) sizes += size_of(fit);
  FieldFit sum{.mean = 0 * fits[0].mean,
               .slope = 0 * fits[0].slope,
               .residual = 0 * fits[0].residual,
               .residual_error = 0 * fits[0].residual_error,
               .hermite = {}};
  for (const FieldFit& fit : fits) {
    sum.mean += fit.mean;
    sum.slope += fit.slope;
    sum.fit_error += fit.fit_error;
    sum.residual += sizes / size_of(fit) * fit.residual;
    sum.residual_error += sizes / size_of(fit) * fit.residual_error;
    sum.statistical = sum.statistical || fit.statistical;
    sum.converged = sum.converged && fit.converged;
  }
  return sum;
}

}  // namespace

SubspaceTerms::SubspaceTerms(const Matrix& basis, std::vector<PotentialTerm> members)
    : basis_(basis),
      outputs_(basis),
      regularity_(members[0].part->regularity()),
      members_(std::move(members)) {
  for (const PotentialTerm& member : members_) {
    regularity_.degree = std::max(regularity_.degree, member.part->regularity().degree);
    regularity_.kinks = regularity_.kinks || member.part->regularity().kinks;
  }
  const std::optional<Formula> sum = regularity_.degree ? std::nullopt : formula_of_sum(members_);
  if (!sum) return;
  const formula::Expressions& written = sum->expressions();
  creased_ = written.graph.uses(written.roots, formula::Op::abs) ||
             written.graph.uses(written.roots, formula::Op::maximum);
  if (size() <= most_integral_dimensions) features_.emplace(std::vector{&*sum}, size());
  if (size() > 2) find_routes(*sum);
  if (size() > most_integral_dimensions && !creased_) forms_ = FormSampling::find(*sum);
}

SubspaceTerms::SubspaceTerms(Matrix basis, Matrix outputs, const Formula& field)
    : basis_(std::move(basis)),
      outputs_(std::move(outputs)),
      regularity_(regularity_of(field, size())),
      drift_(field) {
  if (size() <= most_integral_dimensions) features_.emplace(std::vector{&field}, size());
}

void SubspaceTerms::find_routes(const Formula& sum) {
  const Matrix identity = Matrix::Identity(size(), size());
  if (auto route = find_term_route(sum)) {
    routed_.push_back({identity, std::move(route)});
    return;
  }
  std::vector<PotentialTerm> others;
  for (const PotentialTerm& member : members_) {
    auto route = members_.size() > 1 && member.projection.rows() == size()
                     ? find_term_route(*member.part->formula())
                     : nullptr;
    if (route) {
      routed_.push_back({member.projection, std::move(route)});
    } else {
      others.push_back(member);
    }
  }
  if (!routed_.empty() && !others.empty()) {
    unrouted_ = std::make_unique<SubspaceTerms>(identity, std::move(others));
  }
}

bool SubspaceTerms::is_narrow(const Vector& mean, const Matrix& factor, double time) const {
  return features_ && !features_->under(mean, factor, time).empty();
}

FieldFit SubspaceTerms::fit(const Vector& mean, const Matrix& factor, double time,
                            const FitRequest& request) const {
  if (routed_.empty()) return by_quadrature(mean, factor, time, request);
  if (size() > most_integral_dimensions || is_narrow(mean, factor, time)) {
    return by_routes(mean, factor, request);
  }
  // Quadrature alone gives the residual of several terms together, and its Hermite coefficients.
  const bool shared = request.residual && (members_.size() > 1 || request.hermite_order > 1);
  if (regularity_.kinks && !shared) return by_routes(mean, factor, request);
  FieldFit fit = by_quadrature(mean, factor, time, request);
  if (fit.converged) return fit;
  FieldFit routed = by_routes(mean, factor, request);
  if (!shared) return routed;
  fit.take_affine_part_if_better(routed);
  return fit;
}

FieldFit SubspaceTerms::by_quadrature(const Vector& mean, const Matrix& factor, double time,
                                      const FitRequest& request) const {
  VectorField field{.evaluate = {},
                    .regularity = regularity_,
                    .is_gradient = !drift_,
                    .features = features_ ? &*features_ : nullptr,
                    .time = time};
  if (drift_) {
    field.evaluate = [&](const PointsIn& points, const MatrixOut& values) {
      drift_->evaluate(with_time(points, time), values);
    };
    return fit_field(field, mean, factor, request);
  }
  field.evaluate = [&](const PointsIn& points, const MatrixOut& values) {
    gradient(points, values);
  };
  field.tip = [&] {
    const auto at = [&](const Vector& point) {
      Vector result(1);
      value(point.transpose(), result);
      return result[0];
    };
    return tip_.find(at, size());
  };
  if (creased_) {
    field.potential = [&](const PointsIn& points, const VectorOut& values) {
      value(points, values);
    };
  }
  FieldFit fit = fit_field(field, mean, factor, request);
  if (forms_) forms_->improve(fit, mean, factor, request);
  return fit;
}

FieldFit SubspaceTerms::by_routes(const Vector& mean, const Matrix& factor,
                                  const FitRequest& request) const {
  FitRequest plain = request;
  plain.hermite_order = 1;
  std::vector<FieldFit> fits;
  for (const auto& [projection, route] : routed_) {
    std::optional<FieldFit> fit = route->fit(projection * mean, projection * factor, plain);
    if (!fit) return by_quadrature(mean, factor, 0, request);
    fit->mean = projection.transpose() * fit->mean;
    fit->slope = projection.transpose() * fit->slope;
    if (request.residual) {
      fit->residual = projection.transpose() * fit->residual * projection;
      fit->residual_error =
          projection.cwiseAbs().transpose() * fit->residual_error * projection.cwiseAbs();
    }
    fits.push_back(std::move(*fit));
  }
  if (unrouted_) fits.push_back(unrouted_->fit(mean, factor, 0, plain));
  return sum_of_fits(fits);
}

void SubspaceTerms::value(const PointsIn& points, VectorOut values) const {
  values.setZero();
  Vector own(points.rows());
  for (const auto& [projection, part] : members_) {
    part->value(place_nodes(points, Vector::Zero(projection.rows()), projection), own);
    values += own;
  }
}

void SubspaceTerms::gradient(const PointsIn& points, MatrixOut gradients) const {
  const Matrix& first = members_[0].projection;
  if (members_.size() == 1 && first.rows() == size() && first.isIdentity(0)) {
    members_[0].part->gradient(points, gradients);
    return;
  }
  gradients.setZero();
  for (const PotentialTerm& member : members_) {
    const Index inputs = member.projection.rows();
    Matrix own(points.rows(), inputs);
    member.part->gradient(place_nodes(points, Vector::Zero(inputs), member.projection), own);
    add_placed_nodes(own, Vector::Zero(size()), member.projection.transpose(), 1, gradients);
  }
}

std::vector<SubspaceTerms> groups_of_potential(const std::vector<PotentialTerm>& terms) {
  struct Gathered {
    Matrix basis;
    bool polynomial;
    std::vector<PotentialTerm> members;
  };
  std::vector<Gathered> gathered;
  for (const PotentialTerm& term : terms) {
    const Matrix basis = proof::span_of_rows(term.projection);
    if (basis.rows() == 0) continue;
    // Polynomials stay apart from other terms: they have exact rules and finite expansions.
    const bool polynomial = term.part->regularity().degree.has_value();
    auto group = std::ranges::find_if(gathered, [&](const Gathered& other) {
      return other.basis.rows() == basis.rows() && other.polynomial == polynomial &&
             (basis - basis * other.basis.transpose() * other.basis).norm() < 1e-14;
    });
    if (group == gathered.end()) group = gathered.insert(group, {basis, polynomial, {}});
    group->members.push_back({term.projection * group->basis.transpose(), term.part});
  }
  std::vector<SubspaceTerms> groups;
  groups.reserve(gathered.size());
  for (Gathered& group : gathered) groups.emplace_back(group.basis, std::move(group.members));
  return groups;
}

std::vector<SubspaceTerms> groups_of_drift(const Formula& drift) {
  // The products of their residuals take the square of this.
  constexpr std::size_t most_terms = 1000;
  const Index dimension = drift.outputs();
  formula::Expressions rest = drift.expressions();
  formula::Graph& graph = rest.graph;
  std::map<formula::NodeId, Vector> weights;
  for (Index i = 0; i < dimension; ++i) {
    for (const auto [node, weight] : multiplied_out(graph, opened_terms(graph, rest.roots[i]))) {
      weights.try_emplace(node, Vector::Zero(dimension)).first->second[i] += weight;
    }
  }
  if (weights.size() > most_terms) return {};

  std::vector<SubspaceTerms> groups;
  std::vector<std::vector<formula::Operand>> left(dimension);
  std::vector<std::vector<formula::Operand>> large(dimension);
  for (const auto& [node, weight] : weights) {
    if (weight.isZero(0)) continue;
    PotentialTerm term{Matrix(0, dimension + 1), nullptr};
    if (!graph[node].degree_at_most(1)) term = smallest_term(graph, node, dimension + 1);
    Matrix basis = proof::span_of_rows(term.projection.leftCols(dimension));
    const Index size = basis.rows();
    const bool affine = size == 0;
    if (affine || size > most_integral_dimensions) {
      for (Index i = 0; i < dimension; ++i)
        (affine ? left : large)[i].push_back({node, -weight[i]});
      continue;
    }
    Matrix projection(term.projection.rows(), size + 1);
    projection << term.projection.leftCols(dimension) * basis.transpose(),
        term.projection.rightCols(1);
    formula::Expressions field{{}, {}, static_cast<int>(size + 1)};
    field.roots.assign(size, field.graph.constant(0));
    field.roots[0] = field.graph.scaled(
        -weight.norm(), write_projected(field.graph, *term.part->formula(), projection));
    Matrix outputs = Matrix::Zero(size, dimension);
    outputs.row(0) = weight.normalized();
    groups.emplace_back(std::move(basis), std::move(outputs), Formula(std::move(field)));
  }
  if (groups.empty()) return {};

  const Matrix identity = Matrix::Identity(dimension, dimension);
  for (const auto* terms : {&left, &large}) {
    if (terms->front().empty()) continue;
    for (Index i = 0; i < dimension; ++i) rest.roots[i] = graph.sum((*terms)[i]);
    groups.emplace_back(identity, identity, Formula(rest));
  }
  return groups;
}

}  // namespace gaussgap
