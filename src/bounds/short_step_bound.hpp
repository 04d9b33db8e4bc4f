#pragma once

#include <functional>
#include <optional>

#include "bounds/group_expansion.hpp"
#include "bounds/hypotheses.hpp"

namespace gaussgap {

/// Gronwall's bound along many short steps of a Gaussian, at a cost like that of the steps. Its
/// integrals are enclosed. It gives up, and is then infinite, where a BoundedFlow is likely to be
/// much closer. Local to a rank; the hypotheses must outlive it.
class ShortStepBound {
 public:
  /// None without an alpha, a constant diffusion, and a formula whose terms have few variables.
  static std::optional<ShortStepBound> of(const Dynamics& dynamics, const Hypotheses& hypotheses);

  /// The exact flow starts from this Gaussian.
  void begin(const Moments& start, double time);
  /// Follows the next step. `path` gives the mean and then the covariance at a share of it.
  void extend(double time, double length, const std::function<Vector(double)>& path);
  /// At least the W2 from the exact flow to `law`, at a time within the last step.
  double at(double time, const Moments& law);

 private:
  struct Progress {
    double distance = 0;
    Vector moments;  ///< where the path has got to
    double least_variance = 0;
    // The integrals of the polynomial field's forcing and of the remainder's.
    double expanded = 0;
    double remainder = 0;
  };

  ShortStepBound(const Dynamics& dynamics, const Hypotheses& hypotheses, SplitField split);

  void cover(const QuarticPath& path, int halvings, Progress& progress);
  /// Whether `first` times the path's first covariance, plus `sign` times a later coefficient, is
  /// positive definite.
  bool is_definite(const QuarticPath& path, double first, double sign, Index later);
  /// A share of the first covariance that stays below the path's, or 0.
  double least_share(const QuarticPath& path);
  void expand(const QuarticPath& path);
  /// The mean of the misfit's square, for a path whose covariance stays above `least`.
  double misfit_square(const QuarticPath& path, const SymmetricEigen& least);
  double rounding_speed(const QuarticPath& path, double least_variance) const;
  bool refutes_alpha(double error) const;
  bool is_loose(double elapsed) const;

  const Hypotheses* hypotheses_;
  Index size_;
  Matrix diffusion_;
  bool declared_;
  /// Whether other constants than alpha can hold a large bound back.
  bool has_other_constants_;
  SplitField split_;
  std::vector<GroupExpansion> groups_;
  std::vector<Index> slope_entries_;  ///< those that are not always 0

  double start_time_ = 0;
  QuarticPath step_;
  Progress before_, after_;  ///< the last step
  ExpandedField field_;
  AtNodes moments_, rates_, turned_;
  Matrix factor_;
};

}  // namespace gaussgap
