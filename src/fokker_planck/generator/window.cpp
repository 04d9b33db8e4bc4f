#include "fokker_planck/generator/window.hpp"

#include "numerics/simd/vector_math.hpp"
#include "parallel/petsc_log.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// The steps from a row to its neighbours along each axis but the last.
StencilRow empty_row(const Patch& patch, const Cell& first) {
  StencilRow row{.offset = patch.offset(first)};
  for (Index k = 0; k < patch.box().last_axis(); ++k) {
    for (const int side : {0, 1}) row.steps[2 * k + side] = patch.step(first, k, side);
  }
  return row;
}

/// The row's cells that are within an outline, counted from its first.
Range within(const Outline& outline, const Box& box, const Cell& first) {
  const Range cells = outline.row(first);
  const Index start = box.start[box.last_axis()];
  return {std::max<Index>(cells.begin - start, 0), std::min(cells.end - start, box.row_length())};
}

/// On some rows, and `beyond` cells past each of their ends.
GAUSSGAP_VECTORISED void scale_into(const double* from, double factor, double* to,
                                    std::span<const StencilRow> rows, Index beyond) {
  for (const StencilRow& row : rows) {
    const Index end = row.offset + row.length + beyond;
    for (Index i = row.offset - beyond; i < end; ++i) to[i] = factor * from[i];
  }
}

GAUSSGAP_VECTORISED void to_probabilities(std::span<double> rates, Index slots, double rate) {
  const double scale = 1 / rate;
  for (double* line = rates.data(); line != rates.data() + rates.size(); line += slots * lanes) {
    for (Index i = 0; i < lanes; ++i) line[i] = std::max(0.0, 1 - line[i] * scale);
    for (Index i = lanes; i < slots * lanes; ++i) line[i] *= scale;
  }
}

}  // namespace

void Window::lay_out(const Outline& extent, const Field& like) {
  Partition parts = divide_window(extent, ranks_);
  if (layout_ && layout_->parts() == parts) return;
  layout_.emplace(extent.bounds(), std::move(parts), like);
  const Index size = layout_->patch().size();
  require_petsc_indices(ranks_.sum(static_cast<double>(size)), "cells");
  polynomial_ =
      shell_matrix(ranks_, size, size, [this](auto* in, auto* out) { multiply(in, out); });
  for (OwnedVec* vector : {&in_, &out_}) {
    check_petsc(VecCreateMPIWithArray(ranks_.get(), 1, static_cast<PetscInt>(size), PETSC_DETERMINE,
                                      nullptr, vector->out()));
  }
}

void Window::cover(const Outline& extent, const RateSource& source, const Field& values) {
  lay_out(extent, values);
  const Patch& patch = layout_->patch();
  rate_ = 0;
  ranks_.agree([&] {
    rates_.reset(patch);
    source(rates_);
    values_.assign_zeros(patch.size(), 11);
    other_values_.assign_zeros(patch.size(), 29);
    work_.assign_zeros(patch.size(), 47);
  });
  load(values);
}

void Window::load(const Field& values) {
  layout_->load(values, values_.data());
  refresh_copies(values_.data());
}

void Window::refresh_copies(double* array) const {
  layout_->exchange(array);
  const Patch& patch = layout_->patch();
  if (!patch.wraps(patch.box().last_axis())) return;
  const Index length = patch.box().row_length();
  for_each_row(patch.box(), [&](const Cell& first) {
    double* row = array + patch.offset(first);
    row[-1] = row[length - 1];
    row[length] = row[0];
  });
}

double Window::largest_exit(const Outline& outline) const {
  const Box& own = layout_->own();
  double largest = 0;
  for_each_row(own, [&](const Cell& first) {
    const Index offset = rates_.patch().offset(first);
    const Range cells = within(outline, own, first);
    for (Index i = offset + cells.begin; i < offset + cells.end; ++i) {
      largest = std::max(largest, rates_.at(i, Rates::exit));
    }
  });
  return ranks_.max(largest);
}

double Window::needed_rate(const Significance& significance) const {
  const Patch& patch = rates_.patch();
  const Box& own = layout_->own();
  const double unit = rate_ > 0 ? rate_ : 1;
  double needed = 0;
  for_each_row(own, [&](const Cell& first) {
    const StencilRow row = empty_row(patch, first);
    for (Index i = row.offset; i < row.offset + own.row_length(); ++i) {
      const double stored = rates_.at(i, Rates::exit);
      const double exit = rate_ > 0 ? (1 - stored) * rate_ : stored;
      if (exit <= needed) continue;
      const Index last = own.last_axis();
      double inflow = rates_.at(i, Rates::inward(last, 0)) * values_[i - 1] +
                      rates_.at(i, Rates::inward(last, 1)) * values_[i + 1];
      for (Index j = 0; j < 2 * last; ++j)
        inflow += rates_.at(i, 1 + j) * values_[i + row.steps[j]];
      if (values_[i] + inflow * unit * significance.span > significance.mass) needed = exit;
    }
  });
  return ranks_.max(needed);
}

std::vector<char> Window::live_cells(const Outline& outline) const {
  const Patch& patch = rates_.patch();
  std::vector<char> live(patch.size());
  for_each_row(patch.box(), [&](const Cell& first) {
    const Index offset = patch.offset(first);
    const Range cells = within(outline, patch.box(), first);
    for (Index i = offset + cells.begin; i < offset + cells.end; ++i) {
      live[i] = static_cast<char>(rates_.at(i, Rates::exit) <= rate_);
    }
  });
  return live;
}

