#include "numerics/algebra/lattice_decomposition.hpp"

#include <cmath>
#include <optional>

namespace gaussgap {
namespace {

/// A symmetric matrix's entries in these rows and columns, each once.
Vector packed_entries(const Matrix& matrix, const std::vector<Index>& axes) {
  Vector entries(axes.size() * (axes.size() + 1) / 2);
  Index next = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) entries[next++] = matrix(axes[i], axes[j]);
  }
  return entries;
}

Matrix packed_squares(const std::vector<Vector>& directions, const std::vector<Index>& axes) {
  Matrix columns(axes.size() * (axes.size() + 1) / 2, directions.size());
  for (Index j = 0; j < columns.cols(); ++j) {
    columns.col(j) = packed_entries(directions[j].lazyProduct(directions[j].transpose()), axes);
  }
  return columns;
}

/// The axes and their differences, after turning each axis against the first. By Schur's product
/// theorem, their second differences keep a matrix's sign whatever the weights.
std::vector<Vector> pairwise_directions(const Matrix& matrix, const std::vector<Index>& axes) {
  const auto turned = [&](Index axis) -> Vector {
    const bool along_first = axis != axes[0] && matrix(axes[0], axis) > 0;
    return Vector::Unit(matrix.rows(), axis) * (along_first ? -1 : 1);
  };
  std::vector<Vector> directions;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    directions.emplace_back(Vector::Unit(matrix.rows(), axes[i]));
    for (std::size_t j = 0; j < i; ++j) directions.emplace_back(turned(axes[j]) - turned(axes[i]));
  }
  return directions;
}

/// One of each pair of opposite directions.
std::vector<Vector> directions_within(int reach, Index size, const std::vector<Index>& axes) {
  const int width = 2 * reach + 1;
  const auto count = static_cast<int>(std::lround(std::pow(width, axes.size())));
  std::vector<Vector> directions;
  for (int code = count / 2 + 1; code < count; ++code) {
    Vector& direction = directions.emplace_back(Vector::Zero(size));
    int digits = code;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis, digits /= width) {
      direction[*axis] = digits % width - reach;
    }
  }
  return directions;
}

/// The simplex method, from terms of either sign. It minimises the sum of weight |e|^4, to which
/// the error of second differences is proportional, and a negative weight costs more than any.
std::optional<std::vector<LatticeTerm>> with_positive_weights(std::vector<LatticeTerm> terms,
                                                              const std::vector<Vector>& candidates,
                                                              Matrix tableau, double rounding) {
  constexpr double negative_cost = 1e8;
  constexpr int most_pivots = 1000;
  Vector costs(tableau.cols());
  for (Index j = 0; j < costs.size(); ++j) {
    // The order breaks ties, so that rounding does not.
    costs[j] = std::pow(candidates[j].squaredNorm(), 2) + 1e-2 / static_cast<double>(j + 1);
  }
  Vector basic_costs = Vector::Constant(tableau.rows(), negative_cost);
  Vector weights(tableau.rows());
  for (Index i = 0; i < weights.size(); ++i) {
    weights[i] = std::abs(terms[i].weight);
    if (terms[i].weight < 0) tableau.row(i) *= -1;
  }
  for (int pivots = 0; pivots < most_pivots; ++pivots) {
    Index entering = 0;
    if ((costs - tableau.transpose().lazyProduct(basic_costs)).minCoeff(&entering) > -1e-6) break;
    const Vector column = tableau.col(entering);
    Index leaving = 0;
    (column.array() > 1e-9).select(weights.cwiseQuotient(column), HUGE_VAL).minCoeff(&leaving);
    const Vector row = tableau.row(leaving) / column[leaving];
    const double weight = weights[leaving] / column[leaving];
    tableau -= column.lazyProduct(row.transpose());
    weights = (weights - weight * column).cwiseMax(0);
    tableau.row(leaving) = row;
    weights[leaving] = weight;
    basic_costs[leaving] = costs[entering];
    terms[leaving].direction = candidates[entering];
  }
  for (Index i = 0; i < weights.size(); ++i) {
    if (basic_costs[i] == negative_cost && weights[i] > rounding) return std::nullopt;
    terms[i].weight = weights[i];
  }
  return terms;
}

}  // namespace

std::vector<LatticeTerm> lattice_decomposition(const Matrix& matrix, int reach) {
  std::vector<Index> axes;
  double rounding = HUGE_VAL;
  for (Index k = 0; k < matrix.rows(); ++k) {
    if (!(matrix(k, k) > 0)) continue;
    axes.push_back(k);
    rounding = std::min(rounding, 1e-12 * matrix(k, k));
  }
  if (axes.empty()) return {};
  const std::vector<Vector> pairwise = pairwise_directions(matrix, axes);
  const Matrix basis = packed_squares(pairwise, axes);
  const Vector weights = solve(basis, packed_entries(matrix, axes));
  std::vector<LatticeTerm> terms;
  for (Index i = 0; i < weights.size(); ++i) terms.push_back({pairwise[i], weights[i]});
  const std::vector<Vector> candidates = directions_within(reach, matrix.rows(), axes);
  terms = with_positive_weights(terms, candidates, solve(basis, packed_squares(candidates, axes)),
                                rounding)
              .value_or(terms);
  std::erase_if(terms, [&](const LatticeTerm& term) { return std::abs(term.weight) <= rounding; });
  return terms;
}

}  // namespace gaussgap
