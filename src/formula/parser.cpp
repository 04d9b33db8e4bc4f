#include "formula/parser.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

#include "base/spelling.hpp"
#include "formula/functions.hpp"
#include "formula/stable.hpp"
#include "formula/syntax.hpp"

namespace gaussgap::formula {
namespace {

/// Keeps the rules that recurse over a formula well within the stack.
constexpr int deepest_graph = 2000;
/// Of all the formulas' tokens, with their sums written out: about a million terms.
constexpr double most_tokens = 2e7;

/// Builds the nodes of postfix tokens.
class Builder {
 public:
  Builder(Graph& graph, const Symbols& symbols) : graph_(graph), functions_(function_names()) {
    for (std::size_t i = 0; i < symbols.variables.size(); ++i) {
      names_.emplace(symbols.variables[i], graph.variable(static_cast<int>(i)));
    }
    for (const auto& [name, value] : symbols.parameters) {
      if (!std::isfinite(value)) throw InputError("the parameter '{}' is not finite", name);
      if (!names_.emplace(name, graph.constant(value)).second) {
        throw InputError("the parameter '{}' has the name of a variable", name);
      }
    }
    names_.emplace("pi", graph.constant(std::numbers::pi));
    int dimension = 0;
    while (dimension < std::ssize(symbols.variables) &&
           symbols.variables[dimension] == fmt::format("x{}", dimension))
      ++dimension;
    if (dimension > 0) dimension_ = dimension;
  }

  NodeId build(std::string_view text) {
    tokens_ = tokenise(text);
    for (next_ = 0; next_ < tokens_.size();) {
      const Token& token = tokens_[next_++];
      try {
        follow(token);
      } catch (const InputError& error) {
        throw fault_at(text, token.text.data(), error.what());
      }
    }
    return pop();
  }

 private:
  struct Series {
    std::string index;
    double value;
    double last;
    std::size_t first_token;
  };

  void follow(const Token& token) {
    if (token.kind == Token::Kind::begin) return starts_.push_back(stack_.size());
    if (token.kind == Token::Kind::series) return begin_series(std::string(token.text));
    if (token.kind == Token::Kind::series_end) {
      if (Series& series = series_.back(); ++series.value <= series.last) {
        next_ = series.first_token;
        return;
      }
      series_.pop_back();
    }
    stack_.push_back(node_of(token));
    if (graph_[stack_.back()].depth > deepest_graph) {
      throw InputError("the formula is nested past the depth limit of {} operations",
                       deepest_graph);
    }
  }

  void begin_series(const std::string& index) {
    if (names_.contains(index) || find_series(index) != nullptr)
      throw InputError("the index '{:.60}' of the sum already has a meaning", index);
    const double last = pop_whole("the ends of a sum");
    const double first = pop_whole("the ends of a sum");
    std::size_t end = next_;
    for (int open = 1; open > 0; ++end) {
      open += int(tokens_[end].kind == Token::Kind::series) -
              int(tokens_[end].kind == Token::Kind::series_end);
    }
    double expected = std::max(last - first + 1, 1.0) * static_cast<double>(end - next_);
    written_out_ += expected;
    for (const Series& outer : series_) expected *= outer.last - outer.value + 1;
    if (std::max(written_out_, expected) > most_tokens)
      throw InputError("the sums, written out, are past the limit of about a million terms");
    if (last < first) {
      stack_.push_back(graph_.constant(0));
      next_ = end;
      return;
    }
    series_.push_back({index, first, last, next_});
    starts_.push_back(stack_.size());
  }

  const Series* find_series(const std::string& index) const {
    const auto found = std::ranges::find(series_, index, &Series::index);
    return found == series_.end() ? nullptr : &*found;
  }

  double pop_whole(std::string_view what) {
    constexpr double largest = 1e15;  // so that counting on from it is exact
    const Node& node = graph_[pop()];
    // Division is by a rounded reciprocal, so 49/49 falls short of 1.
    const double whole = std::round(node.number);
    if (node.op != Op::constant) throw InputError("{} must not depend on a variable", what);
    if (std::abs(node.number - whole) > 1e-15 * std::abs(whole) || std::abs(whole) > largest)
      throw InputError("{} must be whole numbers, not {}", what, node.number);
    return whole + 0.0;  // never -0
  }