void Window::close_cell(const Cell& cell, const std::vector<char>& live, bool too_fast) {
  const Patch& patch = rates_.patch();
  const Index offset = patch.offset(cell);
  const bool own = layout_->own().contains(cell);
  for (Index k = 0; k < patch.box().dimension; ++k) {
    for (const int side : {0, 1}) {
      double& rate = rates_.at(offset, Rates::inward(k, side));
      const Index from = offset + patch.step(cell, k, side);
      if (own && live[from] != 0) drains_.push_back({from, rate, too_fast});
      rate = 0;
    }
  }
  values_[offset] = 0;
}

double Window::uniformise(const Outline& outline, double rate) {
  const Patch& patch = rates_.patch();
  const Box& box = patch.box();
  const Index last = box.last_axis();
  const Index length = box.row_length();
  rate_ = rate;
  const std::vector<char> live = live_cells(outline);
  rows_.clear();
  drains_.clear();
  for_each_row(box, [&](const Cell& first) {
    StencilRow row = empty_row(patch, first);
    const Range outlined = within(outline, box, first);
    Range held{length, 0};
    Cell cell = first;
    for (Index i = 0; i < length; ++i, ++cell[last]) {
      if (live[row.offset + i] != 0) {
        held = {std::min(held.begin, i), i + 1};
      } else {
        close_cell(cell, live, i >= outlined.begin && i < outlined.end);
      }
    }
    if (held.size() > 0) {
      if (patch.wraps(last)) held = {0, length};
      held.begin -= held.begin % lanes;
      row.offset += held.begin;
      row.length = round_up_to_lanes(held.size());
    }
    rows_.push_back(row);
  });
  to_probabilities(rates_.all(), rates_.slots(), rate);
  refresh_copies(values_.data());
  own_work_ = own_work(outline, live);
  return ranks_.sum(own_work_);
}

// The sum must not depend on the ranks, since it decides between explicit and implicit steps.
double Window::own_work(const Outline& outline, const std::vector<char>& live) const {
  const Box& own = layout_->own();
  Index work = 0;
  for_each_row(own, [&](const Cell& first) {
    const char* row = &live[rates_.patch().offset(first)];
    work += std::count(row, row + own.row_length(), 1);
    // A row is computed in whole cache lines.
    const Range cells = outline.row(first);
    const Index start = cells.begin - first[own.last_axis()];
    if (cells.size() > 0 && start >= 0 && start < own.row_length()) work += lanes / 2;
  });
  return static_cast<double>(work);
}

// By Horner's rule, which needs no array for the sum. `in` has an up-to-date halo, and so has
// `out`.
void Window::multiply(const double* in, double* out) {
  const FlushSubnormals flush;
  const Patch& patch = rates_.patch();
  const Index products = std::ssize(weights_) - 1;
  std::array arrays{out, work_.data()};
  if (products % 2 != 0) std::swap(arrays[0], arrays[1]);
  scale_into(in, weights_.back(), arrays[0], rows_, patch.wraps(patch.box().last_axis()) ? 1 : 0);
  for (Index left = products; left > 0;) {
    const Index levels = std::min(left, layout_->depth());
    left -= levels;
    if (!rows_.empty()) {
      run_sweep({&patch, rows_, rates_.all().data(), in, arrays, weights_.subspan(left, levels),
                 layout_->own()});
    }
    if (levels % 2 != 0) std::swap(arrays[0], arrays[1]);
    if (layout_->has_halo()) refresh_copies(arrays[0]);
  }
  log_flops(own_work_ * static_cast<double>(products * (2 * rates_.slots() + 1)));
}

void Window::apply(std::span<const double> weights) {
  weights_ = weights;
  check_petsc(VecPlaceArray(in_, values_.data()));
  check_petsc(VecPlaceArray(out_, other_values_.data()));
  check_petsc(MatMult(polynomial_, in_, out_));
  check_petsc(VecResetArray(in_));
  check_petsc(VecResetArray(out_));
  std::swap(values_, other_values_);
}

double Window::norm_after(std::span<const double> weights) {
  apply(weights);
  const Box& own = layout_->own();
  double norm = 0;
  for_each_row(own, [&](const Cell& first) {
    const double* row = values_.data() + rates_.patch().offset(first);
    norm += Eigen::Map<const Vector>(row, own.row_length()).lpNorm<1>();
  });
  undo();
  return ranks_.sum(norm);
}

std::pair<double, Window::Leak> Window::audit() const {
  const Box& own = layout_->own();
  std::vector<double> row_sums;
  for_each_row(own, [&](const Cell& first) {
    const double* row = values_.data() + rates_.patch().offset(first);
    row_sums.push_back(accurate_sum({row, static_cast<std::size_t>(own.row_length())}));
  });
  std::array<double, 3> sums{accurate_sum(row_sums), 0, 0};
  for (const Drain& drain : drains_)
    sums[drain.too_fast ? 2 : 1] += values_[drain.from] * drain.rate;
  ranks_.sum_in_place(sums);
  return {sums[0], {sums[1], sums[2]}};
}

}  // namespace gaussgap::fokker_planck
