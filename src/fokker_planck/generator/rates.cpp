#include "fokker_planck/generator/rates.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/face_rates.hpp"
#include "fokker_planck/generator/natural_walls.hpp"
#include "fokker_planck/generator/wide_stencil.hpp"
#include "parallel/petsc_log.hpp"

namespace gaussgap::fokker_planck {
namespace {

constexpr Index cells_per_chunk = 8192;

/// V at the upper end of an axis and at its lower end, level with each of these cells.
std::pair<Vector, Vector> values_at_ends(const Potential& potential, const Grid& grid,
                                         const Box& cells, Index axis) {
  Matrix points = box_centres(grid, cells);
  std::pair<Vector, Vector> values(Vector(points.rows()), Vector(points.rows()));
  points.col(axis).setConstant(grid.axes[axis].upper);
  potential.value(points, values.first);
  points.col(axis).setConstant(grid.axes[axis].lower);
  potential.value(points, values.second);
  return values;
}

/// Whether V differs between the ends of an axis by more than rounding, level with these cells.
bool ends_differ(const Dynamics& dynamics, const Grid& grid, const Box& cells, Index axis) {
  const auto [upper, lower] = values_at_ends(*dynamics.potential(), grid, cells, axis);
  for (Index i = 0; i < upper.size(); ++i) {
    const double rounding = 1e-12 / dynamics.beta() + 1e-13 * std::abs(upper[i]);
    if (std::abs(upper[i] - lower[i]) > rounding) return true;
  }
  return false;
}

}  // namespace

/// The faces above some planes of a patch's cells. Its arrays cover those cells and the next
/// along each axis.
class Generator::Chunk {
 public:
  Chunk(const Generator& generator, const Patch& patch, Range planes, double time)
      : generator_(generator),
        patch_(patch),
        cells_(patch.box().with(0, planes)),
        covered_(cells_),
        time_(time) {
    for (Index k = 0; k < cells_.dimension; ++k) {
      if (patch.wraps(k) || cells_.along(k).end < patch.box().along(k).end) ++covered_.count[k];
    }
    points_ = box_centres(generator.grid_, covered_);
    work_.resize(points_.rows());
    const Dynamics& dynamics = *generator.dynamics_;
    if (dynamics.potential() != nullptr) {
      potential_.resize(points_.rows());
      dynamics.potential()->value(points_, potential_);
      return;
    }
    drift_.resize(points_.rows(), points_.cols());
    dynamics.drift(points_, time, drift_);
    if (generator.diffusion_) return;
    diffusion_.resize(points_.rows(), points_.cols());
    dynamics.diffusion(points_, time, diffusion_);
  }

  void add_faces(Index axis, Rates& rates) {
    const Box faces = cells_.with(axis, {cells_.start[axis], covered_.along(axis).end - 1});
    if (faces.size() == 0 || generator_.grid_.axes[axis].cells == 1) return;
    Index stride = 1;
    for (Index k = axis + 1; k < covered_.dimension; ++k) stride *= covered_.count[k];
    // Entries whose cell has no next one along the axis are computed too, and never read.
    upward_.resize(points_.rows() - stride);
    downward_.resize(upward_.size());
    if (potential_.size() > 0) {
      push_by_potential(axis, stride, faces);
    } else {
      push_by_drift(axis, stride);
    }
    face_rates(generator_.scheme_, upward_.data(), downward_.data(), work_.data(), upward_.size());
    if (diffusion_.size() > 0) rates_by_cell(axis, stride);
    if (generator_.grid_.absorbs()) absorb(axis, stride);

    const Index last = faces.last_axis();
    for_each_row(faces, [&](Cell cell) {
      const Index face = covered_.offset(cell);
      const Index offset = patch_.offset(cell);
      const Index length = faces.row_length();
      const Index step = patch_.step(cell, axis, 1);
      Cell final = cell;
      final[last] += length - 1;
      const Index final_step = patch_.step(final, axis, 1);
      for (Index i = 0; i < length; ++i) {
        const double up = upward_[face + i];
        const double down = downward_[face + i];
        if (!(up + down <= largest_rate)) [[unlikely]] {
          cell[last] = faces.start[last] + i;
          refuse_inside(cell, axis, stride);
          continue;
        }
        const Index above = offset + i + (i + 1 == length ? final_step : step);
        rates.at(above, Rates::inward(axis, 0)) = up;
        rates.at(offset + i, Rates::inward(axis, 1)) = down;
        rates.at(offset + i, Rates::exit) += up;
        rates.at(above, Rates::exit) += down;
      }
    });
  }