  /// It has the divisor's sign, so that (i - 1) % d wraps round.
  NodeId remainder() {
    const double divisor = pop_whole("the operands of %");
    const NodeId product = stable_product(graph_, pop_operands());
    starts_.push_back(stack_.size());
    stack_.push_back(product);
    const double dividend = pop_whole("the operands of %");
    if (divisor == 0) throw InputError("the divisor of % is 0");
    return graph_.constant(dividend - divisor * std::floor(dividend / divisor));
  }

  NodeId element(std::string_view name) {
    const double index = pop_whole("indices");
    const auto found = names_.find(fmt::format("{}{:.0f}", name, index));
    if (found != names_.end()) return found->second;
    if (name == "x" && dimension_)
      throw InputError("x[{}] does not exist: the indices run from 0 to {}", index,
                       *dimension_ - 1);
    throw InputError("{0:.60}[{1}] needs a variable or a parameter called {0:.60}{1}", name, index);
  }

  NodeId node_of(const Token& token) {
    switch (token.kind) {
      case Token::Kind::number:
        return number(token.text);
      case Token::Kind::name:
        return named(std::string(token.text));
      case Token::Kind::negate:
        return graph_.scaled(-1, pop());
      case Token::Kind::invert:
        return stable_power(graph_, pop(), -1);
      case Token::Kind::power: {
        const NodeId exponent = pop();
        return general_power(graph_, pop(), exponent);
      }
      case Token::Kind::remainder:
        return remainder();
      case Token::Kind::element:
        return element(token.text);
      case Token::Kind::series_end:
      case Token::Kind::sum: {
        std::vector<Operand> terms;
        for (const NodeId term : pop_operands()) terms.push_back({term});
        return graph_.sum(terms);
      }
      case Token::Kind::product:
        return stable_product(graph_, pop_operands());
      default:
        return call(std::string(token.text));
    }
  }

  NodeId number(std::string_view digits) {
    double value = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) {
      throw InputError("the number is out of range");
    }
    return graph_.constant(value);
  }

  NodeId named(const std::string& name) {
    if (const Series* series = find_series(name)) return graph_.constant(series->value);
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    if (name == "d" && dimension_) return graph_.constant(*dimension_);
    if (is_function(name)) throw InputError("the function '{}' needs '(' after it", name);
    std::vector<std::string> known;
    for (const auto& entry : names_) known.push_back(entry.first);
    throw InputError("unknown name '{:.60}' (the nearest is '{}')", name,
                     nearest_name(name, known));
  }

  NodeId call(const std::string& name) {
    if (is_function(name)) return call_function(graph_, name, pop_operands());
    if (names_.contains(name)) throw InputError("'{}' is not a function (a product needs *)", name);
    throw InputError("unknown function '{:.60}' (the nearest is '{}')", name,
                     name == "ln" ? "log" : nearest_name(name, functions_));
  }

  bool is_function(const std::string& name) const {
    return std::find(functions_.begin(), functions_.end(), name) != functions_.end();
  }

  NodeId pop() {
    const NodeId top = stack_.back();
    stack_.pop_back();
    return top;
  }

  std::vector<NodeId> pop_operands() {
    std::vector<NodeId> operands(stack_.begin() + starts_.back(), stack_.end());
    stack_.resize(starts_.back());
    starts_.pop_back();
    return operands;
  }

  Graph& graph_;
  std::vector<std::string> functions_;
  std::map<std::string, NodeId> names_;
  std::optional<int> dimension_;  ///< if the variables are coordinates
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::vector<Series> series_;  ///< those begun and not ended
  double written_out_ = 0;
  std::vector<NodeId> stack_;
  std::vector<std::size_t> starts_;
};

}  // namespace

Expressions parse(const std::vector<std::string>& texts, const Symbols& symbols) {
  Expressions expressions;
  expressions.variables = static_cast<int>(symbols.variables.size());
  Builder builder(expressions.graph, symbols);
  for (const std::string& text : texts) {
    try {
      expressions.roots.push_back(builder.build(text));
    } catch (const InputError& error) {
      if (texts.size() == 1) throw;
      throw InputError("entry {}: {}", expressions.roots.size() + 1, error.what());
    }
  }
  return expressions;
}

}  // namespace gaussgap::formula
