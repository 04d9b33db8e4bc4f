#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "formula/graph.hpp"
#include "target/dynamics.hpp"

namespace gaussgap {

inline constexpr Index most_enclosed_coordinates = 3;

/// The part outputs G(basis x, t) of a field.
struct TermGroup {
  Matrix basis;  ///< orthonormal, one direction a row; at most most_enclosed_coordinates
  Matrix outputs;
  formula::Expressions field;  ///< G, of those coordinates and then t
  Regularity regularity;
};

/// g = offset + rate t + slope x + the groups + the gradient of `wide`, to the rounding of the
/// formula's numbers.
struct SplitField {
  Vector offset;
  Vector rate;
  Matrix slope;
  std::vector<TermGroup> groups;
  /// The polynomial terms in more coordinates than a group may have; may be null.
  std::shared_ptr<const Potential> wide;
};

/// Nothing if the target has no formula, or has a term that fits in neither.
std::optional<SplitField> split_field(const Dynamics& dynamics);

}  // namespace gaussgap
