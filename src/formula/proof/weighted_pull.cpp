#include "formula/proof/weighted_pull.hpp"

#include <map>

#include "base/errors.hpp"
#include "formula/proof/geometry.hpp"
#include "formula/proof/pull_parts.hpp"
#include "formula/proof/valleys.hpp"

namespace gaussgap::proof {
namespace {

/// Larger formulas would take seconds.
constexpr Index most_pulled_dimensions = 500;
constexpr std::size_t most_pulled_nodes = 20'000;
/// Covers the inversion of a part's rows.
constexpr double inverse_margin = 1 + 1e-6;

/// The potential as it is written, and with its squares completed if that differs.
std::vector<NodeId> forms_of(Graph& graph, NodeId root) {
  std::vector<NodeId> forms{root};
  if (graph.reachable({root}).size() > most_pulled_nodes) return forms;
  if (const auto completed = with_completed_squares(graph, root)) forms.push_back(*completed);
  return forms;
}

/// Bounds y on the sets where the pull is low. Each part then confines its own variables, and the
/// valleys confine their axes.
class SublevelSets {
 public:
  SublevelSets(const Graph& graph, const StraightenedPotential& potential,
               const std::vector<PullPart>& parts, const Vector& center)
      : potential_(potential), center_(center), unclaimed_(first_indices(center.size())) {
    for (const PullPart& part : parts) {
      if (part.rows.size() > 0 && part.rows.rows() == part.rows.cols()) add_ellipsoid(part);
    }
    for (const auto& recovery : potential.recoveries()) {
      recoveries_.emplace_back(graph, std::vector{recovery.value});
    }
  }

  /// Where the pull is at most `excess` above the sum of the parts' least values.
  double radius(double excess) {
    std::vector<Interval> box(potential_.variables());
    std::vector<double> radii;
    for (const Ellipsoid& ellipsoid : ellipsoids_) {
      const PullPart& part = *ellipsoid.part;
      radii.push_back(inverse_margin * part.radius_below(excess));
      for (Index i = 0; i < part.origin.size(); ++i) {
        const Interval own =
            Interval::point(part.origin(i)) + ellipsoid.reaches(i) * radii.back() * Interval{-1, 1};
        box[part.support[i]] = meet(box[part.support[i]], own);
      }
    }
    for (std::size_t k = 0; k < recoveries_.size(); ++k) {
      recoveries_[k].evaluate(box);
      Interval& own = box[potential_.recoveries()[k].axis];
      own = meet(own, recoveries_[k][0]);
    }
    const auto square_in_box = [&](const std::vector<int>& axes) {
      double square = 0;
      for (const int i : axes) {
        const double reach = (box[i] - Interval::point(center_(i))).magnitude();
        square += potential_.weights()(i) * reach * reach;
      }
      return square;
    };
    double square = square_in_box(unclaimed_);
    for (std::size_t k = 0; k < radii.size(); ++k) {
      const Ellipsoid& ellipsoid = ellipsoids_[k];
      const double joint = ellipsoid.offset + ellipsoid.gain * radii[k];
      square += std::fmin(joint * joint, square_in_box(ellipsoid.axes));
    }
    return inverse_margin * std::sqrt(square);
  }

 private:
  struct Ellipsoid {
    const PullPart* part;
    Vector reaches;  ///< of its variables, at the radius 1
    /// The coordinates that no earlier one has. Their share of y is at most offset + gain radius.
    std::vector<int> axes = {};
    double offset = 0;
    double gain = 0;
  };

  void add_ellipsoid(const PullPart& part) {
    Matrix inverse = solve(part.rows, Matrix::Identity(part.rows.rows(), part.rows.rows()));
    if (!inverse.allFinite()) return;
    Ellipsoid ellipsoid{&part, inverse.rowwise().norm()};
    for (Index i = 0; i < inverse.rows(); ++i) {
      const int axis = part.support[i];
      const double scale =
          std::erase(unclaimed_, axis) > 0 ? std::sqrt(potential_.weights()(axis)) : 0;
      inverse.row(i) *= scale;
      if (scale == 0) continue;
      ellipsoid.axes.push_back(axis);
      ellipsoid.offset = std::hypot(ellipsoid.offset, scale * (part.origin(i) - center_(axis)));
    }
    ellipsoid.gain = std::sqrt(spectrum(inverse * inverse.transpose()).hi);
    ellipsoids_.push_back(std::move(ellipsoid));
  }

