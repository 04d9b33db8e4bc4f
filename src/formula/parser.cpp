#include "formula/parser.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numbers>

#include "formula/functions.hpp"
#include "formula/stable.hpp"
#include "formula/syntax.hpp"

namespace gaussgap::formula {
namespace {

/// Keeps the rules that recurse over a formula well within the stack.
constexpr int deepest_graph = 2000;

/// The letters of a name and its pairs of neighbours, ends included, in lower case and sorted.
std::vector<int> fragments(const std::string& name) {
  std::vector<int> found;
  int previous = 256;
  for (const unsigned char letter : name + ' ') {
    found.push_back(std::tolower(letter));
    found.push_back(256 * previous + std::tolower(letter));
    previous = std::tolower(letter);
  }
  std::sort(found.begin(), found.end());
  return found;
}

/// The known name that shares the largest part of its fragments with `name`.
std::string most_alike(const std::string& name, const std::vector<std::string>& known) {
  const std::vector<int> wanted = fragments(name.substr(0, 60));
  return std::ranges::max(known, {}, [&](const std::string& candidate) {
    const std::vector<int> offered = fragments(candidate);
    std::vector<int> shared;
    std::ranges::set_intersection(wanted, offered, std::back_inserter(shared));
    return static_cast<double>(shared.size()) / static_cast<double>(wanted.size() + offered.size());
  });
}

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
  }

  NodeId build(std::string_view text) {
    for (const Token& token : tokenise(text)) {
      if (token.kind == Token::Kind::begin) {
        starts_.push_back(stack_.size());
        continue;
      }
      try {
        stack_.push_back(node_of(token));
        if (graph_[stack_.back()].depth > deepest_graph) {
          throw InputError("the formula is nested past the depth limit of {} operations",
                           deepest_graph);
        }
      } catch (const InputError& error) {
        throw fault_at(text, token.text.data(), error.what());
      }
    }
    return pop();
  }

 private:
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

  NodeId named(const std::string& name) const {
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    if (is_function(name)) throw InputError("the function '{}' needs '(' after it", name);
    std::vector<std::string> known;
    for (const auto& entry : names_) known.push_back(entry.first);
    throw InputError("unknown name '{:.60}' (the nearest is '{}')", name, most_alike(name, known));
  }

  NodeId call(const std::string& name) {
    if (is_function(name)) return call_function(graph_, name, pop_operands());
    if (names_.contains(name)) throw InputError("'{}' is not a function (a product needs *)", name);
    throw InputError("unknown function '{:.60}' (the nearest is '{}')", name,
                     name == "ln" ? "log" : most_alike(name, functions_));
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
