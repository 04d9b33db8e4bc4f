#include "fokker_planck/analysis/functionals.hpp"

#include <cmath>

#include "grid/rows.hpp"
#include "grid/support.hpp"
#include "grid/transfer.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// Stands for the logarithm of an empty cell's mass, and of what lies past a wall.
constexpr double empty_logarithm = -700;
constexpr double least_mass = 1e-305;

/// Minus a Gaussian's exponent along a row: constant + slope y + curvature y^2 / 2 with
/// y = x - mean, and the exponent's gradient along each axis at y = 0.
struct RowQuadratic {
  double constant = 0;
  std::array<double, max_grid_dimension> gradient{};
};

class GaussianOnGrid {
 public:
  /// `like` gives the grid, and is the field that mean_log_ratio() speaks of.
  GaussianOnGrid(const Gaussian& law, const Field& like)
      : grid_(like.grid()), box_(like.box()), mean_(law.mean()), precision_(law.precision()) {
    const Index last = box_.last_axis();
    for (Index i = box_.start[last]; i < box_.along(last).end; ++i) {
      offsets_.push_back(grid_.axes[last].centre(i) - mean_[last]);
    }
    normalise(like);
  }

  const Matrix& precision() const { return precision_; }
  /// The mean under the Gaussian of the logarithm of its masses less the field.
  double mean_log_ratio() const { return mean_log_ratio_; }
  const double* offsets() const { return offsets_.data(); }

  /// Its constant includes the logarithm of the sum over the grid.
  RowQuadratic row(const Cell& first) const {
    const Index last = box_.last_axis();
    RowQuadratic row{log_sum_};
    for (Index j = 0; j < last; ++j) {
      const double offset = grid_.axes[j].centre(first[j]) - mean_[j];
      row.constant += offset * (row.gradient[j] + precision_(j, j) * offset / 2);
      for (Index k = 0; k <= last; ++k) row.gradient[k] += precision_(k, j) * offset;
    }
    return row;
  }

 private:
  void normalise(const Field& like) {
    const Communicator& ranks = like.ranks();
    const Index last = box_.last_axis();
    const double curvature = precision_(last, last);
    const double spacing = grid_.axes[last].spacing();
    const auto energy = [&](const RowQuadratic& row, Index i) {
      return row.constant + offsets_[i] * (row.gradient[last] + curvature * offsets_[i] / 2);
    };
    const auto nearest = [&](double offset) {
      const double cells = std::round((offset - offsets_[0]) / spacing);
      return static_cast<Index>(std::clamp(cells, 0.0, static_cast<double>(offsets_.size() - 1)));
    };
    double least = HUGE_VAL;
    for_each_row(box_, [&](const Cell& first) {
      const RowQuadratic quadratic = row(first);
      least = std::min(least, energy(quadratic, nearest(-quadratic.gradient[last] / curvature)));
    });
    least = ranks.min(least);

    constexpr double unseen = 45;  // e-folds below the peak
    const double reach = std::sqrt(2 * unseen / curvature) + spacing;
    std::vector<double> terms;
    std::vector<double> sums;
    double weighted = 0;
    for_each_row(box_, [&](const Cell& first) {
      const RowQuadratic quadratic = row(first);
      const Index peak = nearest(-quadratic.gradient[last] / curvature);
      if (energy(quadratic, peak) > least + unseen) return;
      const Index begin = nearest(offsets_[peak] - reach);
      terms.resize(nearest(offsets_[peak] + reach) + 1 - begin);
      const Index count = std::ssize(terms);
      double* exponents = terms.data();
#pragma omp simd
      for (Index i = 0; i < count; ++i) exponents[i] = least - energy(quadratic, begin + i);
      vector_math::exp(terms);
      const double* field = &like.values()[box_.offset(first) + begin];
      double sum = 0;
      double ratios = 0;
#pragma omp simd reduction(+ : sum, ratios)
      for (Index i = 0; i < count; ++i) {
        sum += terms[i];
        ratios += terms[i] * (least - energy(quadratic, begin + i) - field[i]);
      }
      sums.push_back(sum);
      weighted += ratios;
    });
    const double total = ranks.sum(accurate_sum(sums));
    log_sum_ = std::log(total) - least;
    mean_log_ratio_ = ranks.sum(weighted) / total - std::log(total);
  }

