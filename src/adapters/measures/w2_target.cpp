#include "adapters/measures/w2_target.hpp"

#include <algorithm>
#include <cmath>

#include "comparison/continuum/distance.hpp"
#include "comparison/continuum/mesh_bracket.hpp"
#include "comparison/laws.hpp"
#include "fokker_planck/grid_choice/automatic_grid.hpp"

namespace gaussgap::w2 {

using fokker_planck::GibbsLaw;

Queue::Task distance_to_target(const GridTarget& target, const Grid& grid, LazyMasses masses,
                               const Queue& queue) {
  const Field& logarithms = *target.logarithms();
  LazyMasses own = widened(exponentials(queue.collect(logarithms)), logarithms.grid(), grid);
  return [exact = exact_distance(grid, std::move(masses), std::move(own), queue),
          outside = target.outside()](const Communicator& team) {
    return std::vector{std::isinf(outside) ? outside : std::hypot(exact(team).front(), outside)};
  };
}

/// Up to three estimates, each made only if the one before leaves a wide error: the bracket along
/// the axes of the law's mesh, that of equal cells, and the bracket along the Gaussian's own axes.
class TargetDistance::Estimates {
 public:
  Estimates(const GibbsLaw& law, const std::vector<Well>& wells, const Dynamics& dynamics,
            const Grid& grid)
      : law_(law), wells_(wells), dynamics_(dynamics), grid_(grid) {
    const Index size = grid.dimension();
    if (law.tails != GibbsLaw::Tails::finite_variance) return;
    if (law.error < most_error) {
      along_axes_.emplace(law.mesh, law.axes, law.moments, law.error);
    }
    if (size > 1) sample_on_equal_cells();
  }

  bool any() const { return along_axes_ || !samples_.empty(); }

  continuum::Estimate to(const Gaussian& gaussian) const {
    if (law_.tails == GibbsLaw::Tails::infinite_variance) return {HUGE_VAL, 0};
    if (!any()) return {NAN, NAN};
    std::optional<continuum::Estimate> best;
    const auto add = [&](const continuum::Estimate& other) {
      best = best ? continuum::overlap(*best, other) : other;
    };
    if (along_axes_) add(along_axes_->distance(gaussian));
    if (!samples_.empty() && !(best && best->error < 1e-5 * best->value)) {
      const continuum::Estimate estimate = continuum::extrapolated_distance(samples_, gaussian);
      add({estimate.value, estimate.error + unsampled_});
    }
    const double spread = std::sqrt(law_.moments.covariance.trace());
    if (grid_.dimension() == 1 || best->error < std::max(3e-3 * best->value, 1e-3 * spread) ||
        (!samples_.empty() && unsampled_ < best->error / 4)) {
      return *best;
    }
    const Matrix basis = continuum::whitening_basis(law_.moments, gaussian);
    const GibbsLaw turned(*dynamics_.potential(), dynamics_.beta(), wells_, grid_, basis, 1e-5);
    // Along other axes a mesh may miss what the first one found.
    const double missed = std::abs(turned.log_integral - law_.log_integral) +
                          2 * bures_distance(turned.moments, law_.moments) / spread;
    const double error = turned.error + law_.error + missed;
    if (error < most_error) {
      add(continuum::MeshBracket(turned.mesh, basis, law_.moments, error).distance(gaussian));
    }
    return *best;
  }

 private:
  /// Past this, a mesh's estimate of its own error says little.
  static constexpr double most_error = 0.25;

  /// On the widest box that can be afforded, with cells that resolve every well even when doubled.
  void sample_on_equal_cells() {
    const Index size = grid_.dimension();
    const double comfortable = fokker_planck::comfortable_cells(size);
    const double flow_cells = fokker_planck::cell_count(grid_);
    const Vector spacings =
        (fokker_planck::well_widths(wells_that_weigh(), size) * (size > 2 ? 0.9 : 0.5))
            .cwiseMin(law_.extent(1e-3).width() / (size > 2 ? 8 : 24));
    for (const double tail : {1e-12, 1e-9, 1e-7, 1e-5}) {
      const fokker_planck::Extent box = law_.extent(tail);
      Grid grid = fokker_planck::with_spacings(box.divided(std::vector<Index>(size, 8)), spacings);
      const double cells = fokker_planck::cell_count(grid);
      if (cells > std::max(flow_cells, 2 * comfortable)) continue;
      const double gain = std::pow(std::min(flow_cells, comfortable) / cells, 1.0 / size);
      for (Axis& axis : grid.axes) {
        axis.cells = static_cast<Index>(static_cast<double>(axis.cells) * std::max(gain, 1.0));
      }
      sample_on(grid);
      return;
    }
  }

  std::vector<Well> wells_that_weigh() const {
    std::vector<Well> kept = wells_;
    std::erase_if(kept, [&](const Well& well) { return well.log_mass < law_.log_integral - 18; });
    return kept;
  }

  void sample_on(const Grid& finest) {
    std::vector<Grid> grids = continuum::companion_grids(finest);
    grids.insert(grids.begin(), finest);
    for (const Grid& grid : grids) {
      Field logs(grid, Communicator::self());
      evaluate(
          [&](const PointsIn& points, VectorOut values) {
            dynamics_.potential()->value(points, values);
            for (double& value : values) {
              value = std::isfinite(value) ? -dynamics_.beta() * value : -HUGE_VAL;
            }
          },
          logs);
      samples_.push_back(continuum::Density(grid, {logs.values().begin(), logs.values().end()}));
    }
    // What lies outside the box moves about as far as it is from the mean. What the cells miss
    // within it shows in the moments, of which it changes a good part.
    const double spread = std::sqrt(law_.moments.covariance.trace());
    const double outside = 2 * static_cast<double>(finest.dimension()) *
                           law_.spread_outside(fokker_planck::Extent::of(finest));
    const double misfit = bures_distance(samples_[0].moments(), law_.moments);
    unsampled_ = spread * std::sqrt(outside) + 4 * std::max(0.0, misfit - law_.error * spread);
  }

  const GibbsLaw& law_;
  const std::vector<Well>& wells_;
  const Dynamics& dynamics_;
  Grid grid_;
  std::optional<continuum::MeshBracket> along_axes_;
  std::vector<continuum::Density> samples_;  ///< on a grid, and then on its companions
  double unsampled_ = 0;                     ///< how far the first may be from the target
};

TargetDistance::TargetDistance(const GridTarget& target, const Dynamics& dynamics, const Grid& grid,
                               const Communicator& ranks) {
  const GibbsLaw& law = target.law();
  const std::vector<Well>& wells = target.wells();
  ranks.agree([&] { estimates_ = std::make_shared<Estimates>(law, wells, dynamics, grid); });
  if (law.tails == GibbsLaw::Tails::infinite_mass) {
    why_missing_ = "exp(-beta V) is not normalisable";
  } else if (law.tails == GibbsLaw::Tails::finite_variance && !estimates_->any()) {
    why_missing_ = "the target's second moment could not be integrated";
  }
}

Queue::Task TargetDistance::to(const Gaussian& gaussian, double other_errors) const {
  return [estimates = estimates_, gaussian, other_errors](const Communicator& /*team*/) {
    const continuum::Estimate estimate = estimates->to(gaussian);
    return std::vector{estimate.value,
                       std::isinf(estimate.value) ? 0 : estimate.error + other_errors};
  };
}

}  // namespace gaussgap::w2
