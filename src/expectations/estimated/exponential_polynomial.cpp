#include "expectations/estimated/exponential_polynomial.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "base/errors.hpp"
#include "formula/proof/shape.hpp"
#include "numerics/algebra/blas.hpp"

namespace gaussgap {
namespace {

constexpr std::size_t most_factors = 6;

/// Expectations of products of jointly normal variables.
class NormalProducts {
 public:
  explicit NormalProducts(const Matrix& covariance) : covariance_(covariance) {}

  /// Adds these variables to the product, with the means that `mean_of` gives them.
  template <class MeanOf>
  void multiply(const std::vector<int>& variables, const MeanOf& mean_of) {
    for (const int variable : variables) factors_[size_++] = {variable, mean_of(variable)};
  }

  /// The coefficient of s^power, if the means move by s times `direction`.
  double mean(const double* direction = nullptr, int power = 0) const {
    return mean_of_set((1U << size_) - 1, direction, power);
  }

 private:
  double mean_of_set(unsigned set, const double* direction, int power) const {
    if (set == 0) return power == 0 ? 1 : 0;
    const auto [variable, own] = factors_[std::countr_zero(set)];
    set &= set - 1;
    double sum = own * mean_of_set(set, direction, power);
    if (power > 0) sum += direction[variable] * mean_of_set(set, direction, power - 1);
    for (unsigned left = set; left != 0; left &= left - 1) {
      const int partner = std::countr_zero(left);
      sum += covariance_(factors_[partner].variable, variable) *
             mean_of_set(set & ~(1U << partner), direction, power);
    }
    return sum;
  }

  struct Factor {
    int variable;
    double mean;
  };

