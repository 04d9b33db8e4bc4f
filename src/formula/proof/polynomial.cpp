#include "formula/proof/polynomial.hpp"

#include <iterator>
#include <unordered_map>

namespace gaussgap::proof {
namespace {

constexpr double most_products = 3e6;

/// Multiplies polynomials until a limit on the work is spent.
class Multiplier {
 public:
  bool multiply(Polynomial& product, const Polynomial& factor) {
    spent_ += static_cast<double>(product.terms().size() * factor.terms().size());
    if (spent_ > most_products) return false;
    product = product * factor;
    return true;
  }

 private:
  double spent_ = 0;
};

/// The q without a constant for which the two highest degrees of the polynomial could be those of
/// +-q^half.
Polynomial leading_root(const Polynomial& polynomial, int half) {
  Polynomial root;
  for (const auto& [monomial, lead] : polynomial.terms()) {
    if (std::ssize(monomial) != 2 * half || monomial.front() != monomial.back()) continue;
    const int i = monomial.front();
    const double square = std::pow(std::abs(lead.value), 1.0 / half);
    const double scale = square / (half * lead.value);
    const Polynomial::Monomial odd_power(2 * half - 1, i);
    root.add(square, {{i, i}, 1});
    root.add(scale * polynomial[odd_power].value, {{i}, 1});
    for (auto next = polynomial.terms().upper_bound(monomial); next != polynomial.terms().end();
         ++next) {
      const Polynomial::Monomial& other = next->first;
      if (std::ssize(other) != 2 * half || other[2 * half - 2] != i) break;
      root.add(scale * next->second.value, {{i, other.back()}, 1});
    }
  }
  return root;
}

}  // namespace

std::optional<Polynomial> Polynomial::expand(const Graph& graph, NodeId root) {
  if (!graph[root].degree) return std::nullopt;
  std::unordered_map<NodeId, Polynomial> expanded;
  Multiplier multiplier;
  for (const NodeId id : graph.reachable({root})) {
    const Node& node = graph[id];
    Polynomial result;
    if (node.op == Op::variable) {
      result = {{static_cast<int>(node.number)}, 1};
    } else if (node.op == Op::constant || node.op == Op::sum) {
      result = {{}, node.number};
      for (const Operand& term : node.operands) result.add(term.weight, expanded[term.node]);
    } else {
      result = expanded[node.first()];
      const int factors = node.op == Op::power ? static_cast<int>(node.number) : 2;
      for (int k = 1; k < factors; ++k) {
        if (!multiplier.multiply(result, expanded[node.second()])) return std::nullopt;
      }
    }
    expanded[id] = std::move(result);
  }
  for (const auto& term : expanded[root].terms_) {
    if (!std::isfinite(term.second.gross)) return std::nullopt;
  }
  return std::move(expanded[root]);
}

void Polynomial::add(const Monomial& monomial, Coefficient coefficient) {
  const auto place = terms_.try_emplace(monomial).first;
  Coefficient& total = place->second;
  total.value += coefficient.value;
  total.gross += coefficient.gross;
  if (std::abs(total.value) <= total.rounding() && total.gross < infinity) terms_.erase(place);
}

void Polynomial::add(double weight, const Polynomial& other) {
  for (const auto& [monomial, coefficient] : other.terms_) {
    add(monomial, {weight * coefficient.value, std::abs(weight) * coefficient.gross});
  }
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial product;
  Monomial merged;
  for (const auto& [left, first] : terms_) {
    for (const auto& [right, second] : other.terms_) {
      merged.clear();
      std::merge(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(merged));
      product.add(merged, {first.value * second.value, first.gross * second.gross});
    }
  }
  return product;
}

Polynomial::Coefficient Polynomial::operator[](const Monomial& monomial) const {
  const auto found = terms_.find(monomial);
  return found == terms_.end() ? Coefficient{} : found->second;
}

int Polynomial::degree() const {
  std::size_t degree = 0;
  for (const auto& term : terms_) degree = std::max(degree, term.first.size());
  return static_cast<int>(degree);
}

NodeId Polynomial::node(Graph& graph) const {
  std::vector<Operand> summands;
  for (const auto& [monomial, coefficient] : terms_) {
    NodeId product = graph.constant(1);
    for (auto run = monomial.begin(); run != monomial.end();) {
      const auto end = std::upper_bound(run, monomial.end(), *run);
      product =
          graph.product(product, graph.power(graph.variable(*run), static_cast<double>(end - run)));
      run = end;
    }
    summands.push_back({product, coefficient.value});
  }
  return graph.sum(summands);
}

Quadratic::Quadratic(const Polynomial& polynomial, const std::vector<int>& support)
    : hessian(Matrix::Zero(std::ssize(support), std::ssize(support))),
      linear(Vector::Zero(std::ssize(support))) {
  const auto place = [&](int variable) {
    return std::lower_bound(support.begin(), support.end(), variable) - support.begin();
  };
  for (const auto& [monomial, coefficient] : polynomial.terms()) {
    if (monomial.empty()) {
      constant = coefficient.value;
    } else if (monomial.size() == 1) {
      linear(place(monomial[0])) = coefficient.value;
    } else {
      hessian(place(monomial[0]), place(monomial[1])) += coefficient.value;
      hessian(place(monomial[1]), place(monomial[0])) += coefficient.value;
    }
  }
}

std::optional<NodeId> as_powers_of_quadratic(Graph& graph, Polynomial polynomial) {
  if (polynomial.degree() <= 2) return polynomial.node(graph);
  const int half = polynomial.degree() / 2;
  const Polynomial root = leading_root(polynomial, half);
  if (polynomial.degree() % 2 != 0 || root.degree() != 2) return std::nullopt;

  std::vector<Polynomial> powers{{{}, 1}};
  Multiplier multiplier;
  for (int k = 1; k <= half; ++k) {
    powers.push_back(powers.back());
    if (!multiplier.multiply(powers.back(), root)) return std::nullopt;
  }
  const int pivot = root.terms().begin()->first.front();
  const NodeId base = root.node(graph);
  std::vector<Operand> summands;
  for (int k = half; k >= 2; --k) {
    const Polynomial::Monomial lead(2 * static_cast<std::size_t>(k), pivot);
    const double weight = polynomial[lead].value / powers[k][lead].value;
    polynomial.add(-weight, powers[k]);
    if (polynomial.degree() > 2 * k - 2) return std::nullopt;
    summands.push_back({graph.power(base, k), weight});
  }
  summands.push_back({polynomial.node(graph)});
  return graph.sum(summands);
}

}  // namespace gaussgap::proof
