#pragma once

#include <optional>
#include <vector>

#include "formula/proof/calculus.hpp"

namespace gaussgap::proof {

/// One summand of the rate at which a function U(u) grows while u changes at the rate M u + k.
struct PullPart {
  /// The summand is at least floors[j] wherever |rows (u - origin)| >= radii[j], with u the
  /// variables `support`. Both rise, from the radius 0.
  std::vector<double> radii;
  std::vector<double> floors;
  std::vector<int> support = {};
  Matrix rows = {};
  Vector origin = {};

  /// At least that distance, wherever the summand is no more than `excess` above floors[0].
  double radius_below(double excess) const;
};

/// Splits a function into one quadratic, ridges and radial functions, and other terms.
class PullRules {
 public:
  /// The graph must outlive it.
  PullRules(Graph& graph, NodeId root, int variables);

  /// The variables at the origins of those terms, and 0 where none has any.
  Vector origins() const;
  /// `rates` is [M k]. Nothing unless every summand is bounded below.
  std::optional<std::vector<PullPart>> parts(const Matrix& rates);

 private:
  NodeId growth_of(NodeId term, const Matrix& rates);
  std::optional<PullPart> quadratic_part(const Matrix& rates);
  std::optional<PullPart> shaped_part(const Shape& shape, const Matrix& rates);
  PullPart general_part(NodeId term, const Matrix& rates);

  Graph& graph_;
  int variables_;
  Lines lines_;
  Calculus calculus_;
  NodeId quadratic_;
  std::vector<std::pair<Shape, NodeId>> shaped_;
  std::vector<NodeId> others_;
};

/// From `first` to 1e100 or more: in steps of 3 % up to 1e12, and then of 30 %.
std::vector<double> geometric_ladder(double first);

}  // namespace gaussgap::proof
