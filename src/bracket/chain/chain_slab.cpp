#include "bracket/chain/chain_slab.hpp"

#include "bracket/map_space.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "numerics/algebra/polynomial.hpp"

namespace gaussgap::bracket {
namespace {

/// Covers the rounding of the sums of positive numbers, and of a correlation's coefficients.
constexpr double chain_rounding = 1e-10;

Entries by_powers(const std::vector<Matrix>& terms) {
  Entries powers(time_terms, Eigen::ArrayXXd::Zero(terms[0].rows(), terms[0].cols()));
  for (int k = 0; k < time_terms; ++k) {
    for (int n = 0; n < time_terms; ++n) powers[n] += time_term(k)[n] * terms[k].array();
  }
  return powers;
}

void add_entries(Entries& sum, double weight, const Entries& term) {
  sum.resize(std::max(sum.size(), term.size()), 0 * term[0]);
  for (std::size_t n = 0; n < term.size(); ++n) sum[n] += weight * term[n];
}

/// At least any entry's coefficients' sizes, summed, from the terms.
double gross_of(const std::vector<Matrix>& terms) {
  double sum = 0;
  for (const Matrix& term : terms) sum += 2 * term.cwiseAbs().maxCoeff();
  return sum;
}

/// At least each entry's size for -1 <= s <= 1, from the power `first` on.
Matrix entry_sizes(const Entries& powers, double rounding, std::size_t first = 0) {
  Eigen::ArrayXXd sizes = Eigen::ArrayXXd::Constant(powers[0].rows(), powers[0].cols(), rounding);
  for (std::size_t n = first; n < powers.size(); ++n) sizes += powers[n].abs();
  return sizes;
}

}  // namespace

ChainMatrices::ChainMatrices(const ChainForm& form, const ChainStep& step)
    : form_(form), correlation_(by_powers(step.correlation)), carry_(by_powers(step.swirl)) {
  const Index sites = form.springs.rows();
  add_entries(carry_, 1 / step.span.length(), derivative_of(correlation_));

  Entries line;
  Entries drag(2 * time_terms - 1, 0 * correlation_[0]);
  for (const Eigen::ArrayXXd& both : by_powers(step.lines)) {
    const Matrix stiffened = form.springs * both.col(1).matrix().asDiagonal();
    drag[line.size()] += stiffened.array();
    for (int n = 0; n < time_terms; ++n) {
      drag[line.size() + n] += matrix_product(stiffened, correlation_[n].matrix()).array();
    }
    line.emplace_back(both.col(1).replicate(1, sites));
  }
  Entries own_drag;
  for (Eigen::ArrayXXd& power : drag) {
    own_drag.emplace_back(power.matrix().diagonal().array().replicate(1, sites));
    power.matrix().diagonal().setZero();
  }
  add_entries(drag, -1, product_of(own_drag, correlation_));
  add_entries(drag, 1, product_of(line, carry_));
  affine_ = product_of(line, drag);
  add_entries(affine_, 1 / form.beta, correlation_);

  const double rounding = rounding_of(sites + 200);
  const double correlation = 1 + gross_of(step.correlation);
  double slope = 0;
  for (const Matrix& term : step.lines) slope += 2 * term.col(1).cwiseAbs().maxCoeff();
  const double carry = gross_of(step.swirl) + 4 * correlation / step.span.length();
  const double springs = form.springs.cwiseAbs().rowwise().sum().maxCoeff();
  carry_rounding_ = rounding * carry;
  affine_rounding_ = rounding * (slope * slope * (carry + 2 * springs * correlation * correlation) +
                                 correlation / form.beta);
}

std::vector<ChainForcing> ChainMatrices::forcings(double from, double to,
                                                  std::span<const SiteNorms> sites) const {
  const auto each = [&](const auto& part) {
    Vector values(sites.size());
    for (Index i = 0; i < values.size(); ++i) values[i] = std::invoke(part, sites[i]);
    return values;
  };
  const Matrix identity = Matrix::Identity(std::ssize(sites), std::ssize(sites));
  const Entries local = restricted(correlation_, from, to);
  const double least = eigenvalue_range(identity + local[0].matrix()).lo -
                       entry_sizes(local, chain_rounding, 1).rowwise().sum().maxCoeff();
  const Vector defects = each(&SiteNorms::defect);
  if (!(least > 0) || !defects.allFinite()) return {};

  // Row r of a matrix gives r inv(C) z a standard deviation of at most |r| / sqrt(least).
  const auto deviations = [&](const Matrix& sizes) -> Vector {
    return sizes.rowwise().norm() / std::sqrt(least);
  };
  const Matrix correlation = entry_sizes(local, chain_rounding);
  const Matrix springs = form_.springs.cwiseAbs();
  const Vector linear = deviations(entry_sizes(restricted(affine_, from, to), affine_rounding_))
                            .cwiseProduct(each(&SiteNorms::inverse_line)) +
                        deviations(entry_sizes(restricted(carry_, from, to), carry_rounding_))
                            .cwiseProduct(each(&SiteNorms::slope_change));
  const Vector neighbours = deviations(correlation);
  const Vector bulges = matrix_product(springs, each(&SiteNorms::bulge));
  const Vector bulges_left = matrix_product(springs, each(&SiteNorms::bulge_left));

  // The norms of the entries of beta tau at theta = 1, from those of a and k.
  const Vector steepest = form_.beta * each(&SiteNorms::steepest);
  const auto of_kernel = [&](double Norms::*norm) -> Matrix {
    const Vector norms = each([&](const SiteNorms& site) { return site.kernel.*norm; });
    return matrix_product(springs, norms.asDiagonal() * (identity + correlation));
  };
  const auto of_mobility = [&](double Norms::*norm) {
    return each([&](const SiteNorms& site) { return site.mobility.*norm; });
  };
  const auto tau = [&](const Vector& mobility, const Matrix& by_kernel) {
    return symmetric_part((mobility.asDiagonal() * correlation + by_kernel) *
                          steepest.asDiagonal());
  };
  const Vector mobility = of_mobility(&Norms::second);
  const double second = tau(mobility, of_kernel(&Norms::second)).norm();
  const Matrix fourths = tau(of_mobility(&Norms::fourth), of_kernel(&Norms::fourth));
  const double cubes = second * matrix_product(fourths, fourths).norm();
  const Matrix greatest_by_kernel = of_kernel(&Norms::greatest);

  std::vector<ChainForcing> choices;
  for (std::size_t level = 0; level < clamp_levels.size(); ++level) {
    const Vector levels = each([&](const SiteNorms& site) { return site.levels[level]; });
    const Vector excess = each([&](const SiteNorms& site) { return site.excess[level]; });
    const double whole_xi = (1 + chain_rounding) *
                            tau(levels.cwiseMin(of_mobility(&Norms::greatest)), greatest_by_kernel)
                                .rowwise()
                                .sum()
                                .maxCoeff();
    for (const double share : {0.0, 0.25, 0.5, 0.75, 0.9, 1.0}) {
      const double theta = share * std::min(1.0, 1 / whole_xi);
      const double xi = std::min(theta * whole_xi, 1.0);
      const Vector across =
          linear + neighbours.cwiseProduct((1 - theta) * mobility + theta * excess);
      // f is uncorrelated with the part across, which is independent of its own site.
      const Vector drift = (defects.cwiseAbs2() + across.cwiseAbs2()).cwiseSqrt() +
                           (1 - theta) * bulges + theta * bulges_left;
      const double root = std::sqrt(1 - xi);
      const double chord = (3 + root) / (4 * std::pow(1 + root, 3));
      const double squares = std::pow(theta * second, 2);
      const double noise = std::min(squares / std::pow(1 + root, 2),
                                    squares / 4 + chord * std::pow(theta, 3) * cubes);
      choices.push_back(
          {(1 + chain_rounding) * drift.norm(), (1 + chain_rounding) * noise / form_.beta});
    }
  }
  return choices;
}

}  // namespace gaussgap::bracket
