#pragma once

#include "bracket/guide_flow.hpp"
#include "bracket/path_error.hpp"

namespace gaussgap::bracket {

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
