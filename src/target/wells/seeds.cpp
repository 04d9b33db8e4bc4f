#include "target/wells/seeds.hpp"

#include <array>
#include <cmath>
#include <random>
#include <set>

#include "formula/proof/summands.hpp"
#include "formula/proof/suspects.hpp"

namespace gaussgap::well_search {
namespace {

/// The arguments of the functions in a formula that are polynomials of this degree.
std::vector<formula::NodeId> arguments_of_degree(const formula::Expressions& written, int degree) {
  using formula::Op;
  std::set<formula::NodeId> arguments;
  for (const formula::NodeId id : written.graph.reachable(written.roots)) {
    const formula::Node& node = written.graph[id];
    if (node.op <= Op::product) continue;
    for (const formula::Operand& operand : node.operands) {
      if (written.graph[operand.node].degree == degree) arguments.insert(operand.node);
    }
  }
  return {arguments.begin(), arguments.end()};
}

/// Where the affine arguments are least in the sense of squares, so that few functions overflow.
Vector least_affine_arguments(const formula::Expressions& written) {
  constexpr Index most_entries = 100'000;
  const Index size = written.variables;
  const std::vector<formula::NodeId> arguments = arguments_of_degree(written, 1);
  const Vector origin = Vector::Zero(size);
  if (arguments.empty() || std::ssize(arguments) * size > most_entries) return Vector::Zero(size);
  const Formula forms(formula::Expressions{written.graph, arguments, written.variables});
  const Matrix slopes =
      proof::values_at(forms.jacobian(size), origin).reshaped(size, forms.outputs());
  Matrix normal = slopes * slopes.transpose();
  normal.diagonal().array() += 1e-12 * normal.diagonal().array() + 1e-300;
  return -solve(normal, slopes * proof::values_at(forms, origin));
}

}  // namespace

std::vector<Vector> formula_seeds(const Formula& formula, Index dimension) {
  const formula::Expressions& written = formula.expressions();
  std::vector<Vector> seeds{least_affine_arguments(written).head(dimension)};
  double entries_left = 1e5;  // of the quadratics' Hessians, each of which is compiled
  for (const formula::NodeId id : arguments_of_degree(written, 2)) {
    const std::vector<int> support = written.graph.support({id});
    const Index size = std::ssize(support);
    entries_left -= static_cast<double>(size * size + 100);
    if (entries_left < 0) break;
    const Formula gradient = proof::local_jacobian(written.graph, {id}, support);
    const Vector origin = Vector::Zero(size);
    const Matrix hessian = proof::values_at(gradient.jacobian(size), origin).reshaped(size, size);
    const Vector center = -solve(hessian, proof::values_at(gradient, origin));
    if (!center.allFinite()) continue;
    Vector seed = Vector::Zero(formula.variables());
    seed(support) = center;
    seeds.emplace_back(seed.head(dimension));
  }
  for (const proof::Landmark& landmark : proof::landmarks_of(formula)) {
    seeds.emplace_back(landmark.point.head(dimension));
  }
  return seeds;
}

Vector scattered_seed(int index, Index dimension) {
  constexpr std::array distances{1.1, 3.3, 11.0, 33.0, 110.0, 1100.0};
  const int pair = index / 2;
  Vector seed = Vector::Ones(dimension);
  if (pair >= std::ssize(distances)) {
    // The standard fixes this generator's output, but not that of its distributions.
    std::mt19937 generator(pair);
    for (double& entry : as_span(seed)) entry = std::ldexp(generator(), -30) - 2;
  }
  return (index % 2 == 0 ? 1 : -1) * distances[pair % distances.size()] * seed;
}

}  // namespace gaussgap::well_search
