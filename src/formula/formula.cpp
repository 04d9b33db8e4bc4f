#include "formula/formula.hpp"

#include <algorithm>
#include <set>

#include "formula/derivative.hpp"
#include "formula/parser.hpp"
#include "formula/program.hpp"
#include "formula/syntax.hpp"

namespace gaussgap {

std::vector<std::string> coordinate_symbols(Index dimension) {
  std::vector<std::string> names;
  for (Index axis = 0; axis < dimension; ++axis) names.push_back(fmt::format("x{}", axis));
  return names;
}

std::vector<std::string> names_in_formula(const std::string& text) {
  std::vector<std::string> names;
  std::set<std::string_view> seen{"pi"};
  std::vector<std::string_view> indices;
  for (const formula::Token& token : formula::tokenise(text)) {
    using Kind = formula::Token::Kind;
    if (token.kind == Kind::series) indices.push_back(token.text);
    if (token.kind == Kind::series_end) indices.pop_back();
    if (token.kind == Kind::name && std::ranges::count(indices, token.text) == 0 &&
        seen.insert(token.text).second) {
      names.emplace_back(token.text);
    }
  }
  return names;
}

Formula::Formula(const std::string& text, const Symbols& symbols)
    : Formula(formula::parse({text}, symbols)) {}

Formula::Formula(const std::vector<std::string>& texts, const Symbols& symbols)
    : Formula(formula::parse(texts, symbols)) {}

Formula::Formula(formula::Expressions expressions)
    : expressions_(std::make_shared<const formula::Expressions>(std::move(expressions))),
      program_(std::make_shared<const formula::Program>(expressions_->graph, expressions_->roots,
                                                        expressions_->variables)) {}

Index Formula::variables() const { return expressions_->variables; }

Index Formula::outputs() const { return static_cast<Index>(expressions_->roots.size()); }

bool Formula::depends_on(Index variable) const {
  const std::vector<int> support = expressions_->graph.support(expressions_->roots);
  return std::binary_search(support.begin(), support.end(), variable);
}

void Formula::evaluate(const PointsIn& points, MatrixOut values) const {
  program_->run(points, values);
}

Vector Formula::operator()(const PointsIn& points) const {
  Matrix values(points.rows(), outputs());
  program_->run(points, values);
  return values.col(0);
}

double Formula::operator()(double point) const {
  return (*this)(Eigen::Map<const Matrix>(&point, 1, 1))(0);
}

Formula Formula::jacobian(Index count) const {
  formula::Expressions derived{expressions_->graph, {}, expressions_->variables};
  for (const formula::NodeId root : expressions_->roots) {
    const auto row = formula::gradient(derived.graph, root, static_cast<int>(count));
    derived.roots.insert(derived.roots.end(), row.begin(), row.end());
  }
  return Formula(std::move(derived));
}

}  // namespace gaussgap
