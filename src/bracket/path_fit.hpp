#pragma once

#include "bracket/path_error.hpp"

namespace gaussgap::bracket {

/// A subproblem's own Gaussian flow, at any time. It only guides the fit. Local to a rank.
class GuideFlow {
 public:
  explicit GuideFlow(const Subproblem& problem);

  /// Where the flow fails it stands still.
  Moments at(double time) const;
  /// The longest step from `time` that cannot pass over a pulse of the drift.
  double longest_step(double time) const;

 private:
  LambertFlow flow_;
  std::vector<TimeSpan> spans_;
  std::vector<std::vector<Matrix>> polynomials_;  ///< of the mean beside the covariance
};

/// How to fit one path.
struct MapChoice {
  MapForm form = MapForm::triangular;
  Matrix axes;  ///< orthogonal: the directions of the coordinates of z
  double stretch = 0;
  int highest_degree = 0;
  double tolerance = 0;  ///< of the defect, as a share of the velocities that cancel in it
};

struct FittedPath {
  MapChoice choice;
  MapPath path;
  /// Estimates, from the later part of the run: the most that the bracket reaches above the map's
  /// distance, as a share of that; and the mean logarithm of its upper end.
  double excess = INFINITY;
  double score = INFINITY;
  /// Whether the defect stayed well above the tolerance for lack of a larger space.
  bool saturated = false;
};

/// The path ends early if the fit stalls. Local to a rank.
FittedPath fit_path(const Subproblem& problem, const GuideFlow& guide, const ErrorBounds& bounds,
                    const MapChoice& choice);

/// The factor of a covariance that is nearest to `other`.
Matrix aligned_factor(const Matrix& covariance, const Matrix& other);

}  // namespace gaussgap::bracket