 private:
  void push_by_potential(Index axis, Index stride, const Box& faces) {
    const Axis& along = generator_.grid_.axes[axis];
    const double scale = 1 / (along.spacing() * along.spacing());
    for (Index i = 0; i < upward_.size(); ++i) {
      upward_[i] = (potential_[i] - potential_[i + stride]) * scale;
    }
    downward_.setConstant(scale / generator_.dynamics_->beta());
    if (!generator_.tilted_ || !along.periodic()) return;
    // Across the seam the path runs to the upper end and on from the lower.
    for (Index layer = faces.start[axis]; layer < faces.along(axis).end; ++layer) {
      if (wrapped(layer + 1, along) != 0) continue;
      const Box seam = faces.with(axis, {layer, layer + 1});
      const auto ends =
          values_at_ends(*generator_.dynamics_->potential(), generator_.grid_, seam, axis);
      for_each_cell(seam, [&](const Cell& cell) {
        const Index i = seam.offset(cell);
        upward_[covered_.offset(cell)] -= (ends.first[i] - ends.second[i]) * scale;
      });
    }
  }

  /// Where D is the same on both sides of a face. Simpson's rule averages f between the centres.
  void push_by_drift(Index axis, Index stride) {
    const double spacing = generator_.grid_.axes[axis].spacing();
    Matrix midpoints = points_.topRows(upward_.size());
    midpoints.col(axis).array() += spacing / 2;
    Matrix middle(midpoints.rows(), midpoints.cols());
    generator_.dynamics_->drift(midpoints, time_, middle);
    for (Index i = 0; i < upward_.size(); ++i) {
      upward_[i] =
          (drift_(i, axis) + 4 * middle(i, axis) + drift_(i + stride, axis)) * (1 / (6 * spacing));
    }
    const double scale = 1 / (spacing * spacing);
    if (generator_.diffusion_) {
      downward_.setConstant((*generator_.diffusion_)(axis, axis) * scale);
    } else {
      downward_ = diffusion_.col(axis).head(downward_.size()) * scale;
    }
  }

  /// Where it differs, a cell's rates come from f and D at its own centre. Its mean
  /// velocity is then exactly f, even where D vanishes and the density has a pole.
  void rates_by_cell(Index axis, Index stride) {
    const double spacing = generator_.grid_.axes[axis].spacing();
    const auto diffusion = diffusion_.col(axis).array();
    Vector up = drift_.col(axis) / spacing;
    Vector down = (diffusion >= 0).select(diffusion / (spacing * spacing), NAN);
    face_rates(generator_.scheme_, up.data(), down.data(), work_.data(), up.size());
    if (!generator_.grid_.axes[axis].periodic()) {
      stop_reflection(axis, -1, up);
      stop_reflection(axis, 1, down);
    }
    for (Index i = 0; i < upward_.size(); ++i) {
      if (diffusion[i] == diffusion[i + stride] && diffusion[i] >= 0) continue;
      upward_[i] = up[i];
      downward_[i] = down[i + stride];
    }
  }

