#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "formula/formula.hpp"
#include "formula/proof/enclosure.hpp"

namespace gaussgap::proof {

/// A place where a field may do something that sampling would miss.
struct Landmark {
  Vector point;
  Vector direction = {};  ///< across the feature, of about its width; empty if unknown
};

/// sign <g(x) - g(y), x - y> >= bound(|x - y|^2) for all x and y; or, with a centre,
/// <g(x), x - center> >= bound(|x - center|^2).
struct Claim {
  Formula bound;
  double sign = 1;
  std::optional<Vector> center = {};
};

/// A field g whose declared constants are in doubt. With a horizon, every point has the time as one
/// more coordinate.
struct Suspect {
  Index dimension = 0;
  std::optional<double> horizon;
  /// g at each row of the points, and its Jacobian. Neither is finite where g is unknown.
  std::function<void(const PointsIn&, MatrixOut)> field;
  std::function<void(const PointsIn&, MatrixOut)> jacobian;
  /// Holds g at a point, whatever the rounding.
  std::function<std::vector<Interval>(const Vector&)> enclose;
  std::vector<Landmark> landmarks;
  /// Places at which to try a claim that the random search has not broken; may be empty.
  std::function<std::vector<Landmark>(const Claim&)> doubts = {};
  /// How many pairs of points, and how many Jacobians, one search may try.
  Index pairs = 0;
  Index jacobians = 0;
};

struct Counterexample {
  Vector x;
  Vector y;
  double time = 0;
  double product = 0;  ///< without the claim's sign
  double square = 0;   ///< |x - y|^2
};

/// Searches, the same way on every run, for points that break the claim by more than rounding.
std::optional<Counterexample> refute(const Suspect& suspect, const Claim& claim);

}  // namespace gaussgap::proof
