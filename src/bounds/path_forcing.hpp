#pragma once

#include "bounds/forcing.hpp"
#include "expectations/enclosed/path_shape.hpp"

namespace gaussgap {

/// Proved bounds on the Forcing along one path, a slab at a time. Its arguments must outlive it.
class PathForcing {
 public:
  /// The field's fit has a finite error.
  PathForcing(const GaussianPath& path, const PathShape& shape, const EnclosedField& field,
              const Matrix& diffusion, const Hypotheses& hypotheses);

  struct OnSlab {
    Forcing proved;
    /// The same without what the slab's length costs, but for the change of the residual.
    Forcing at_middle;
  };
  /// Collective.
  OnSlab on(const Slab& slab) const;

 private:
  void find_defect(const GaussianPath& path, const Matrix& diffusion);
  /// The part of the misfit that the fit's own affine drift leaves, on the slab and at its middle.
  std::pair<double, double> defect_on(const Slab& slab) const;
  std::pair<double, double> curvature_on(const Slab& slab) const;

  const PathShape& shape_;
  const EnclosedField& field_;
  const Hypotheses& hypotheses_;
  /// The velocity of the mean, and then of the covariance, less what the fit would give them.
  std::vector<Matrix> defect_;
  /// Those as rows whose Euclidean norm is the speed in W2 at s = 0, by powers of s.
  Matrix speeds_;
  std::vector<double> speed_sizes_;
  double greatest_speed_ = 0;
  double speed_rounding_ = 0;
  std::vector<Matrix> slope_rate_;
  std::vector<double> slope_sizes_;  ///< scaled on both sides by the standard deviations at s = 0
};

}  // namespace gaussgap