  /// A wall at which D vanishes does not push mass back, so only the drift leads away from it.
  /// `outward` is its direction, and `away` holds the rates in the other.
  void stop_reflection(Index axis, double outward, Vector& away) const {
    if (generator_.grid_.axes[axis].absorbs(outward < 0 ? 0 : 1)) return;
    const Range inside = generator_.interior_.along(axis);
    const Index layer = outward < 0 ? inside.begin : inside.end - 1;
    const Box beside = covered_.intersection(covered_.with(axis, {layer, layer + 1}));
    if (beside.size() == 0) return;
    const Axis& along = generator_.grid_.axes[axis];
    const auto diffusion_at = [&](double cells) {
      Matrix points = box_centres(generator_.grid_, beside);
      points.col(axis).array() += outward * cells * along.spacing();
      Matrix diagonals(points.rows(), points.cols());
      generator_.dynamics_->diffusion(points, time_, diagonals);
      return Vector(diagonals.col(axis));
    };
    const Vector at_wall = diffusion_at((1 - wall_probe) / 2);
    const Vector beyond = diffusion_at(1);
    for_each_cell(beside, [&](const Cell& cell) {
      const Index i = covered_.offset(cell);
      const bool passable = along.open(outward < 0 ? 0 : 1) && beyond[beside.offset(cell)] >= 0;
      if (passable || !vanishes_at_wall(at_wall[beside.offset(cell)], diffusion_(i, axis))) return;
      away[i] = std::max(-outward * drift_(i, axis), 0.0) / along.spacing();
    });
  }

  /// The density is zero at an absorbing wall, so a cell beside one jumps as if to an empty cell
  /// half as far away. Nothing leaves a sink.
  void absorb(Index axis, Index stride) {
    const Axis& along = generator_.grid_.axes[axis];
    const Box live = without_sinks(generator_.grid_, generator_.interior_);
    for (const int side : {0, 1}) {
      const Index face = side == 0 ? live.start[axis] - 1 : live.along(axis).end - 1;
      const Range held = covered_.along(axis);
      if (!along.absorbs(side) || face < held.begin || face + 1 >= held.end) continue;
      const Box beside = covered_.with(axis, {face + 1 - side, face + 2 - side});
      const Matrix points = box_centres(generator_.grid_, beside);
      Matrix drifts(points.rows(), points.cols());
      Matrix diffusions(points.rows(), points.cols());
      generator_.dynamics_->drift(points, time_, drifts);
      generator_.dynamics_->diffusion(points, time_, diffusions);
      Vector up = drifts.col(axis) / along.spacing();
      Vector down = 2 * diffusions.col(axis) / (along.spacing() * along.spacing());
      face_rates(generator_.scheme_, up.data(), down.data(), work_.data(), up.size());
      for_each_cell(beside, [&](const Cell& cell) {
        const Index i = covered_.offset(cell) - (side == 0 ? stride : 0);
        upward_[i] = side == 0 ? 0 : up[beside.offset(cell)];
        downward_[i] = side == 0 ? down[beside.offset(cell)] : 0;
      });
    }
    for (Index k = 0; k < covered_.dimension; ++k) {
      if (k == axis || generator_.grid_.axes[k].periodic()) continue;
      for (const Index layer : {live.start[k] - 1, live.along(k).end}) {
        const Box sinks = covered_.intersection(covered_.with(k, {layer, layer + 1}));
        for_each_cell(sinks, [&](const Cell& cell) {
          const Index i = covered_.offset(cell);
          if (i < upward_.size()) upward_[i] = downward_[i] = 0;
        });
      }
    }
  }

  /// Explains why a face has no rates, unless it lies in the margin.
  void refuse_inside(const Cell& cell, Index axis, Index stride) const {
    for (Index k = 0; k < cells_.dimension; ++k) {
      if (generator_.grid_.axes[k].periodic()) continue;
      const Range inside = generator_.interior_.along(k);
      if (cell[k] < inside.begin || cell[k] + (k == axis ? 1 : 0) >= inside.end) return;
    }
    const bool moving = generator_.dynamics_->depends_on_time();
    const auto place = [&](Index i, double shift) {
      Vector point = points_.row(i).transpose();
      point[axis] += shift;
      return format_point(point) + (moving ? fmt::format(", t = {:g}", time_) : "");
    };
    const Index face = covered_.offset(cell);
    for (const Index i : {face, face + stride}) {
      if (potential_.size() > 0 && !std::isfinite(potential_[i])) {
        throw InputError("the potential is not finite at {}", place(i, 0));
      }
      if (drift_.size() > 0 && !std::isfinite(drift_(i, axis))) {
        throw InputError("the drift is not finite at {}", place(i, 0));
      }
      if (diffusion_.size() > 0 && !(diffusion_(i, axis) >= 0 && diffusion_(i, axis) < HUGE_VAL)) {
        throw InputError("the diffusion is negative or not finite at {}", place(i, 0));
      }
    }
    const std::string where = place(face, generator_.grid_.axes[axis].spacing() / 2);
    if (generator_.scheme_ == RateScheme::midpoint) {
      throw InputError("midpoint rates overflow at {}; use Scharfetter-Gummel rates", where);
    }
    throw InputError("the drift is not finite at {}", where);
  }

