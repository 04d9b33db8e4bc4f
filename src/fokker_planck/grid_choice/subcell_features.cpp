#include "fokker_planck/grid_choice/subcell_features.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/errors.hpp"
#include "fokker_planck/grid_choice/smooth_pieces.hpp"
#include "formula/proof/enclosure.hpp"

namespace gaussgap::fokker_planck {
namespace {

using Feature = SubcellFeatures::Feature;

/// A sum over centres this many standard deviations apart gets a Gaussian's mass to 3e-4.
constexpr double deviations_per_cell = 1.5;
/// Loose enclosures cut pieces shorter than they need be, but by no more than this.
constexpr double most_looseness = 4;
/// A rise with no turn is only misplaced, and that by little until cells are so many times longer
/// than it is smooth over.
constexpr double rise_lengths = 3;
/// In kT: a bump that the flow can go round, or that bars nothing, does no more than one so high.
constexpr double height_of_obstacle = 1.5;
/// The harm of a feature sets in smoothly, until cells are so many times its length.
constexpr double wholly_missed = 3;
/// Leaves a sum of a million features right to what any grid is asked for.
constexpr double least_harm = 1e-13;

/// A piece is sampled at its centre and its two ends, and its surroundings on both sides at two
/// distances, in bins. A second feature can spoil one distance, but hardly both.
constexpr std::array<double, 2> surroundings{0.29, 0.47};
constexpr Index samples_per_line = 7;

std::vector<Interval> point_box(const Vector& point) {
  std::vector<Interval> box;
  for (const double coordinate : point) box.push_back(Interval::point(coordinate));
  return box;
}

/// Measures the pieces of one term, along each axis on which they are narrow.
class FeatureGauge {
 public:
  FeatureGauge(const RoughTerm& term, const Exposure& exposure, const Moments& flow,
               const Vector& diffused)
      : term_(term),
        exposure_(exposure),
        flow_(flow),
        diffused_(diffused),
        whole_(exposure.whole()),
        values_(term.formula.expressions().graph, {term.formula.expressions().roots.front()}) {}

  void add_features(std::vector<Feature>& features) {
    const std::vector<SmoothPiece> pieces = narrow_pieces(term_, exposure_);
    for (Index position = 0; position < std::ssize(term_.variables); ++position) {
      const Index axis = term_.variables[position];
      if (axis == flow_.mean.size()) continue;
      std::vector<const SmoothPiece*> narrow;
      for (const SmoothPiece& piece : pieces) {
        if (piece.box.width()[axis] < exposure_.bin(axis)) narrow.push_back(&piece);
      }
      const Matrix samples = sample(narrow, axis);
      std::map<Cell, std::vector<Feature>> by_bin;
      for (Index i = 0; i < std::ssize(narrow); ++i) {
        measure(*narrow[i], position, samples.middleRows(i * samples_per_line, samples_per_line),
                by_bin[bin_of(*narrow[i])]);
      }
      for (auto& [bin, found] : by_bin) add_limited(found, features);
    }
  }

 private:
  Cell bin_of(const SmoothPiece& piece) const {
    const Vector offset = piece.centre() - whole_.lower;
    Cell bin{};
    for (Index k = 0; k < flow_.mean.size(); ++k) {
      bin[k] = static_cast<Index>(offset[k] / exposure_.bin(k));
    }
    return bin;
  }

  /// However high the features of a bin are, they hold back no more mass than comes there.
  static void add_limited(std::vector<Feature>& found, std::vector<Feature>& features) {
    double total = 0;
    double most = 0;
    for (const Feature& feature : found) {
      total += feature.harm;
      most = std::max(most, feature.most_harm);
    }
    for (Feature& feature : found) {
      if (total > most) feature.harm *= most / total;
      if (feature.harm + feature.harm_by_spacing > 0) features.push_back(std::move(feature));
    }
  }

  Matrix sample(const std::vector<const SmoothPiece*>& pieces, Index axis) const {
    Matrix points(std::ssize(pieces) * samples_per_line, term_.formula.variables());
    Index row = 0;
    for (const SmoothPiece* piece : pieces) {
      const Vector centre = piece->centre().head(points.cols());
      const double half = piece->box.width()[axis] / 2;
      const double near = surroundings[0] * exposure_.bin(axis);
      const double far = surroundings[1] * exposure_.bin(axis);
      for (const double shift : {0.0, -half, half, -near, near, -far, far}) {
        points.row(row) = centre.transpose();
        points(row++, axis) =
            std::clamp(centre[axis] + shift, whole_.lower[axis], whole_.upper[axis]);
      }
    }
    Matrix samples(points.rows(), term_.formula.outputs());
    if (points.rows() > 0) term_.formula.evaluate(points, samples);
    return samples;
  }

