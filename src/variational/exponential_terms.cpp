#include "variational/exponential_terms.hpp"

#include "formula/proof/summands.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {

Vector ExponentialTerms::means(const FactoredGaussian& law) const {
  const Vector variances = Matrix(slopes * law.factor).rowwise().squaredNorm();
  return weights.array() * (slopes * law.mean + offsets + variances / 2).array().exp();
}

void ExponentialTerms::add_fit(const FactoredGaussian& law, double beta, WhitenedFit& fit) const {
  const Vector rates = beta * means(law);
  const Matrix directions = Matrix(slopes * law.factor).transpose();
  fit.gradient += directions * rates;
  fit.hessian += Matrix(directions * rates.asDiagonal()) * Matrix(directions.transpose());
}

std::optional<ExponentialTerms> exponential_terms(const Potential& potential) {
  if (potential.formula() == nullptr) return std::nullopt;
  formula::Expressions rest = potential.formula()->expressions();
  formula::Graph& graph = rest.graph;
  std::vector<formula::Operand> others;
  std::vector<formula::NodeId> exponents;
  std::vector<double> weights;
  for (const formula::Operand& summand : graph.summands(rest.roots.front())) {
    const formula::Node& node = graph[summand.node];
    if (node.op == formula::Op::exp && graph[node.first()].degree_at_most(1)) {
      exponents.push_back(node.first());
      weights.push_back(summand.weight);
    } else {
      others.push_back(summand);
    }
  }
  if (exponents.empty()) return std::nullopt;
  const Index size = potential.dimension();
  const Formula forms(formula::Expressions{graph, exponents, rest.variables});
  const Vector origin = Vector::Zero(size);
  rest.roots = {graph.sum(others)};
  return ExponentialTerms{
      Eigen::Map<Vector>(weights.data(), std::ssize(weights)),
      proof::values_at(forms.jacobian(size), origin).reshaped(size, forms.outputs()).transpose(),
      proof::values_at(forms, origin),
      std::make_shared<FormulaPotential>(Formula(std::move(rest)))};
}

}  // namespace gaussgap
