#include "fokker_planck/analysis/attractors.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numbers>

#include "formula/graph.hpp"
#include "grid/box.hpp"
#include "target/formula_drift.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// Points of any dimension are padded with zeros, so that no step allocates.
using Point = Eigen::Matrix<double, max_grid_dimension, 1>;
using Square = Eigen::Matrix<double, max_grid_dimension, max_grid_dimension>;

/// A step errs by this share of the distance from its path's anchor, which makes a turn some thirty
/// steps. A path has four stages, of which the last two are compared.
constexpr double step_tolerance = 1e-3;
constexpr int steps_per_stage = 200;
/// In widths of the box. The swings of a stiff spring stay far below it.
constexpr double escaped = 1e20;
/// Likewise: where a path starts that leaves a source.
constexpr double beside_source = 1e-4;

Point padded(const Vector& point, double rest = 0) {
  Point result = Point::Constant(rest);
  result.head(point.size()) = point;
  return result;
}

struct Path {
  Point anchor;
  double least_scale = 0;
  Point origin;
  Point place = origin;
  double step = 0;
  bool ended = false;
  /// The corners of the boxes around this stage and the one before.
  Point lower = place;
  Point upper = place;
  Point lower_before = place;
  Point upper_before = place;
  double contraction = 0;  ///< of volume in this stage, as a logarithm
};

/// The stable zeros of the reversed drift. A cycle in the plane surrounds one of them or a well.
std::vector<Well> sources_of(const Dynamics& dynamics) {
  const Index size = dynamics.dimension();
  if (size == 1 || dynamics.drift_formula() == nullptr) return {};
  formula::Expressions reversed = dynamics.drift_formula()->expressions();
  for (formula::NodeId& root : reversed.roots) root = reversed.graph.scaled(-1, root);
  const Matrix noise = Matrix::Identity(size, size);
  return find_wells(FormulaDrift(Formula(std::move(reversed)), noise)).found;
}

class Paths {
 public:
  Paths(const Dynamics& dynamics, const Grid& grid, const std::vector<Well>& wells)
      : dynamics_(dynamics),
        grid_(grid),
        wells_(wells),
        size_(grid.dimension()),
        widths_(padded(Extent::of(grid).width(), 1)) {
    const Point centre = padded(Extent::of(grid).lower + Extent::of(grid).width() / 2);
    constexpr int seeds = 96;
    constexpr double nearest = 0.03;
    constexpr double farthest = 1000;
    for (int seed = 0; seed < seeds; ++seed) {
      const double radius = nearest * std::pow(farthest / nearest, seed / (seeds - 1.0));
      paths_.push_back({centre, nearest, walled(centre + radius * direction(seed))});
    }
    for (const Well& source : sources_of(dynamics)) {
      const Point place = walled(padded(source.place));
      paths_.push_back({place, beside_source, walled(place + beside_source * direction(0))});
      if (paths_.size() == 2 * std::size_t{seeds}) break;
    }
  }

  Attractors follow() {
    for (int stage = 0; stage < 4; ++stage) {
      for (Path& path : paths_) {
        path.lower_before = std::exchange(path.lower, path.place);
        path.upper_before = std::exchange(path.upper, path.place);
        path.contraction = 0;
      }
      for (int step = 0; step < steps_per_stage && !paths_.empty(); ++step) {
        advance();
        std::erase_if(paths_, [](const Path& path) { return path.ended; });
      }
    }
    for (const Path& path : paths_) {
      // A spiral that loses volume shrinks, however slowly it does so by the turn.
      const double change =
          length(path.lower - path.lower_before) + length(path.upper - path.upper_before);
      const double lost = std::min(std::abs(path.contraction), 1.0);
      const bool stays = lost > 0.1 && change < 0.1 * lost * length(path.upper - path.lower);
      if (stays || path.least_scale == beside_source) record(path.lower, path.upper);
    }
    return found_;
  }

 private:
  double length(const Point& offset) const { return offset.cwiseQuotient(widths_).norm(); }

  /// Of unit length in widths of the box, and well spread as `seed` counts up.
  Point direction(int seed) const {
    constexpr std::array roots{std::numbers::phi, std::numbers::sqrt2, std::numbers::sqrt3,
                               std::numbers::pi};
    Point offset = Point::Zero();
    for (Index k = 0; k < size_; ++k) offset[k] = std::fmod((seed + 1) * roots[k], 1.0) - 0.5;
    return offset.normalized().cwiseProduct(widths_);
  }

  Point walled(Point point) const {
    for (Index k = 0; k < size_; ++k) {
      const Axis& axis = grid_.axes[k];
      if (axis.periodic())
        point[k] -= widths_[k] * std::floor((point[k] - axis.lower) / widths_[k]);
      if (!axis.open(0)) point[k] = std::max(point[k], axis.lower);
      if (!axis.open(1)) point[k] = std::min(point[k], axis.upper);
    }
    return point;
  }