  const Grid& grid_;
  Box box_;
  Vector mean_;
  Matrix precision_;
  std::vector<double> offsets_;
  double log_sum_ = 0;
  double mean_log_ratio_ = 0;
};

/// log p and log(p / target) along a row, with one more entry at each end.
struct RowLogarithms {
  std::vector<double> own;
  std::vector<double> ratio;
  Range held;  ///< the cells from the first that holds mass to the last

  explicit RowLogarithms(Index length) : own(length + 2, empty_logarithm), ratio(length + 2) {}

  void load(const double* mass, const double* log_target) {
    const Index length = std::ssize(own) - 2;
    const Range before = held;
    held = support_of(mass, length, least_mass);
    const Index begin = held.begin;
    const Index end = held.end;
    double* logarithms = &own[1];
    double* ratios = &ratio[1];
#pragma omp simd
    for (Index i = begin; i < end; ++i) logarithms[i] = mass[i] > least_mass ? mass[i] : least_mass;
    vector_math::log({logarithms + begin, logarithms + end});
    for (Index i = before.begin; i < std::min(begin, before.end); ++i)
      logarithms[i] = empty_logarithm;
    for (Index i = std::max(end, before.begin); i < before.end; ++i)
      logarithms[i] = empty_logarithm;
    if (log_target != nullptr) {
#pragma omp simd
      for (Index i = begin; i < end; ++i) ratios[i] = logarithms[i] - log_target[i];
    }
  }

  /// Sets the entry before the row (side 0) or after it (1).
  void load_end(int side, double mass, double log_target) {
    const std::size_t end = side * (own.size() - 1);
    own[end] = mass > least_mass ? std::log(mass) : empty_logarithm;
    ratio[end] = own[end] - log_target;
  }
};

/// A row and its two neighbours along one axis, from the first cell that is summed.
struct AxisView {
  const double* mass;
  std::array<const double*, 3> own;
  std::array<const double*, 3> ratio;
  const double* offsets;
  Index count;
  double spacing;
  /// Minus the Gaussian's score is gradient + slope offset, and its derivative is `curvature`.
  double gradient = 0;
  double slope = 0;
  double curvature = 0;
};

/// One axis's part of the Fisher information to the target and to the Gaussian. Beside a wall or
/// an empty cell the difference is one-sided.
inline std::array<double, 2> fisher_along(const AxisView view) {
  const double* below = view.own[0];
  const double* here = view.own[1];
  const double* above = view.own[2];
  const double* ratio_below = view.ratio[0];
  const double* ratio_here = view.ratio[1];
  const double* ratio_above = view.ratio[2];
  const double inverse = 1 / view.spacing;
  const double lean = view.curvature * view.spacing / 2;
  double to_target = 0;
  double to_gaussian = 0;
#pragma omp simd reduction(+ : to_target, to_gaussian)
  for (Index i = 0; i < view.count; ++i) {
    const double down = below[i] > empty_logarithm ? 1 : 0;
    const double up = above[i] > empty_logarithm ? 1 : 0;
    const double scale = inverse * (1 - down * up / 2);
    const double relative =
        (up * (ratio_above[i] - ratio_here[i]) + down * (ratio_here[i] - ratio_below[i])) * scale;
    const double score = (up * (above[i] - here[i]) + down * (here[i] - below[i])) * scale;
    const double apart = score + view.gradient + view.slope * view.offsets[i] + (up - down) * lean;
    to_target += view.mass[i] * relative * relative;
    to_gaussian += view.mass[i] * std::max(up, down) * apart * apart;
  }
  return {to_target, to_gaussian};
}

