#pragma once

#include "bounds/forcing.hpp"
#include "expectations/enclosed/path_shape.hpp"

namespace gaussgap {

/// Proved bounds on the Forcing along one path, a slab at a time. Its arguments must outlive it.
class PathForcing {
 public:
  /// Both fits have finite errors.
  PathForcing(const GaussianPath& path, const PathShape& shape, const EnclosedField& field,
              const NoiseFit& noise, const Hypotheses& hypotheses);

  struct OnSlab {
    Forcing proved;
    /// The same without what the slab's length costs, but for the change of the residual.
    Forcing at_middle;
  };
  /// Collective.
  OnSlab on(const Slab& slab) const;

 private:
  void find_defect(const GaussianPath& path, const std::vector<Matrix>& diffusion);
  /// The part of the misfit that the fit's own affine drift leaves, on the slab and at its middle.
  std::pair<double, double> defect_on(const Slab& slab) const;
  std::pair<double, double> curvature_on(const Slab& slab) const;
  std::pair<double, double> anisotropic_curvature_on(const Slab& slab) const;

  const GaussianPath& path_;
  const PathShape& shape_;
  const EnclosedField& field_;
  const Hypotheses& hypotheses_;
  double
      fit_error_;  ///< what the errors of the fits, of the field and the noise, add to the misfit
  /// The velocity of the mean, and then of the covariance, less what the fit would give them.
  std::vector<Matrix> defect_;
  /// Those as rows whose Euclidean norm is the speed in W2 at s = 0, by powers of s.
  Matrix speeds_;
  std::vector<double> speed_sizes_;
  double greatest_speed_ = 0;
  double speed_rounding_ = 0;
  std::vector<Matrix> slope_rate_;
  std::vector<double> slope_sizes_;  ///< scaled on both sides by the standard deviations at s = 0
  /// With L the factor of the covariance at s = 0: the norms of the coefficients of
  /// (H - least Hessian) L, and that of root(the Hessian's width) L.
  std::vector<double> excess_sizes_;
  double width_size_ = 0;
};

/// The speed in W2 that an error of the noise's fit can cause anywhere on a path, over that error.
double speed_per_noise_error(const PathShape& shape);

}  // namespace gaussgap
