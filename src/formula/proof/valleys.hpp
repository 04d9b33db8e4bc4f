#pragma once

#include <map>
#include <optional>
#include <vector>

#include "formula/proof/polynomial.hpp"

namespace gaussgap::proof {

/// A potential with its curved valleys straightened. A valley is a polynomial argument, such as
/// x1 - x0^2, in which some coordinate appears only linearly. Each becomes one more variable.
class StraightenedPotential {
 public:
  /// The graph must outlive it.
  StraightenedPotential(Graph& graph, NodeId root, int dimension);

  /// V in the coordinates and then the valleys.
  NodeId root() const { return root_; }
  int variables() const { return dimension_ + static_cast<int>(valleys_.size()); }
  /// G, under which the valleys' highest parts are homogeneous. No weight is below 1.
  const Vector& weights() const { return weights_; }

  /// The root of the sum of the squared norms of the valleys' Hessians; infinite unless constant.
  double bend() const;

  /// A coordinate in terms of a valley and the other coordinates.
  struct Recovery {
    int axis;
    NodeId value;
  };
  /// In an order in which each uses none of the later axes.
  const std::vector<Recovery>& recoveries() const { return recoveries_; }

  /// Points about which the valleys may be homogeneous. `guess` has a value for every variable, and
  /// stands in for what the valleys leave open.
  std::vector<Vector> likely_centers(const Vector& guess) const;
  /// [M k], if the variables u change at the rate M u + k when x changes at the rate G (x -
  /// center).
  std::optional<Matrix> rates(const Vector& center) const;

 private:
  struct Valley {
    NodeId node;
    Polynomial form;
    int axis;
  };

  std::optional<NodeId> straightened(NodeId argument);
  void find_weights();
  void find_recoveries();

  Graph& graph_;
  int dimension_;
  NodeId root_;
  std::vector<Valley> valleys_;
  Vector weights_;
  std::vector<Recovery> recoveries_;
  /// Where parts of the valleys are symmetric or nearly so, by coordinate.
  std::vector<std::map<int, double>> vertices_;
};

/// The same potential with the valleys of its polynomial part, which may have been multiplied out,
/// written as squares. Nothing if it has none.
std::optional<NodeId> with_completed_squares(Graph& graph, NodeId root);

}  // namespace gaussgap::proof
