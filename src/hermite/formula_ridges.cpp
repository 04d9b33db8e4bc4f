#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "expectations/estimated/subspace_terms.hpp"
#include "formula/proof/polynomial.hpp"
#include "hermite/ridge_sum.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/special/binomial.hpp"

namespace gaussgap::hermite {
namespace {

/// A polynomial in u . (x - origin), for a unit vector u.
struct PowerRidge {
  Vector direction;
  std::vector<double> slope;  ///< of its derivative, lowest power first
};

/// part(centres + scales y), multiplied out.
proof::Polynomial expanded_about(const Formula& part, const Vector& centres, const Vector& scales) {
  const formula::Graph& source = part.expressions().graph;
  formula::Graph graph;
  const formula::NodeId root =
      graph.import(source, part.expressions().roots[0],
                   [&](formula::NodeId id) -> std::optional<formula::NodeId> {
                     if (source[id].op != formula::Op::variable) return std::nullopt;
                     const auto k = static_cast<int>(source[id].number);
                     return graph.sum({{graph.variable(k), scales[k]}}, centres[k]);
                   });
  std::optional<proof::Polynomial> polynomial = proof::Polynomial::expand(graph, root);
  if (!polynomial) throw InputError("its polynomial has too many terms when multiplied out");
  return std::move(*polynomial);
}

/// E p(centre + spread Z) h_n(Z) for each n, by Horner's rule and the three-term recurrence.
void expand_polynomial(const std::vector<double>& polynomial, double centre, double spread,
                       std::vector<double>& series) {
  series.assign(polynomial.size() + 1, 0);
  for (auto k = polynomial.size(); k-- > 0;) {
    double below = 0;
    for (std::size_t n = 0; n < polynomial.size() - k; ++n) {
      const double above = std::sqrt(n + 1) * series[n + 1];
      const double next = centre * series[n] + spread * (std::sqrt(n) * below + above);
      below = std::exchange(series[n], next);
    }
    series[0] += polynomial[k];
  }
  series.pop_back();
}

class FormulaRidges final : public RidgeSum {
 public:
  FormulaRidges(const Potential& potential, const Gaussian& start)
      : origin_(start.mean()),
        pull_(Vector::Zero(start.dimension())),
        hessian_(Matrix::Zero(start.dimension(), start.dimension())),
        degree_(potential.regularity().degree) {
    std::vector<PotentialTerm> terms = potential.terms();
    if (terms.empty()) {
      const std::shared_ptr<const Potential> borrowed(std::shared_ptr<void>(), &potential);
      terms = {{Matrix::Identity(origin_.size(), origin_.size()), borrowed}};
    }
    std::vector<PotentialTerm> curves;
    for (const PotentialTerm& term : terms) {
      if (term.part->regularity().degree && term.part->formula() != nullptr) {
        add_polynomial(term, start);
      } else if (term.projection.rows() == 1) {
        curves.push_back(term);
      } else {
        throw InputError("a term in {} variables or linear forms is no polynomial",
                         term.projection.rows());
      }
    }
    curves_ = groups_of_potential(curves);
  }

  Index ridges() const override { return std::ssize(powers_) + std::ssize(curves_); }
  std::optional<int> polynomial_degree() const override { return degree_; }
  /// Quadrature reaches 8 deviations, where the polynomial of degree 16 has its last wave.
  int most_degree() const override { return curves_.empty() ? 40 : 16; }

  WhitenedFit quadratic_fit(const FactoredGaussian& law) const override {
    return {cross_product(law.factor, pull_ + matrix_product(hessian_, law.mean - origin_)),
            cross_product(law.factor, matrix_product(hessian_, law.factor))};
  }

  void visit(const FactoredGaussian& law, int order, const Communicator& ranks,
             const std::function<void(const Ridges&)>& visitor) const override {
    if (const Range mine = ranks.share(std::ssize(powers_)); mine.size() > 0) {
      visitor(expand_powers(law, order, mine));
    }
    if (const Range mine = ranks.share(std::ssize(curves_)); mine.size() > 0) {
      visitor(expand_curves(law, order, mine));
    }
  }

  // A force of order n acts for the time in which noise undoes it.
  double unseen_motion(const FactoredGaussian& law, int order, double beta,
                       double time) const override {
    double square = 0;
    for (const SubspaceTerms& curve : curves_) {
      const double spread = matrix_product(curve.basis(), law.factor).norm();
      const FieldFit fit = fit_curve(curve, law.mean, spread, std::max(order, 2));
      const double duration = std::min(time, beta * spread * spread / (order + 2));
      square += duration * duration * std::max(fit.residual(0, 0) - fit.hermite.squaredNorm(), 0.0);
    }
    return std::sqrt(square);
  }

 private:
  static FieldFit fit_curve(const SubspaceTerms& curve, const Vector& mean, double spread,
                            int order) {
    constexpr double tolerance = 1e-8;  // below that of the steps, which would feel its noise
    FieldFit fit =
        curve.fit(matrix_product(curve.basis(), mean), Matrix::Constant(1, 1, spread), 0,
                  {.tolerance = tolerance, .residual = order > 1, .hermite_order = order});
    if (!fit.converged) throw ComputeError("the quadrature of a term does not converge");
    return fit;
  }

