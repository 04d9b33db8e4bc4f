#include "fokker_planck/generator/window_layout.hpp"

#include <numeric>

namespace gaussgap::fokker_planck {
namespace {

/// With fewer cells, a rank spends longer on messages than it saves.
constexpr double least_cells_per_rank = 4000;
constexpr Index most_products_per_exchange = 8;

/// Describes to MPI a part of a row-major array on `whole` whose rows are `row_stride` apart.
class Subarray {
 public:
  Subarray(const Box& part, const Box& whole, Index row_stride) {
    std::array<int, max_grid_dimension> sizes{};
    std::array<int, max_grid_dimension> counts{};
    std::array<int, max_grid_dimension> starts{};
    for (Index k = 0; k < whole.dimension; ++k) {
      sizes[k] = message_count(k == whole.last_axis() ? row_stride : whole.count[k]);
      counts[k] = static_cast<int>(part.count[k]);
      starts[k] = static_cast<int>(part.start[k] - whole.start[k]);
    }
    MPI_Type_create_subarray(static_cast<int>(whole.dimension), sizes.data(), counts.data(),
                             starts.data(), MPI_ORDER_C, MPI_DOUBLE, &type_);
    MPI_Type_commit(&type_);
  }
  Subarray(const Subarray&) = delete;
  Subarray& operator=(const Subarray&) = delete;
  // MPI keeps a type until the messages that use it are complete.
  ~Subarray() { MPI_Type_free(&type_); }

  MPI_Datatype get() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

}  // namespace

WindowLayout::WindowLayout(const Grid& grid, const Outline& outline, const Communicator& ranks)
    : ranks_(ranks), box_(outline.bounds()) {
  divide(outline);
  const int rank = ranks.rank();
  own_ = part(rank);
  const bool circle = box_.dimension > 1 && grid.axes[0].periodic() && grid.axes[0].cells > 1;
  depth_ = most_products_per_exchange;
  if (circle || working_ranks_ > 1) {
    // Each product of a block repeats some of the neighbours' work, so thin slabs take few.
    for (int other = 0; other < working_ranks_; ++other) {
      depth_ = std::clamp<Index>(part(other).count[0] / 8, 1, depth_);
    }
  }
  Range planes = own_.along(0);
  if (rank < working_ranks_ && (circle || rank > 0)) {
    neighbours_[0] = (rank + working_ranks_ - 1) % working_ranks_;
    planes.begin -= depth_;
  }
  if (rank < working_ranks_ && (circle || rank + 1 < working_ranks_)) {
    neighbours_[1] = (rank + 1) % working_ranks_;
    planes.end += depth_;
  }
  patch_ = Patch(grid, box_.with(0, planes));
}

void WindowLayout::divide(const Outline& outline) {
  const Range planes = box_.along(0);
  cuts_.assign(ranks_.size() + 1, planes.end);
  cuts_[0] = planes.begin;
  if (box_.dimension == 1) return;
  const double most = std::min({outline.size() / least_cells_per_rank,
                                static_cast<double>(planes.size()) / 2, 1.0 * ranks_.size()});
  working_ranks_ = std::max(1, static_cast<int>(most));
  if (working_ranks_ == 1) return;

  std::vector<double> loads = outline.plane_loads();
  std::partial_sum(loads.begin(), loads.end(), loads.begin());
  for (int rank = 1; rank < working_ranks_; ++rank) {
    const double share = loads.back() * rank / working_ranks_;
    const Index even = std::upper_bound(loads.begin(), loads.end(), share) - loads.begin();
    cuts_[rank] = std::clamp(even, cuts_[rank - 1] + 2, planes.end - 2 * (working_ranks_ - rank));
  }
}

void WindowLayout::load(const Field& field, double* array) const {
  transfer(field, field.values().data(), array + lanes, true);
}

void WindowLayout::store(const double* array, Field& field) const {
  transfer(field, array + lanes, field.values().data(), false);
}

void WindowLayout::transfer(const Field& field, const double* from, double* to,
                            bool loading) const {
  constexpr int tag = 2;
  const Box slab = local_box(field);
  const Index row_stride =
      box_.dimension > 1 ? patch_.stride(box_.dimension - 2) : patch_.box().row_length();
  std::vector<MPI_Request> requests;
  const auto post = [&](const Subarray& type, int other, bool sending) {
    MPI_Request* request = &requests.emplace_back();
    if (sending) {
      MPI_Isend(from, 1, type.get(), other, tag, ranks_.get(), request);
    } else {
      MPI_Irecv(to, 1, type.get(), other, tag, ranks_.get(), request);
    }
  };
  for (int other = 0; other < ranks_.size(); ++other) {
    if (other == ranks_.rank()) continue;
    const Box theirs = slab.intersection(part(other));
    const Box mine =
        own_.intersection(box_.with(0, {field.cuts()[other], field.cuts()[other + 1]}));
    if (theirs.size() > 0) post(Subarray(theirs, slab, slab.row_length()), other, loading);
    if (mine.size() > 0) post(Subarray(mine, patch_.box(), row_stride), other, !loading);
  }
  const Box local = slab.intersection(own_);
  for_each_row(local, [&](const Cell& first) {
    const Index in_field = slab.offset(first);
    const Index in_patch = patch_.offset(first) - lanes;
    std::copy_n(from + (loading ? in_field : in_patch), local.row_length(),
                to + (loading ? in_patch : in_field));
  });
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

void WindowLayout::begin_exchange(double* array) {
  constexpr int tag = 3;
  const Index count = depth_ * patch_.stride(0);
  // A row that wraps has a copy of its last cell just before its first.
  if (patch_.wraps(box_.last_axis())) array -= lanes;
  for (const int side : {0, 1}) {
    if (!has_neighbour(side)) continue;
    double* edge = array + patch_.offset(own_.start) + side * own_.count[0] * patch_.stride(0);
    const double* inner = edge - side * count;
    outgoing_[side].assign(inner, inner + count);
    MPI_Irecv(edge - (1 - side) * count, message_count(count), MPI_DOUBLE, neighbours_[side],
              tag + side, ranks_.get(), &requests_.emplace_back());
    MPI_Isend(outgoing_[side].data(), message_count(count), MPI_DOUBLE, neighbours_[side],
              tag + 1 - side, ranks_.get(), &requests_.emplace_back());
  }
}

void WindowLayout::end_exchange() {
  if (requests_.empty()) return;
  MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  requests_.clear();
}

}  // namespace gaussgap::fokker_planck
