#include "fokker_planck/grid_choice/presence.hpp"

#include <algorithm>
#include <cmath>

namespace gaussgap::fokker_planck {

Index coarsest_cells(Index dimension) {
  return std::array<Index, max_grid_dimension>{128, 32, 16, 10}[dimension - 1];
}

Presence::Presence(const Grid& grid) : bins_(grid) {
  for (Axis& axis : bins_.axes) axis.cells = std::min(axis.cells, coarsest_cells(grid.dimension()));
  masses_.resize(bins_.size());
}

Presence Presence::of(const Field& mass) {
  Presence presence(mass.grid());
  presence.visit(mass, Box::of(mass.grid()));
  return presence;
}

void Presence::visit(const Field& mass, const Box& interior) {
  const Box own = mass.box();
  const Box bins = Box::of(bins_);
  const Index last = own.last_axis();
  const Box kept = own.intersection(interior);
  const auto bin_of = [&](Index k, Index layer) {
    return (layer - interior.start[k]) * bins.count[k] / interior.count[k];
  };
  std::vector<Index> along_row;
  for (Index i = 0; i < kept.row_length(); ++i)
    along_row.push_back(bin_of(last, kept.start[last] + i));
  std::vector<double> now(masses_.size());
  for_each_row(kept, [&](const Cell& first) {
    Cell bin{};
    for (Index k = 0; k < last; ++k) bin[k] = bin_of(k, first[k]);
    double* sums = &now[bins.offset(bin)];
    const double* row = &mass.values()[own.offset(first)];
    for (Index i = 0; i < kept.row_length(); ++i) sums[along_row[i]] += row[i];
  });
  mass.ranks().sum_in_place(now);
  for (std::size_t i = 0; i < now.size(); ++i) masses_[i] = std::max(masses_[i], now[i]);
}

Moments Presence::moments() const {
  Field mass(bins_, Communicator::self());
  std::ranges::copy(masses_, mass.values().begin());
  mass.normalise();
  Moments found = gaussgap::moments(mass);
  for (Index k = 0; k < bins_.dimension(); ++k) {
    found.covariance(k, k) += std::pow(bins_.axes[k].spacing(), 2) / 12;
  }
  return found;
}

double Presence::within(const Extent& box) const {
  const Box all = Box::of(bins_);
  Box touched = all;
  std::array<std::array<double, 2>, max_grid_dimension> ends{};
  for (Index k = 0; k < all.dimension; ++k) {
    const Axis& axis = bins_.axes[k];
    ends[k] = {(box.lower[k] - axis.lower) / axis.spacing(),
               (box.upper[k] - axis.lower) / axis.spacing()};
    touched = touched.with(
        k, {static_cast<Index>(std::floor(ends[k][0])), static_cast<Index>(std::ceil(ends[k][1]))});
  }
  double sum = 0;
  for_each_cell(touched.intersection(all), [&](const Cell& bin) {
    double part = masses_[all.offset(bin)];
    for (Index k = 0; k < all.dimension; ++k) {
      const auto edge = static_cast<double>(bin[k]);
      part *= std::min(ends[k][1], edge + 1) - std::max(ends[k][0], edge);
    }
    sum += part;
  });
  return sum;
}

Presence Presence::dilated() const {
  Presence wider = *this;
  const Box all = Box::of(bins_);
  for_each_cell(all, [&](const Cell& bin) {
    double& most = wider.masses_[all.offset(bin)];
    for (Index k = 0; k < all.dimension; ++k) {
      for (const Index step : {-1, 1}) {
        Cell next = bin;
        next[k] = std::clamp<Index>(bin[k] + step, 0, all.count[k] - 1);
        most = std::max(most, masses_[all.offset(next)]);
      }
    }
  });
  return wider;
}

Presence Presence::marginal(const std::vector<int>& kept) const {
  Grid fewer = bins_;
  for (Axis& axis : fewer.axes) axis.cells = 1;
  for (const int k : kept) fewer.axes[k] = bins_.axes[k];
  Presence summed(fewer);
  const Box all = Box::of(bins_);
  const Box target = Box::of(fewer);
  for_each_cell(all, [&](const Cell& bin) {
    Cell place{};
    for (const int k : kept) place[k] = bin[k];
    summed.masses_[target.offset(place)] += masses_[all.offset(bin)];
  });
  return summed;
}

}  // namespace gaussgap::fokker_planck
