#pragma once

#include "bracket/node_defect.hpp"

namespace gaussgap::bracket {

/// A step being sought. The map's part of the first term is given.
struct TrialStep {
  TimeSpan span;
  Vector origin;
  std::vector<Matrix> frame;
  std::vector<Matrix> terms;  ///< as Fields::coefficients

  MapInstant instant(double s) const;
  Matrix channels(const BallRule& rule, double s) const;
};

/// Mean squares over a step, from the nodes of the fine rule.
struct StepErrors {
  /// Where the map folds over, if it does; nothing else is then known.
  std::optional<Vector> fault;
  double defect = 0;
  double peak = 0;
  double scale = 0;
  /// Under the fit's weights: the part that varies quickly in time, and the rest by node.
  double of_time = 0;
  Vector of_space;
};

/// Lowers the defect's square, integrated over a step, by a quasi-Newton method that starts from
/// the Gauss-Newton matrix at the step's middle. Local to a rank.
class StepFit {
 public:
  StepFit(const Dynamics& dynamics, MapSpace space);
  StepFit(const StepFit&) = delete;
  StepFit& operator=(const StepFit&) = delete;

  const MapSpace& space() const { return space_; }
  const BallRule& fine_rule() const { return fine_rule_; }

  /// Stops once the defect is well below `tolerance` times its scale, or no longer falls. Returns
  /// false if the step given is no map to start from. `reached` is the squared defect over its
  /// scale in the step before.
  bool improve(TrialStep& step, double tolerance, double reached);
  StepErrors judge(const TrialStep& step) const;

 private:
  struct Objective {
    double value = INFINITY;
    double inner = 0;  ///< the part that the floor has no share in
    double scale = 0;
    Vector gradient;       ///< half of it
    bool settled = false;  ///< whether no further move is worth its cost
  };
  struct Unknown {
    int field;
    Index entry;
  };

  /// Calls visit(term, unknown, place) for each place in the vector of all unknowns.
  template <class Visit>
  void for_unknowns(Visit visit) const;
  Objective objective(const TrialStep& step) const;
  /// The products of the defect's derivatives by the map's rate, by the map and by Omega.
  Matrix gram_matrix(const TrialStep& step) const;
  bool factor(const TrialStep& step);
  /// Under one floor. Returns false if it could not take a single step.
  bool descend(TrialStep& step, Objective& now, double enough);
  Vector precondition(const Vector& gradient) const;

  const Dynamics& dynamics_;
  MapSpace space_;
  BallRule rule_;
  BallRule fine_rule_;
  std::vector<Unknown> of_map_;
  std::vector<Unknown> of_swirl_;
  // Omega is eliminated first.
  Matrix swirl_factor_;
  Matrix swirl_by_map_;  ///< inv(swirl_factor) times the block that couples it to the other two
  Matrix map_factor_;
  double half_length_ = 1;
  Vector weights_;  ///< of the nodes, with the floor of the moment
};

}  // namespace gaussgap::bracket
