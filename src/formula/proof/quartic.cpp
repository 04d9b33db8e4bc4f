// With T and U the symmetric tensors of the quartic and cubic parts about a point, the points
// m + D / 2 and m - D / 2 have the product
//   D' hessian D + 6 U(m, D, D) + 12 T(m, m, D, D) + T(D, D, D, D).
#include "formula/proof/quartic.hpp"

#include "formula/proof/summands.hpp"

namespace gaussgap::proof {
namespace {

/// The symmetric tensor of one degree, in the variables x_i units_i, with `columns` indices across.
Matrix symmetric_tensor(const Polynomial& polynomial, const std::vector<int>& support,
                        const Vector& units, std::size_t degree, Index columns) {
  const Index size = units.size();
  Matrix tensor = Matrix::Zero(static_cast<Index>(std::pow(size, degree)) / columns, columns);
  for (const auto& [monomial, coefficient] : polynomial.terms()) {
    if (monomial.size() != degree) continue;
    std::vector<Index> indices;
    double value = coefficient.value;
    for (const int variable : monomial) {
      indices.push_back(std::lower_bound(support.begin(), support.end(), variable) -
                        support.begin());
      value /= units(indices.back());
    }
    std::vector<Index> places;
    do {
      places.push_back(0);
      for (const Index index : indices) places.back() = places.back() * size + index;
    } while (std::next_permutation(indices.begin(), indices.end()));
    for (const Index place : places) tensor(place) = value / static_cast<double>(places.size());
  }
  return tensor;
}

/// The best least eigenvalue of gram + t idle, where `idle` vanishes on the vectors that matter.
double best_floor(const Matrix& gram, const Matrix& idle) {
  const auto floor = [&](double t) { return spectrum(gram + t * idle).lo; };
  const double reach = 2 * gram.cwiseAbs().maxCoeff();
  Interval shifts{-reach, reach};
  for (int step = 0; step < 40; ++step) {
    const double left = shifts.lo + 0.45 * shifts.width();
    const double right = shifts.hi - 0.45 * shifts.width();
    shifts = floor(left) < floor(right) ? Interval{left, shifts.hi} : Interval{shifts.lo, right};
  }
  return std::max(floor(0), floor(shifts.middle()));
}

struct QuarticFloors {
  double mixed;  ///< T(m, m, D, D) >= mixed |m|^2 |D|^2
  double pure;   ///< T(D, D, D, D) >= pure |D|^4
};

/// T is a quadratic form in the products m_i D_j. On those, swapping i and j gives (m . D)^2, as
/// the squared trace does; and for m = D so does the identity.
QuarticFloors floors_of(const Matrix& gram, Index size) {
  Matrix swap = Matrix::Zero(gram.rows(), gram.cols());
  Matrix trace = swap;
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) {
      swap(i * size + j, j * size + i) = 1;
      trace(i * size + i, j * size + j) = 1;
    }
  }
  const Matrix identity = Matrix::Identity(gram.rows(), gram.cols());
  return {best_floor(gram, trace - swap),
          best_floor(gram + 4 * gram.norm() * (identity - swap), identity - trace)};
}

}  // namespace

std::optional<Piece> quartic_piece(const Graph& graph, NodeId id, const Polynomial& polynomial) {
  constexpr Index most_variables = 8;
  const std::vector<int> support = graph.support({id});
  const Index size = std::ssize(support);
  if (polynomial.degree() != 4 || size > most_variables) return std::nullopt;
  Vector units(size);
  for (Index i = 0; i < size; ++i) {
    units(i) = std::pow(polynomial[Polynomial::Monomial(4, support[i])].value, 0.25);
    if (!(units(i) > 0)) return std::nullopt;
  }
  const double unit = units.maxCoeff();
  const auto [mixed, pure] =
      floors_of(symmetric_tensor(polynomial, support, units, 4, size * size), size);
  if (!(pure > 1e-9)) return std::nullopt;

  // The origin is where the cubic part is least.
  const Matrix quartic = 4 * symmetric_tensor(polynomial, support, units, 4, size);
  const Matrix cubic = symmetric_tensor(polynomial, support, units, 3, 1);
  const Vector shift = solve(quartic.transpose() * quartic, -quartic.transpose() * cubic);
  double skew = (cubic + quartic * shift).norm();
  if (skew <= 1e-13 * cubic.norm()) skew = 0;
  if (!std::isfinite(skew)) return std::nullopt;

  Piece piece{.support = support,
              .rows = (units / unit).asDiagonal(),
              .origin = shift.cwiseQuotient(units)};
  const Formula gradient = local_jacobian(graph, {id}, support);
  piece.at = [gradient](const Vector& x) { return Ball{values_at(gradient, x)}; };
  piece.floor = values_at(gradient.jacobian(size), *piece.origin);
  piece.floor.resize(size, size);
  // Towards the origin a cubic part costs half the growth, by 3 U r^3 <= 2 p r^4 + 9 U^2 r^2 / 8 p.
  const bool semiconvex = skew == 0 ? mixed > -1e-12 : mixed > 1e-9;
  double loss = 9 * skew * skew / (8 * pure);
  if (semiconvex && skew > 0) loss = std::max(loss, 3 * skew * skew / (4 * mixed));
  piece.levels = {{-loss * unit * unit, semiconvex ? 0 : infinity, 0}};
  piece.powers[2] = (skew == 0 ? pure : pure / 2) * std::pow(unit, 4);
  return piece;
}

}  // namespace gaussgap::proof
