#include "fokker_planck/generator/window_layout.hpp"

#include "parallel/petsc_log.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// With fewer cells, a rank spends longer on messages than it saves.
constexpr double least_cells_per_rank = 4000;
constexpr Index most_products_per_exchange = 8;
/// Each product of a block repeats some of the neighbours' work, so thin parts take few.
constexpr Index layers_per_halo_layer = 8;

/// The products pass along the first axis as a wave, which cannot wrap.
bool needs_halo(const Grid& grid, const Box& box, const Box& part, Index axis) {
  const bool circle = grid.axes[axis].periodic() && grid.axes[axis].cells > 1;
  return part.size() > 0 &&
         (part.count[axis] < box.count[axis] || (circle && axis == 0 && box.dimension > 1));
}

Index halo_depth(const Grid& grid, const Box& box, const Partition& parts) {
  Index depth = most_products_per_exchange;
  for (const Box& part : parts.boxes()) {
    Index axes = 0;
    Index thinnest = box.size();
    for (Index k = 0; k < box.dimension; ++k) {
      if (!needs_halo(grid, box, part, k)) continue;
      ++axes;
      thinnest = std::min(thinnest, part.count[k]);
    }
    if (axes == 0) continue;
    depth =
        std::clamp<Index>(thinnest / (layers_per_halo_layer * std::min<Index>(axes, 2)), 1, depth);
  }
  return depth;
}

Patch patch_around(const Grid& grid, const Box& box, const Box& part, Index depth) {
  Box wider = part;
  for (Index k = 0; k < box.dimension; ++k) {
    if (!needs_halo(grid, box, part, k)) continue;
    Range range{part.start[k] - depth, part.along(k).end + depth};
    if (!grid.axes[k].periodic()) {
      range = {std::max(range.begin, box.start[k]), std::min(range.end, box.along(k).end)};
    }
    wider = wider.with(k, range);
  }
  return {grid, wider};
}

Layout layout_in(const Patch& patch, const Box& cells) {
  Layout layout{.box = cells, .first = patch.offset(cells.start)};
  for (Index k = 0; k < cells.dimension; ++k) layout.strides[k] = patch.stride(k);
  return layout;
}

}  // namespace

Partition divide_window(const Outline& outline, const Communicator& ranks) {
  const Box box = outline.bounds();
  const bool shared = box.dimension > 1 && ranks.size() > 1;
  const double working =
      shared ? std::clamp(outline.size() / least_cells_per_rank, 1.0, 1.0 * ranks.size()) : 1;
  return Partition::bisected(
      box, ranks.size(), static_cast<int>(working),
      [&](const Box& part, Index axis) { return outline.loads(part, axis); });
}

WindowLayout::WindowLayout(const Box& box, Partition parts, const Field& like)
    : parts_(std::move(parts)),
      rank_(like.ranks().rank()),
      depth_(halo_depth(like.grid(), box, parts_)),
      patch_(patch_around(like.grid(), box, own(), depth_)),
      from_field_(like, {layout_in(patch_, own())}) {
  const auto patch_of = [&](int rank) {
    return patch_around(like.grid(), box, parts_[rank], depth_);
  };
  if (patch_of(0).box() == parts_[0]) return;
  halo_.emplace(
      like.grid(), like.ranks(), [&](int rank) { return layout_in(patch_of(rank), parts_[rank]); },
      std::vector{layout_in(patch_, patch_.box())});
}

void WindowLayout::load(const Field& field, double* array) const {
  const LoggedEvent event(LogEvent::window_values);
  from_field_.fetch(field.values().data(), array);
}

void WindowLayout::store(const double* array, Field& field) const {
  const LoggedEvent event(LogEvent::window_values);
  from_field_.put_back(array, field.values().data());
}

void WindowLayout::exchange(double* array) const {
  if (!halo_) return;
  const LoggedEvent event(LogEvent::halo);
  halo_->fetch(array, array);
}

}  // namespace gaussgap::fokker_planck