/// A row's part of KL to the target and to the Gaussian, whose exponent `view` gives.
inline std::array<double, 2> kl_along(const AxisView view, double constant) {
  const double* own = view.own[1];
  const double* ratio = view.ratio[1];
  double to_target = 0;
  double to_gaussian = 0;
#pragma omp simd reduction(+ : to_target, to_gaussian)
  for (Index i = 0; i < view.count; ++i) {
    const double offset = view.offsets[i];
    const double energy = constant + offset * (view.gradient + view.curvature / 2 * offset);
    to_target += view.mass[i] * ratio[i];
    to_gaussian += view.mass[i] * (own[i] + energy);
  }
  return {to_target, to_gaussian};
}

/// Sums the divergences plane by plane, keeping the logarithms of three planes.
class DivergenceSums {
 public:
  DivergenceSums(const Field& mass, const Field* log_target, const GaussianOnGrid* gaussian)
      : mass_(mass),
        gaussian_(gaussian),
        box_(mass.box()),
        mass_around_(mass),
        layers_(box_.with(0, {0, 1}).with(box_.last_axis(), {0, 1})) {
    if (log_target != nullptr) target_around_.emplace(*log_target);
    for (Index k = 1; k < box_.last_axis(); ++k) {
      layers_ = layers_.with(k, {box_.start[k] - 1, box_.along(k).end + 1});
    }
  }

  /// KL and then Fisher information, each to the target and to the Gaussian.
  std::array<double, 4> over_box() {
    if (box_.size() == 0) return sums_;
    for (auto& plane : planes_) plane.assign(layers_.size(), RowLogarithms(box_.row_length()));
    if (box_.dimension == 1) {
      load_row(box_.start, true, planes_[1][0]);
      add_row(box_.start);
      return sums_;
    }
    load_plane(box_.start[0] - 1);
    load_plane(box_.start[0]);
    for (Index plane = box_.start[0]; plane < box_.along(0).end; ++plane) {
      load_plane(plane + 1);
      for_each_row(box_.with(0, {plane, plane + 1}), [&](const Cell& first) { add_row(first); });
    }
    return sums_;
  }

 private:
  void load_row(Cell cell, bool with_ends, RowLogarithms& row) const {
    row.load(&mass_around_.at(cell), target_around_ ? &target_around_->at(cell) : nullptr);
    for (int side = 0; side < 2 && with_ends; ++side) {
      const Range along = box_.along(box_.last_axis());
      cell[box_.last_axis()] = side == 0 ? along.begin - 1 : along.end;
      row.load_end(side, mass_around_.at(cell), target_around_ ? target_around_->at(cell) : 0);
    }
  }

  /// This rank's rows in a plane, and those next to its own.
  void load_plane(Index plane) {
    std::rotate(planes_.begin(), planes_.begin() + 1, planes_.end());
    RowLogarithms* row = planes_[2].data();
    for_each_cell(layers_, [&](Cell first) {
      first[0] = plane;
      first[box_.last_axis()] = box_.start[box_.last_axis()];
      int outside = 0;
      for (Index k = 0; k < box_.last_axis(); ++k) {
        if (first[k] < box_.start[k] || first[k] >= box_.along(k).end) ++outside;
      }
      if (outside <= 1) load_row(first, outside == 0, *row);
      ++row;
    });
  }

  /// The row that is `shift` cells from the one at `cell` along an axis other than the last.
  const RowLogarithms& row_beside(Cell cell, Index axis, Index shift) const {
    cell[axis] += shift;
    cell[0] = cell[box_.last_axis()] = 0;
    return planes_[axis == 0 ? 1 + shift : 1][layers_.offset(cell)];
  }