  /// Whether the term stays below `level` on a square around a piece, so that the flow can go
  /// round. A flow that fills that square may be shut in, so it does not count.
  bool isolated(const SmoothPiece& piece, Index axis, double level) {
    const Vector centre = piece.centre();
    const auto ring_is_low = [&](Index other) {
      if (other == axis || other == flow_.mean.size()) return false;
      if (exposure_.bin(other) > std::sqrt(flow_.covariance(other, other))) return false;
      if (exposure_.bin(axis) > std::sqrt(flow_.covariance(axis, axis))) return false;
      std::vector<Interval> side = point_box(centre);
      for (const auto& [along, across] : {std::pair{axis, other}, std::pair{other, axis}}) {
        const double reach = exposure_.bin(along) / 2;
        side[along] = {centre[along] - reach, centre[along] + reach};
        for (const double shift : {-0.5, 0.5}) {
          side[across] = Interval::point(centre[across] + shift * exposure_.bin(across));
          values_.evaluate(side);
          if (!(values_[0].hi < level)) return false;
        }
      }
      return true;
    };
    return std::ranges::any_of(term_.variables, ring_is_low);
  }

  /// Doubles a length while the term stays within `change` that far on both sides of a piece. The
  /// tip of a cone is sharp, but cells miss little of it.
  double level_length(const SmoothPiece& piece, Index axis, double length, double change) {
    std::vector<Interval> line = point_box(piece.centre());
    const double centre = line[axis].lo;
    for (; length > 0 && length < exposure_.bin(axis); length *= 2) {
      line[axis] = {centre - 2 * length, centre + 2 * length};
      values_.evaluate(line);
      if (!(values_[0].width() <= change)) break;
    }
    return length;
  }

  /// On a pass between two wells there is little mass at any time, but a long run takes many times
  /// that across.
  double traffic(const SmoothPiece& piece, Index axis) const {
    const double variance = flow_.covariance(axis, axis);
    const double held =
        exposure_.mass_around(piece.box) * std::sqrt(variance) / exposure_.bin(axis);
    return std::max(1.0, std::min(diffused_[axis] / variance, 1 / held));
  }

  /// To first order, a hidden well or barrier of height A on a set S moves the mass
  /// p |S| (exp(A) - 1), and a rise that is misplaced by half a cell moves p dx / 2 for each kT.
  void measure(const SmoothPiece& piece, Index position, const Eigen::Ref<const Matrix>& samples,
               std::vector<Feature>& found) {
    const Index axis = term_.variables[position];
    const double value = samples(0, 0);
    if (!std::isfinite(value)) return;
    const auto at = [&](Index row) {
      return std::isnan(samples(row, 0)) ? value : samples(row, 0);
    };
    const auto largest = [&](Index order) {
      const auto column = samples.col(RoughTerm::derivative(position, order));
      return std::fmax(std::abs(column[0]), std::fmax(std::abs(column[1]), std::abs(column[2])));
    };
    const double size = piece.box.width()[axis];
    const double slope = std::abs(at(2) - at(1)) / size;
    const double smooth = std::sqrt(smooth_ratio * std::fmax(largest(1), slope) / largest(3));
    double length = std::fmin(smooth > 0 ? smooth : size, most_looseness * size);
    const double rise_length = rise_lengths * length;

    const double bump = value - std::min(std::max(at(3), at(4)), std::max(at(5), at(6)));
    const double floor = std::max(std::min(at(3), at(4)), std::min(at(5), at(6)));
    double height = term_.unit_over_run * std::max({bump, floor - value, 0.0});
    double rise = term_.unit * slope / 2;
    if (term_.action != RoughTerm::Action::force) {
      if (bump > floor - value && height > height_of_obstacle &&
          (term_.action == RoughTerm::Action::weight ||
           isolated(piece, axis, value - bump + height_of_obstacle / term_.unit))) {
        height = height_of_obstacle;
      }
      height = std::expm1(std::min(height, 500.0));
      if (bump > 0 && term_.action == RoughTerm::Action::energy) height *= traffic(piece, axis);
      // Little mass climbs a wall, wherever that is placed.
      rise *= std::exp(-term_.unit * std::max(value - floor, 0.0));
      length = std::fmin(length, deviations_per_cell / std::sqrt(term_.unit * largest(2)));
    }

    // Mass far out weighs more in the variance.
    const Vector offset = piece.centre().head(flow_.mean.size()) - flow_.mean;
    const double leverage = std::max(1.0, offset.squaredNorm() / flow_.covariance.trace() / 2);
    const double mass = leverage * piece.copies * exposure_.mass(piece.box);
    const double most = std::min(leverage * piece.copies * exposure_.mass_passing(piece.box), 1.0);
    if (mass * height > least_harm) {
      const double change = std::min(std::max(bump, floor - value) / 2, 1 / term_.unit);
      length = level_length(piece, axis, length, change);
      found.push_back(
          {piece.box, axis, length, mass * height, 0, most, term_.whose, bump > floor - value});
    }
    if (mass * rise * exposure_.bin(axis) > least_harm && std::isfinite(rise)) {
      found.push_back({piece.box, axis, rise_length, 0, mass * rise, most, term_.whose});
    }
  }

