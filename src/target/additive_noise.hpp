#pragma once

#include <optional>
#include <vector>

#include "target/dynamics.hpp"

namespace gaussgap {

/// A diffusion D that does not depend on position, so that two paths can share their noise. If it
/// changes in time it is diagonal.
class AdditiveNoise {
 public:
  /// None if the diffusion depends on position.
  static std::optional<AdditiveNoise> of(const Dynamics& dynamics);

  bool constant() const { return !levels_; }
  Matrix at(double time) const;
  /// At most the least eigenvalue of D at any time between these two, and not negative.
  double least(double from, double to) const;
  /// A matrix above D at all those times. Its entries may be infinite.
  Matrix greatest(double from, double to) const;

  /// Of a D that changes: the distinct entries of its diagonal, as formulas of t alone.
  const Formula& levels() const { return *levels_; }
  /// The matrix that has these values for them.
  Matrix with_levels(const Vector& values) const;

 private:
  AdditiveNoise() = default;

  Matrix constant_;
  mutable std::optional<double> constant_least_;  ///< found on first use
  std::optional<Formula> levels_;
  std::vector<Index> level_of_axis_;
};

}  // namespace gaussgap