  const StraightenedPotential& potential_;
  const Vector& center_;
  std::vector<int> unclaimed_;
  std::vector<Ellipsoid> ellipsoids_;
  std::vector<Enclosure> recoveries_;
};

WeightedPull pull_from(const Graph& graph, const StraightenedPotential& potential,
                       const std::vector<PullPart>& parts, const Vector& center) {
  Interval least = Interval::point(0);
  for (const PullPart& part : parts) least = least + Interval::point(part.floors[0]);
  WeightedPull pull{potential.weights(), center, {0}, {least.lo}};
  SublevelSets sets(graph, potential, parts, center);
  for (const double excess : geometric_ladder(1e-15)) {
    const double radius = sets.radius(excess);
    if (!(radius < infinity)) break;
    pull.radii.push_back(std::max(radius, pull.radii.back()));
    pull.pulls.push_back((least + Interval::point(excess)).lo);
  }
  return pull;
}

/// The better pull is the sooner to pass the push of a unit diffusion, or else has the higher
/// floor.
std::pair<double, double> weakness_of(const WeightedPull& pull) {
  const auto above = std::ranges::upper_bound(pull.pulls, pull.weights.sum());
  return {above == pull.pulls.end() ? infinity : pull.radii[above - pull.pulls.begin()],
          -pull.pulls[0]};
}

/// Terms in the same variables may be bounded below only together.
double least_by_groups(Graph& graph, NodeId root, Calculus& calculus) {
  double constant = 0;
  std::map<std::vector<int>, std::vector<Operand>> groups;
  for (const Operand& term : graph.summands(root, &constant)) {
    groups[graph.support({term.node})].push_back(term);
  }
  Interval total = Interval::point(constant);
  for (const auto& [support, terms] : groups) total = total + calculus(graph.sum(terms)).value;
  return total.or_anything().lo;
}

}  // namespace

double WeightedPull::least(double y) const {
  return pulls[std::lower_bound(radii.begin() + 1, radii.end(), y) - radii.begin() - 1];
}

std::optional<WeightedPull> prove_weighted_pull(const Formula& potential) {
  Graph graph = potential.expressions().graph;
  const NodeId written = potential.expressions().roots.front();
  if (potential.variables() > most_pulled_dimensions ||
      graph.reachable({written}).size() > most_pulled_nodes) {
    return std::nullopt;
  }
  std::optional<WeightedPull> best;
  try {
    for (const NodeId root : forms_of(graph, written)) {
      const StraightenedPotential straightened(graph, root,
                                               static_cast<int>(potential.variables()));
      PullRules rules(graph, straightened.root(), straightened.variables());
      std::vector<Vector> centers = straightened.likely_centers(rules.origins());
      // A product such as x0^2 x1^2 is homogeneous about 0, whatever stands beside it.
      if (centers.empty() || !centers[0].isZero(0))
        centers.emplace_back(Vector::Zero(potential.variables()));
      for (const Vector& center : centers) {
        const std::optional<Matrix> rates = straightened.rates(center);
        const auto parts = rates ? rules.parts(*rates) : std::nullopt;
        if (!parts) continue;
        WeightedPull pull = pull_from(graph, straightened, *parts, center);
        if (!best || weakness_of(pull) < weakness_of(*best)) best = std::move(pull);
      }
    }
  } catch (const InputError&) {
    return best;  // A derived number has overflowed.
  }
  return best;
}

double prove_least_value(const Formula& potential) {
  Graph graph = potential.expressions().graph;
  Lines lines(graph.reachable(potential.expressions().roots).size());
  Calculus calculus(graph, &lines);
  double least = -infinity;
  try {
    for (const NodeId root : forms_of(graph, potential.expressions().roots.front())) {
      least = std::max(
          {least, calculus(root).value.or_anything().lo, least_by_groups(graph, root, calculus)});
    }
  } catch (const InputError&) {
    return least;  // A derived number has overflowed.
  }
  return least;
}

}  // namespace gaussgap::proof
