#include "fokker_planck/generator/natural_walls.hpp"

#include <cmath>

#include "fokker_planck/generator/domain.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// The dynamics at time 0 along one axis through a point.
class AxisProbe {
 public:
  struct Reading {
    bool defined;
    double drift;
    double diffusion;
  };

  AxisProbe(const Dynamics& dynamics, const Vector& through, Index axis)
      : dynamics_(dynamics), through_(through), axis_(axis) {}

  Reading at(double coordinate) const {
    Matrix point = through_.transpose();
    point(0, axis_) = coordinate;
    Matrix drift(1, point.cols());
    Matrix diffusion(1, point.cols());
    dynamics_.drift(point, 0, drift);
    dynamics_.diffusion(point, 0, diffusion);
    Vector value = Vector::Zero(1);
    if (dynamics_.potential() != nullptr) dynamics_.potential()->value(point, value);
    const bool defined = !drift.hasNaN() && !value.hasNaN() && (diffusion.array() >= 0).all();
    return {defined, drift(0, axis_), diffusion(0, axis_)};
  }

  /// `step` is the first of the search, and has its direction.
  double wall(double step) const {
    const double none = std::copysign(HUGE_VAL, step);
    const double origin = through_[axis_];
    if (!at(origin).defined) return none;
    double inside = origin;
    double outside = origin + step;
    for (int doublings = 0; at(outside).defined; ++doublings) {
      if (doublings == most_doublings) return none;
      inside = outside;
      outside = origin + 2 * (outside - origin);
    }
    for (int halvings = 0; halvings < halvings_to_rounding; ++halvings) {
      const double middle = (inside + outside) / 2;
      (at(middle).defined ? inside : outside) = middle;
    }
    if (std::abs(inside) < 1e-15 * std::abs(origin)) inside = 0;
    return holds(inside, (origin - inside) / 100) ? inside : none;
  }

 private:
  static constexpr int most_doublings = 60;
  static constexpr int halvings_to_rounding = 120;

  /// Either the noise dies and the drift does not lead out, or the drift repels as a pole does.
  bool holds(double wall, double inward) const {
    const Reading near = at(wall + wall_probe * inward);
    const Reading far = at(wall + inward);
    const double push = near.drift * inward;
    if (vanishes_at_wall(near.diffusion, far.diffusion) || far.diffusion == 0) {
      return push >= -8 * wall_probe * std::abs(far.drift * inward);
    }
    return wall_probe * push >= near.diffusion / 4;
  }

  const Dynamics& dynamics_;
  const Vector& through_;
  Index axis_;
};

}  // namespace

Extent natural_walls(const Dynamics& dynamics, const Extent& start) {
  const Vector middle = (start.lower + start.upper) / 2;
  Extent walls = start;
  for (Index k = 0; k < middle.size(); ++k) {
    const AxisProbe probe(dynamics, middle, k);
    walls.lower[k] = probe.wall(-start.width()[k] / 16);
    walls.upper[k] = probe.wall(start.width()[k] / 16);
  }
  return walls;
}

Grid confined(Grid grid, const Extent& walls) {
  const Grid padded = Domain::with_margins(grid);
  for (Index k = 0; k < grid.dimension(); ++k) {
    if (grid.axes[k].boundary != Boundary::open) continue;
    if (padded.axes[k].lower < walls.lower[k]) grid.axes[k].lower = walls.lower[k];
    if (padded.axes[k].upper > walls.upper[k]) grid.axes[k].upper = walls.upper[k];
  }
  return grid;
}

}  // namespace gaussgap::fokker_planck