  const Matrix& covariance_;
  std::array<Factor, 2 * most_factors> factors_;
  std::size_t size_ = 0;
};

/// The term as a polynomial whose variable 2k is form k, and 2k + 1 its exponential.
std::optional<proof::Polynomial> in_forms(formula::Graph& graph, formula::NodeId term,
                                          std::map<formula::NodeId, int>& forms) {
  formula::Graph plain;
  const formula::NodeId root =
      proof::with_leaves_replaced(graph, term, 1, plain, [&](formula::NodeId leaf) {
        return plain.variable(2 * forms.emplace(leaf, forms.size()).first->second);
      });
  formula::Graph lifted;
  const formula::NodeId top =
      lifted.import(plain, root, [&](formula::NodeId id) -> std::optional<formula::NodeId> {
        const formula::Node& node = plain[id];
        if (node.op != formula::Op::exp || plain[node.first()].op != formula::Op::variable) {
          return std::nullopt;
        }
        return lifted.variable(static_cast<int>(plain[node.first()].number) + 1);
      });
  return proof::Polynomial::expand(lifted, top);
}

}  // namespace

std::optional<ExponentialPolynomial> ExponentialPolynomial::take_from(Formula& potential) {
  formula::Expressions rest = potential.expressions();
  formula::Graph& graph = rest.graph;
  if (!graph.uses(rest.roots, formula::Op::exp)) return std::nullopt;
  std::map<formula::NodeId, int> forms;
  std::vector<formula::Operand> others;
  proof::Polynomial sum;
  for (const formula::Operand& summand : graph.summands(rest.roots.front())) {
    const std::optional<proof::Polynomial> part =
        graph[summand.node].degree_at_most(2) ? std::nullopt : in_forms(graph, summand.node, forms);
    if (part) sum.add(summand.weight, *part);
    if (!part) others.push_back(summand);
  }

  std::vector<formula::NodeId> leaves(forms.size());
  for (const auto& [leaf, number] : forms) leaves[number] = leaf;
  std::vector<formula::NodeId> used;
  std::map<int, int> numbers;
  std::map<std::vector<int>, Index> exponentials;
  std::vector<Term> terms;
  bool mixed = false;
  for (const auto& [monomial, coefficient] : sum.terms()) {
    std::vector<int> factors;
    std::vector<int> exponent;
    for (const int variable : monomial) {
      const auto [number, is_new] = numbers.emplace(variable / 2, used.size());
      if (is_new) used.push_back(leaves[variable / 2]);
      (variable % 2 == 0 ? factors : exponent).push_back(number->second);
    }
    if (factors.size() > most_factors) return std::nullopt;
    mixed = mixed || (!exponent.empty() && monomial.front() / 2 != monomial.back() / 2);
    const Index number = exponentials.emplace(exponent, exponentials.size()).first->second;
    terms.push_back({coefficient.value, number, std::move(factors)});
  }
  constexpr std::size_t most_forms = 3000;
  if (!mixed || used.size() > most_forms) return std::nullopt;

  ExponentialPolynomial result;
  result.exponents_.setZero(std::ssize(used), std::ssize(exponentials));
  for (const auto& [exponent, column] : exponentials) {
    for (const int form : exponent) ++result.exponents_(form, column);
  }
  result.gradient_ = result.derivatives_of(terms);
  // The residual takes all pairs of terms, and each factor triples the ways to pair them off.
  constexpr double most_pairings = 5e7;
  double root_of_work = 0;
  for (const Term& term : result.gradient_) root_of_work += std::pow(3, term.factors.size());
  if (root_of_work * root_of_work > most_pairings) return std::nullopt;
  result.hessian_ = result.derivatives_of(result.gradient_);

  result.slopes_.setZero(std::ssize(used), rest.variables);
  result.offsets_.setZero(std::ssize(used));
  for (Index k = 0; k < std::ssize(used); ++k) {
    const std::optional<proof::Polynomial> form = proof::Polynomial::expand(graph, used[k]);
    if (!form) return std::nullopt;
    for (const auto& [monomial, coefficient] : form->terms()) {
      (monomial.empty() ? result.offsets_[k] : result.slopes_(k, monomial[0])) = coefficient.value;
    }
  }
  rest.roots = {graph.sum(others)};
  potential = Formula(std::move(rest));
  return result;
}

std::vector<ExponentialPolynomial::Term> ExponentialPolynomial::derivatives_of(
    const std::vector<Term>& terms) const {
  std::vector<Term> derived;
  const auto add = [&](const Term& term, int form, double factor) -> Term& {
    Term& added = derived.emplace_back(term);
    added.coefficient *= factor;
    added.derivatives.push_back(form);
    return added;
  };
  for (const Term& term : terms) {
    for (int form = 0; form < exponents_.rows(); ++form) {
      if (const double rate = exponents_(form, term.exponential); rate != 0) add(term, form, rate);
    }
    for (Index k = 0; k < std::ssize(term.factors); ++k) {
      const int form = term.factors[k];
      if (k > 0 && term.factors[k - 1] == form) continue;
      std::vector<int>& left =
          add(term, form, static_cast<double>(std::ranges::count(term.factors, form))).factors;
      left.erase(left.begin() + k);
    }
  }
  return derived;
}

ExponentialPolynomial::Fit::Fit(const ExponentialPolynomial& polynomial, const Gaussian& law)
    : polynomial_(polynomial), law_(law) {
  const Matrix& slopes = polynomial.slopes_;
  const Matrix& exponents = polynomial.exponents_;
  means_ = polynomial.offsets_ + matrix_product(slopes, law.mean());
  covariance_ = matrix_product(matrix_product(slopes, law.covariance()), slopes.transpose());
  shifts_ = matrix_product(covariance_, exponents);
  heights_.resize(exponents.cols());
  for (Index e = 0; e < heights_.size(); ++e) {
    heights_[e] = std::exp(exponents.col(e).dot(means_ + shifts_.col(e) / 2));
  }
  const auto mean_of = [&](const Term& term) {
    NormalProducts product(covariance_);
    product.multiply(term.factors, [&](int k) { return means_[k] + shifts_(k, term.exponential); });
    return term.coefficient * heights_[term.exponential] * product.mean();
  };
  Vector gradient = Vector::Zero(slopes.rows());
  Matrix hessian = Matrix::Zero(slopes.rows(), slopes.rows());
  for (const Term& term : polynomial.gradient_) gradient[term.derivatives[0]] += mean_of(term);
  for (const Term& term : polynomial.hessian_) {
    hessian(term.derivatives[0], term.derivatives[1]) += mean_of(term);
  }
  mean = cross_product(slopes, gradient);
  slope = cross_product(slopes, matrix_product(hessian, slopes));
  if (!std::isfinite(mean.sum() + slope.sum())) {
    throw ComputeError("the expected gradient of the potential overflows");
  }
}

std::pair<Vector, Vector> ExponentialPolynomial::Fit::residual_squares() const {
  const std::vector<Term>& terms = polynomial_.gradient_;
  const Matrix overlaps = cross_product(polynomial_.exponents_, shifts_).array().exp();
  Matrix products = Matrix::Zero(means_.size(), means_.size());
  Vector sizes = Vector::Zero(means_.size());
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Term& first = terms[i];
    for (std::size_t j = 0; j <= i; ++j) {
      const Term& second = terms[j];
      const auto tilted_mean = [&](int k) {
        return means_[k] + shifts_(k, first.exponential) + shifts_(k, second.exponential);
      };
      NormalProducts product(covariance_);
      product.multiply(first.factors, tilted_mean);
      product.multiply(second.factors, tilted_mean);
      const double both = first.coefficient * heights_[first.exponential] * second.coefficient *
                          heights_[second.exponential] *
                          overlaps(first.exponential, second.exponential) * product.mean();
      products(second.derivatives[0], first.derivatives[0]) += i == j ? both : 2 * both;
      if (i == j) sizes[first.derivatives[0]] += std::sqrt(std::abs(both));
    }
  }
  const Matrix& axes = law_.principal().vectors;
  const Matrix outputs = matrix_product(polynomial_.slopes_, axes);
  const Vector whole = matrix_product(products, outputs).cwiseProduct(outputs).colwise().sum();
  if (!whole.allFinite()) throw ComputeError("the variance of the potential's gradient overflows");
  const Matrix linear = cross_product(axes, matrix_product(slope, law_.factor()));
  constexpr double rounding = 1e-14;
  return {whole - cross_product(axes, mean).cwiseAbs2() - linear.rowwise().squaredNorm(),
          rounding * cross_product(outputs.cwiseAbs(), sizes).cwiseAbs2()};
}

// E g He_n is the n-th derivative in s of E g(x + s covariances).
Matrix ExponentialPolynomial::Fit::hermite_coefficients(const Vector& covariances,
                                                        int order) const {
  const Vector direction = matrix_product(polynomial_.slopes_, covariances);
  const Vector rates = cross_product(polynomial_.exponents_, direction);
  Matrix series = Matrix::Zero(order + 1, means_.size());
  for (const Term& term : polynomial_.gradient_) {
    NormalProducts product(covariance_);
    product.multiply(term.factors, [&](int k) { return means_[k] + shifts_(k, term.exponential); });
    for (int power = 0; power <= std::ssize(term.factors); ++power) {
      double part =
          term.coefficient * heights_[term.exponential] * product.mean(direction.data(), power);
      for (int n = power; n <= order; ++n) {
        series(n, term.derivatives[0]) += part;
        part *= rates[term.exponential] / (n + 1 - power);
      }
    }
  }
  double root_of_factorial = 1;
  for (int n = 1; n <= order; ++n) series.row(n) *= root_of_factorial *= std::sqrt(n);
  return matrix_product(series, polynomial_.slopes_).transpose();
}

}  // namespace gaussgap
