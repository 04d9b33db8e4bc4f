#include "fokker_planck/generator/rates.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "fokker_planck/generator/natural_walls.hpp"
#include "numerics/simd/vector_math.hpp"
#include "parallel/petsc_log.hpp"

namespace gaussgap::fokker_planck {
namespace {

constexpr Index cells_per_chunk = 8192;
constexpr double largest_rate = 1e290;

Index wrapped(Index cell, const Axis& axis) {
  return (cell % axis.cells + axis.cells) % axis.cells;
}

/// The centres of a box's cells, in row-major order.
Matrix box_centres(const Grid& grid, const Box& box) {
  Matrix points(box.size(), box.dimension);
  Index run = 1;
  for (Index k = box.last_axis(); k >= 0; --k) {
    double* column = points.col(k).data();
    const Axis& axis = grid.axes[k];
    const double spacing = axis.spacing();
    Index layer = wrapped(box.start[k], axis);
    for (Index i = 0; i < box.count[k]; ++i) {
      std::fill_n(column + i * run, run, axis.lower + (static_cast<double>(layer) + 0.5) * spacing);
      if (++layer == axis.cells) layer = 0;
    }
    run *= box.count[k];
    for (Index i = run; i < points.rows(); i += run) std::copy_n(column, run, column + i);
  }
  return points;
}

/// A box and one more layer on each side that is not a wall. A whole circle needs none.
Box with_neighbours(const Grid& grid, Box box) {
  for (Index k = 0; k < box.dimension && box.size() > 0; ++k) {
    const Axis& axis = grid.axes[k];
    if (box.count[k] == axis.cells) continue;
    const Range wider{box.start[k] - 1, box.along(k).end + 1};
    box = box.with(k, axis.periodic() ? wider
                                      : Range{std::max<Index>(wider.begin, 0),
                                              std::min(wider.end, axis.cells)});
  }
  return box;
}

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

/// Turns each face's `push` (drift / dx) and `spread` (D / dx^2) into its rates, upward in `push`
/// and downward in `spread`.
GAUSSGAP_VECTORISED void face_rates(RateScheme scheme, double* push, double* spread, double* work,
                                    Index count) {
  const bool midpoint = scheme == RateScheme::midpoint;
  const double share = midpoint ? 0.5 : 1.0;
  const auto peclet = [&](Index i) { return std::abs(push[i]) / std::max(spread[i], 1e-300); };
  for (Index i = 0; i < count; ++i) work[i] = -share * peclet(i);
  vector_math::exp({work, static_cast<std::size_t>(count)});
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const double z = peclet(i);
    const double square = z * z;
    const double series =
        1 + z / 2 +
        square * (1. / 12 + square * (-1. / 720 + square * (1. / 30240 - square / 1209600)));
    const double fitted = z < 0.1 ? spread[i] * series : std::abs(push[i]) / (1 - work[i]);
    const double downhill = midpoint ? spread[i] / work[i] : fitted;
    const double uphill = (midpoint ? spread[i] : downhill) * work[i];
    const bool rises = push[i] < 0;
    push[i] = rises ? uphill : downhill;
    spread[i] = rises ? downhill : uphill;
  }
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
      const bool passable = along.boundary == Boundary::open && beyond[beside.offset(cell)] >= 0;
      if (passable || !vanishes_at_wall(at_wall[beside.offset(cell)], diffusion_(i, axis))) return;
      away[i] = std::max(-outward * drift_(i, axis), 0.0) / along.spacing();
    });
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
    for (Index k = 0; k < j; ++k) {
      if ((*diffusion)(j, k) != 0) throw InputError("a grid takes only a diagonal `diffusion`");
    }
    if (scheme == RateScheme::midpoint && (*diffusion)(j, j) == 0) {
      throw InputError("midpoint rates need a positive `diffusion` along every axis");
    }
  }
}

Generator::Generator(std::shared_ptr<const Dynamics> dynamics, Grid grid, const Box& interior,
                     RateScheme scheme, const Communicator& ranks)
    : dynamics_(std::move(dynamics)),
      grid_(std::move(grid)),
      interior_(interior),
      scheme_(scheme),
      diffusion_(dynamics_->constant_diffusion()) {
  require_gridable(*dynamics_, scheme);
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

void Generator::fill(Rates& rates, double time) const {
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
    fill(rates, 0);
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