  const Generator& generator_;
  const Patch& patch_;
  Box cells_;
  Box covered_;
  double time_;
  Matrix points_;
  Vector potential_;
  Matrix drift_;
  Matrix diffusion_;
  Vector upward_;
  Vector downward_;
  Vector work_;
};

void require_gridable(const Dynamics& dynamics, RateScheme scheme) {
  const std::optional<Matrix> diffusion = dynamics.constant_diffusion();
  if (!diffusion) return;
  for (Index j = 0; j < diffusion->rows(); ++j) {
    if (scheme == RateScheme::midpoint && (*diffusion)(j, j) == 0) {
      throw InputError("midpoint rates need a positive `diffusion` along every axis");
    }
  }
}

Generator::Generator(std::shared_ptr<const Dynamics> dynamics, Grid grid, const Box& interior,
                     RateScheme scheme, const Communicator& ranks, bool first_order)
    : dynamics_(std::move(dynamics)),
      grid_(std::move(grid)),
      interior_(interior),
      scheme_(scheme),
      diffusion_(dynamics_->constant_diffusion()) {
  require_gridable(*dynamics_, scheme);
  if (WideStencil::needed(*dynamics_, first_order)) {
    wide_ = std::make_shared<WideStencil>(*dynamics_, grid_, interior_, scheme);
  }
  if (dynamics_->potential() == nullptr) return;
  ranks.agree([&] {
    const Box slab = Box::of(grid_, ranks.share(grid_.axes[0].cells));
    for (Index k = 0; k < grid_.dimension(); ++k) {
      if (!grid_.axes[k].periodic() || slab.size() == 0) continue;
      tilted_ = tilted_ || ends_differ(*dynamics_, grid_, slab.with(k, {0, 1}), k);
    }
  });
  tilted_ = ranks.any(tilted_);
}

bool Generator::is_signed() const { return wide_ && wide_->is_signed(); }

void Generator::fill(Rates& rates, double time) const {
  if (!wide_) return fill_axes(rates, time);
  if (rates.patch().box().size() == 0) return;
  Rates axes;
  if (wide_->uses_axes()) {
    axes.reset(Patch(grid_, with_neighbours(grid_, rates.patch().box())));
    fill_axes(axes, time);
  }
  const LoggedEvent event(LogEvent::rates);
  wide_->fill(rates, axes, time);
}

void Generator::fill_axes(Rates& rates, double time) const {
  const Box& box = rates.patch().box();
  if (box.size() == 0) return;
  const LoggedEvent event(LogEvent::rates);
  const Range planes = box.along(0);
  const Index height = std::max<Index>(2, cells_per_chunk / (box.size() / planes.size()));
  for (Index first = planes.begin; first < planes.end; first += height) {
    Chunk chunk(*this, rates.patch(), {first, std::min(first + height, planes.end)}, time);
    for (Index k = 0; k < box.dimension; ++k) chunk.add_faces(k, rates);
  }
}

void Generator::verify(const Box& cells) const {
  if (cells.size() == 0) return;
  const Range planes = cells.along(0);
  const Index height = std::max<Index>(8, cells_per_chunk * planes.size() / cells.size());
  Rates rates;
  for (Index first = planes.begin; first < planes.end; first += height) {
    const Box some = cells.with(0, {first, std::min(first + height, planes.end)});
    rates.reset(Patch(grid_, with_neighbours(grid_, some)));
    fill_axes(rates, 0);
  }
}

Rates Generator::local_rates(const Field& field, double time) const {
  Rates rates;
  field.ranks().agree([&] {
    rates.reset(Patch(grid_, with_neighbours(grid_, field.box())));
    fill(rates, time);
  });
  return rates;
}

}  // namespace gaussgap::fokker_planck