  const RoughTerm& term_;
  const Exposure& exposure_;
  const Moments& flow_;
  const Vector& diffused_;  ///< D times the run's length, along each axis
  Extent whole_;
  proof::Enclosure values_;
};

/// A feature that a cell's centre falls on is taken to fill the cell. Returns how many times
/// larger it then seems, or 0 if no centre does.
double magnification(const Feature& feature, const Grid& grid) {
  double factor = 1;
  for (Index k = 0; k < grid.dimension(); ++k) {
    const Axis& axis = grid.axes[k];
    const double from = (feature.box.lower[k] - axis.lower) / axis.spacing() - 0.5;
    const double size = (feature.box.upper[k] - feature.box.lower[k]) / axis.spacing();
    if (size >= 1) continue;
    if (std::ceil(from) > from + size) return 0;
    factor /= size;
  }
  return factor;
}

double harm_on(const Feature& feature, const Grid& grid) {
  const double spacing = grid.axes[feature.axis].spacing();
  if (spacing <= feature.length) return 0;
  const double missed = std::min((spacing / feature.length - 1) / (wholly_missed - 1), 1.0);
  return missed * missed *
         std::min(feature.most_harm, feature.harm * std::max(1.0, magnification(feature, grid)) +
                                         feature.harm_by_spacing * spacing);
}

}  // namespace

SubcellFeatures::SubcellFeatures(const Dynamics& dynamics, const Potential* start,
                                 const Presence& presence, double horizon) {
  const Moments flow = presence.moments();
  const Vector diffused = horizon * typical_diffusion(dynamics, flow.mean, horizon);
  // A drift carries a few times a bin's peak mass through it, and diffusion brings more.
  double visits = 8;
  for (Index k = 0; k < dynamics.dimension(); ++k) {
    visits += 2 * diffused[k] / std::pow(presence.bins().axes[k].spacing(), 2);
  }
  for (const RoughTerm& term : rough_terms(dynamics, start, flow, horizon)) {
    std::vector<int> axes = term.variables;
    std::erase(axes, dynamics.dimension());
    const Exposure exposure(presence.marginal(axes).dilated(), horizon, visits);
    FeatureGauge(term, exposure, flow, diffused).add_features(features_);
  }
}

Vector SubcellFeatures::errors(const Grid& grid) const {
  Vector sums = Vector::Zero(grid.dimension());
  for (const Feature& feature : features_) sums[feature.axis] += harm_on(feature, grid);
  return sums;
}

double SubcellFeatures::barrier_error(const Grid& grid) const {
  double sum = 0;
  for (const Feature& feature : features_) sum += feature.bump ? harm_on(feature, grid) : 0;
  return sum;
}

Grid SubcellFeatures::resolving(Grid grid, double allowed) const {
  constexpr Index past_any_memory = 1e12;
  for (Vector sums = errors(grid); sums.sum() > allowed; sums = errors(grid)) {
    Index worst = 0;
    sums.maxCoeff(&worst);
    Index& cells = grid.axes[worst].cells;
    if (cells > past_any_memory) break;
    cells += 2 + cells / 20 * 2;
  }
  return grid;
}

std::string SubcellFeatures::describe(const Grid& grid) const {
  const auto worst = std::ranges::max_element(
      features_, {}, [&](const Feature& feature) { return harm_on(feature, grid); });
  if (worst == features_.end()) return {};
  const Vector centre = (worst->box.lower + worst->box.upper) / 2;
  return fmt::format("{} varies over {:.1g} along x{} near {}", worst->whose, worst->length,
                     worst->axis, format_point(Vector(centre.head(grid.dimension()))));
}

}  // namespace gaussgap::fokker_planck
