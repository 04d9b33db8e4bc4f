#include "target/line_features.hpp"

#include <algorithm>
#include <cmath>

#include "target/formula_potential.hpp"
#include "target/proof/suspects.hpp"

namespace gaussgap {

std::vector<LineFeature> line_features(const Potential& potential) {
  const auto* formula = dynamic_cast<const FormulaPotential*>(&potential);
  if (formula == nullptr || potential.dimension() != 1 || potential.regularity().degree) return {};
  std::vector<LineFeature> features;
  for (const proof::Landmark& landmark : proof::landmarks_of(*formula->formula())) {
    if (landmark.direction.size() == 0) continue;
    const LineFeature found{landmark.point[0], std::abs(landmark.direction[0])};
    const bool known = std::any_of(features.begin(), features.end(), [&](const LineFeature& other) {
      return std::abs(other.place - found.place) < 0.1 * found.width &&
             other.width < 2 * found.width;
    });
    if (!known) features.push_back(found);
  }
  return features;
}

}  // namespace gaussgap