  void record(const Point& lower, const Point& upper) {
    const Extent box{lower.head(size_), upper.head(size_)};
    for (Extent& known : found_.cycles) {
      const double apart =
          length(lower - padded(known.lower)) + length(upper - padded(known.upper));
      if (apart > 0.2 * length(upper - lower) + 1e-6) continue;
      known.include(box);
      return;
    }
    found_.cycles.push_back(box);
  }

  bool in_a_well(const Point& point) const {
    return std::ranges::any_of(wells_, [&](const Well& well) {
      for (Index k = 0; k < size_; ++k) {
        const double reach = std::max(std::sqrt(well.covariance(k, k)), 1e-3 * widths_[k]);
        if (!(std::abs(point[k] - well.place[k]) < reach)) return false;
      }
      return true;
    });
  }

  /// One step of every path by Shampine and Reichelt's linearly implicit pair, since a drift is
  /// stiff far out.
  void advance() {
    constexpr double gamma = 1 / (2 + std::numbers::sqrt2);
    const Index count = std::ssize(paths_);
    Matrix points(count, size_);
    Matrix jacobians(count, size_ * size_);
    const auto drifts_at = [&](const auto& place_of) {
      for (Index i = 0; i < count; ++i) points.row(i) = Point(place_of(i)).head(size_);
      Eigen::Matrix<double, Eigen::Dynamic, max_grid_dimension> drifts(count, max_grid_dimension);
      drifts.setZero();
      dynamics_.drift(points, 0, drifts.leftCols(size_));
      return Eigen::Matrix<double, max_grid_dimension, Eigen::Dynamic>(drifts.transpose());
    };
    const auto first = drifts_at([&](Index i) { return paths_[i].place; });
    dynamics_.jacobian(points, 0, jacobians);
    std::vector<Square> slopes(count, Square::Zero());
    std::vector<Square> inverses(count);
    std::vector<Point> predicted(count);
    std::vector<Point> corrected(count);
    const auto middle = drifts_at([&](Index i) -> Point {
      Path& path = paths_[i];
      for (Index j = 0; j < size_ * size_; ++j) slopes[i](j / size_, j % size_) = jacobians(i, j);
      if (path.step == 0) path.step = 0.01 * path.least_scale / length(first.col(i));
      inverses[i] = (Square::Identity() - path.step * gamma * slopes[i]).inverse();
      predicted[i] = inverses[i] * first.col(i);
      return path.place + path.step / 2 * predicted[i];
    });
    const auto last = drifts_at([&](Index i) -> Point {
      corrected[i] = inverses[i] * (middle.col(i) - predicted[i]) + predicted[i];
      return paths_[i].place + paths_[i].step * corrected[i];
    });
    for (Index i = 0; i < count; ++i) {
      const Point third =
          inverses[i] * (last.col(i) - (6 + std::numbers::sqrt2) * (corrected[i] - middle.col(i)) -
                         2 * (predicted[i] - first.col(i)));
      paths_[i].ended = !first.col(i).allFinite() || !std::isfinite(paths_[i].step);
      if (paths_[i].ended) continue;
      take(paths_[i], corrected[i], (predicted[i] - 2 * corrected[i] + third) / 6, slopes[i]);
    }
  }

  void take(Path& path, const Point& velocity, const Point& velocity_error, const Square& slope) {
    const double scale = length(path.place - path.anchor) + path.least_scale;
    const double excess = path.step * length(velocity_error) / (step_tolerance * scale);
    if (excess <= 1) {
      path.place = walled(path.place + path.step * velocity);
      path.lower = path.lower.cwiseMin(path.place);
      path.upper = path.upper.cwiseMax(path.place);
      path.contraction -= path.step * slope.trace();
      const bool at_rest = path.step * slope.norm() > 1e30;
      const bool captured = in_a_well(path.place);
      if (scale > escaped && !found_.escape) found_.escape = path.origin.head(size_);
      if (at_rest && !captured) record(path.place, path.place);
      path.ended = scale > escaped || at_rest || captured;
    }
    path.step *= std::isnan(excess) ? 0.1 : std::clamp(0.85 / std::cbrt(excess), 0.1, 5.0);
  }

  const Dynamics& dynamics_;
  const Grid& grid_;
  const std::vector<Well>& wells_;
  Index size_;
  Point widths_;
  std::vector<Path> paths_;
  Attractors found_;
};

}  // namespace

Attractors find_attractors(const Dynamics& dynamics, const Grid& grid,
                           const std::vector<Well>& wells) {
  // Under a contracting drift all paths meet.
  if (dynamics.constants().alpha.value_or(0) > 0) return {};
  Attractors found = Paths(dynamics, grid, wells).follow();
  // A noise that varies may vanish on the way, and so keep the flow from ever getting there.
  if (!dynamics.constant_diffusion()) found.escape.reset();
  return found;
}

}  // namespace gaussgap::fokker_planck
