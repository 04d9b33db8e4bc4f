#pragma once

#include <vector>

#include "formula/proof/pieces.hpp"

namespace gaussgap::proof {

/// Splits the gradient of a potential into pieces.
class PotentialRules {
 public:
  PotentialRules(Graph& graph, Lines& lines)
      : graph_(graph), lines_(lines), calculus_(graph, &lines) {}

  /// Adds the gradient of `root` to `field` in one or two ways: with each term on its own, which
  /// keeps what is special to it, and with all terms of one shape together, which lets them cancel.
  std::vector<Decomposition> decompose(NodeId root, Decomposition field);

 private:
  struct Group {
    Shape shape;
    std::vector<Operand> terms;
  };

  std::vector<Operand> without_coupled_polynomials(std::vector<Operand> terms,
                                                   Decomposition& field);
  bool add_quadratic(const Operand& term, Decomposition& field) const;
  std::optional<Piece> log_sum_exp_piece(const Operand& term);
  Piece general_piece(const Operand& term);
  double least_curvature_in_valleys(NodeId id);
  void add_groups(const std::vector<Group>& groups, Decomposition& field);

  Graph& graph_;
  Lines& lines_;
  Calculus calculus_;
};

}  // namespace gaussgap::proof
