#pragma once

#include <memory>
#include <vector>

#include "expectations/enclosed/enclosed_field.hpp"
#include "target/additive_noise.hpp"

namespace gaussgap {

/// A polynomial in s near the diffusion D along a path.
struct NoiseFit {
  std::vector<Matrix> polynomial;
  double error = 0;  ///< in Frobenius' norm, at every s; may be infinite
};

/// Encloses a diffusion over paths. The noise must outlive it. Local to a rank.
class NoiseEncloser {
 public:
  explicit NoiseEncloser(const AdditiveNoise& noise);

  /// Aims at an error below `slack`.
  NoiseFit along(const GaussianPath& path, double slack) const;

 private:
  const AdditiveNoise& noise_;
  /// For a D that changes: its levels as a field that depends on time alone, and their encloser.
  std::shared_ptr<const Dynamics> levels_;
  std::shared_ptr<const FieldEncloser> encloser_;
};

}  // namespace gaussgap
