#pragma once

#include "bracket/map_space.hpp"
#include "target/dynamics.hpp"

namespace gaussgap::bracket {

/// The nodes of a product rule that lie in the ball, with a space's functions there.
class BallRule {
 public:
  /// The space must outlive it. The equation has no boundary condition, so a fit needs one: unless
  /// the rule is `fine`, the outer nodes come again at the end, with a volume but no weight. There
  /// the defect stands for the slope of log det J alone.
  BallRule(const MapSpace& space, bool fine);

  bool damps(Index node) const { return node >= plain_nodes_; }
  const Matrix& nodes() const { return nodes_; }
  /// For the standard normal law, and for the fit.
  const Vector& weights() const { return weights_; }
  const Vector& fit_weights() const { return fit_weights_; }
  /// As shares of the ball.
  const Vector& volumes() const { return volumes_; }

  /// One column a channel, from the fields and their derivatives in time.
  Matrix channels(const Matrix& fields, const Matrix& rates) const;
  /// The transpose of that, which adds to `fields` and `rates`.
  void gather(const Matrix& channels, Matrix& fields, Matrix& rates) const;
  /// A channel at some nodes, for the field that has a 1 at one entry.
  void basis_values(const Channel& channel, Index entry, Index first_node, VectorOut values) const;

 private:
  const MapSpace& space_;
  Matrix nodes_;
  Vector weights_;
  Vector fit_weights_;
  Vector volumes_;
  Index plain_nodes_ = 0;
  Index grid_size_ = 1;
  std::vector<Index> places_;  ///< of the nodes in the whole product
  std::array<std::vector<Index>, most_map_dimensions> axis_places_;
  std::array<Matrix, 4> tables_;  ///< by derivative
  std::array<Matrix, 4> transposes_;
};

/// What the defect at one time depends on, besides the fields.
struct MapInstant {
  double time = 0;
  Vector origin;
  Matrix frame;
  Matrix frame_rate;
};

/// The defect at the nodes, one a row, without the cut-off.
struct NodeDefect {
  Matrix defect;
  /// If asked for: the derivative of component i by channel c, in column c d + i.
  Matrix sensitivity;
  /// The first node, if any, at which the map folds over or the drift is not finite.
  std::optional<Index> fault;
  /// The mean square of the velocities that cancel in the defect.
  double scale = 0;
};

NodeDefect defect_at_nodes(const Dynamics& dynamics, const MapLayout& layout, const BallRule& rule,
                           const MapInstant& instant, const Matrix& channels, bool sensitivity);

/// T at the nodes.
Matrix map_at_nodes(const MapLayout& layout, const MapInstant& instant, const Matrix& channels);

}  // namespace gaussgap::bracket