  void add_row(const Cell& first) {
    const Index last = box_.last_axis();
    const RowLogarithms& row = row_beside(first, 0, 0);
    if (row.held.size() == 0) return;
    const RowQuadratic quadratic = gaussian_ != nullptr ? gaussian_->row(first) : RowQuadratic{};
    const double* mass = &mass_.values()[box_.offset(first) + row.held.begin];
    AxisView view{mass, {}, {}, mass, row.held.size(), 0};
    for (Index k = 0; k <= last; ++k) {
      for (Index shift = -1; shift <= 1; ++shift) {
        const RowLogarithms& other = k == last ? row : row_beside(first, k, shift);
        const Index entry = 1 + row.held.begin + (k == last ? shift : 0);
        view.own[1 + shift] = &other.own[entry];
        view.ratio[1 + shift] = &other.ratio[entry];
      }
      view.spacing = mass_.grid().axes[k].spacing();
      if (gaussian_ != nullptr) {
        view.offsets = gaussian_->offsets() + row.held.begin;
        view.gradient = quadratic.gradient[k];
        view.slope = gaussian_->precision()(k, last);
        view.curvature = gaussian_->precision()(k, k);
      }
      const auto fisher = fisher_along(view);
      sums_[2] += fisher[0];
      sums_[3] += fisher[1];
    }
    const auto kl = kl_along(view, quadratic.constant);
    sums_[0] += kl[0];
    sums_[1] += kl[1];
  }

  const Field& mass_;
  const GaussianOnGrid* gaussian_;
  Box box_;
  Border mass_around_;
  std::optional<Border> target_around_;
  Box layers_;  ///< one cell for each row that is kept of a plane
  std::array<std::vector<RowLogarithms>, 3> planes_;
  std::array<double, 4> sums_{};
};

/// The two halves of the work, each compiled whole for the processor's own vectors.
[[gnu::flatten]] GAUSSGAP_VECTORISED void sample_on_grid(const Gaussian& law, const Field& like,
                                                         std::optional<GaussianOnGrid>& sampled) {
  sampled.emplace(law, like);
}
[[gnu::flatten]] GAUSSGAP_VECTORISED std::array<double, 4> sum_over_box(DivergenceSums& sums) {
  return sums.over_box();
}

/// The sum of p log(p / q) - p + q, in which nothing cancels: it keeps its digits down to 1e-25.
GAUSSGAP_VECTORISED double small_kl(const Field& mass, const Field& log_target) {
  constexpr std::size_t batch = 1024;
  std::vector<double> logarithms;
  std::vector<double> target;
  double sum = 0;
  for (std::size_t first = 0; first < mass.values().size(); first += batch) {
    const std::size_t count = std::min(batch, mass.values().size() - first);
    const double* masses = &mass.values()[first];
    const double* log_targets = &log_target.values()[first];
    logarithms.resize(count);
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) logarithms[i] = std::max(masses[i], least_mass);
    target.assign(log_targets, log_targets + count);
    vector_math::log(logarithms);
    vector_math::exp(target);
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < count; ++i) {
      const double ratio = logarithms[i] - log_targets[i];
      const double series =
          masses[i] * ratio * ratio * (0.5 - ratio * (1. / 6 - ratio * (1. / 24)));
      sum += std::abs(ratio) < 1e-3 ? series : masses[i] * (ratio - 1) + target[i];
    }
  }
  return mass.ranks().sum(sum);
}

}  // namespace

double gaussian_kl(const Gaussian& gaussian, const Field& log_target) {
  std::optional<GaussianOnGrid> sampled;
  sample_on_grid(gaussian, log_target, sampled);
  return std::max(sampled->mean_log_ratio(), 0.0);
}

Divergences divergences(const Field& mass, const Field* log_target, const Gaussian* gaussian) {
  Divergences result;
  if (log_target == nullptr && gaussian == nullptr) return result;
  std::optional<GaussianOnGrid> sampled;
  if (gaussian != nullptr)
    sample_on_grid(*gaussian, log_target != nullptr ? *log_target : mass, sampled);
  DivergenceSums local(mass, log_target, sampled ? &*sampled : nullptr);
  auto sums = sum_over_box(local);
  mass.ranks().sum_in_place(sums);
  if (log_target != nullptr) {
    result.to_target = {sums[0] > 1e-9 ? sums[0] : small_kl(mass, *log_target), sums[2]};
  }
  if (gaussian != nullptr) result.to_gaussian = {std::max(sums[1], 0.0), sums[3]};
  if (sampled && log_target != nullptr)
    result.gaussian_kl = std::max(sampled->mean_log_ratio(), 0.0);
  return result;
}

}  // namespace gaussgap::fokker_planck