  void add_polynomial(const PotentialTerm& term, const Gaussian& start) {
    const Matrix spreads = matrix_product(term.projection, start.factor());
    const Vector scales = spreads.rowwise().norm();
    const Matrix forms = scales.cwiseInverse().asDiagonal() * term.projection;
    const proof::Polynomial polynomial =
        expanded_about(*term.part->formula(), matrix_product(term.projection, origin_), scales);
    Matrix hessian = Matrix::Zero(forms.rows(), forms.rows());
    for (const auto& [monomial, coefficient] : polynomial.terms()) {
      if (monomial.size() == 1) pull_ += coefficient.value * forms.row(monomial[0]).transpose();
      if (monomial.size() == 2) hessian(monomial[0], monomial[1]) = coefficient.value;
      if (monomial.size() <= 2) continue;
      const auto degree = static_cast<int>(monomial.size());
      polarise(forms, monomial, Vector::Zero(forms.cols()), degree,
               coefficient.value / std::tgamma(degree + 1));
    }
    hessian_ += 2 * cross_product(forms, matrix_product(symmetric_part(hessian), forms));
  }

  /// A product of n forms is the central difference of the n-th power along each, over n!. Each
  /// runs from -1 to 1, so that monomials share their directions.
  void polarise(const Matrix& forms, std::span<const int> factors, const Vector& sum, int degree,
                double weight) {
    if (factors.empty()) return add_power(sum, degree, weight);
    const Index power = std::ranges::count(factors, factors[0]);
    weight *= std::pow(static_cast<double>(power) / 2, power);
    for (Index k = 0; k <= power; ++k) {
      const double step = static_cast<double>(power - 2 * k) / static_cast<double>(power);
      polarise(forms, factors.subspan(power), sum + step * forms.row(factors[0]).transpose(),
               degree, (k % 2 == 0 ? weight : -weight) * binomial(power, k));
    }
  }

  void add_power(const Vector& form, int degree, double weight) {
    constexpr std::size_t most_powers = 50'000;
    if (form.isZero(0)) return;
    const double first = *std::ranges::find_if(as_span(form), [](double x) { return x != 0; });
    const double length = std::copysign(form.norm(), first);
    // Directions that agree to a float's digits and differ past rounding stay apart.
    std::vector<std::size_t>& alike = by_direction_[rounded(form / length)];
    auto same = std::ranges::find_if(alike, [&](std::size_t k) {
      return ((powers_[k].direction - form / length).array().abs() <=
              1e-14 * powers_[k].direction.array().abs())
          .all();
    });
    if (same == alike.end()) {
      if (powers_.size() == most_powers) {
        throw InputError("its polynomial needs more than {} linear forms", most_powers);
      }
      same = alike.insert(same, powers_.size());
      powers_.push_back({form / length, {}});
    }
    std::vector<double>& slope = powers_[*same].slope;
    slope.resize(std::max<std::size_t>(slope.size(), degree));
    slope[degree - 1] += degree * weight * std::pow(length, degree);
    longest_ = std::max(longest_, degree);
  }

  static std::vector<float> rounded(const Vector& direction) {
    return {direction.begin(), direction.end()};
  }

  Ridges expand_powers(const FactoredGaussian& law, int order, Range mine) const {
    Matrix directions(mine.size(), origin_.size());
    for (Index k = 0; k < mine.size(); ++k) directions.row(k) = powers_[mine.begin + k].direction;
    const Vector centres = matrix_product(directions, law.mean - origin_);
    Ridges block{matrix_product(directions, law.factor),
                 Matrix::Zero(mine.size(), std::min(order + 1, longest_))};
    std::vector<double> series;
    for (Index k = 0; k < mine.size(); ++k) {
      const double spread = block.directions.row(k).norm();
      block.directions.row(k) /= spread;
      expand_polynomial(powers_[mine.begin + k].slope, centres[k], spread, series);
      for (Index n = 0; n < std::min(block.coefficients.cols(), std::ssize(series)); ++n) {
        block.coefficients(k, n) = spread * series[n];
      }
    }
    return block;
  }

  Ridges expand_curves(const FactoredGaussian& law, int order, Range mine) const {
    Ridges block{Matrix(mine.size(), origin_.size()), Matrix::Zero(mine.size(), order + 1)};
    for (Index k = 0; k < mine.size(); ++k) {
      const SubspaceTerms& curve = curves_[mine.begin + k];
      const Matrix whitened = matrix_product(curve.basis(), law.factor);
      const double spread = whitened.norm();
      const FieldFit fit = fit_curve(curve, law.mean, spread, order);
      block.directions.row(k) = whitened / spread;
      block.coefficients(k, 0) = spread * fit.mean[0];
      block.coefficients(k, 1) = spread * fit.slope(0, 0);
      for (Index n = 0; n < fit.hermite.rows(); ++n) {
        block.coefficients(k, n + 2) = spread * fit.hermite(n, 0);
      }
    }
    return block;
  }

  Vector origin_;
  Vector pull_;  ///< the quadratic's gradient at the origin
  Matrix hessian_;
  std::optional<int> degree_;
  std::vector<PowerRidge> powers_;
  std::map<std::vector<float>, std::vector<std::size_t>> by_direction_;
  int longest_ = 0;  ///< the most coefficients of a slope
  std::vector<SubspaceTerms> curves_;
};

}  // namespace

std::unique_ptr<RidgeSum> formula_ridges(const Potential& potential, const Gaussian& start) {
  return std::make_unique<FormulaRidges>(potential, start);
}

}  // namespace gaussgap::hermite
