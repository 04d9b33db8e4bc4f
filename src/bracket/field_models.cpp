#include "bracket/field_models.hpp"

#include "bracket/model_arithmetic.hpp"
#include "numerics/algebra/polynomial.hpp"

namespace gaussgap::bracket {
namespace {

/// Of the recurrence and the sums along four axes, under 40 roundings each, relative to the sizes
/// of all that is added up.
constexpr double spline_rounding = 3e-14;
constexpr int most_cell_powers = spline_order * spline_order * spline_order;

std::vector<SplineTerm> spline_terms(const MapPath& path, const MapStep& step) {
  std::vector<SplineTerm> terms;
  for (const Fields& fields : step.terms) {
    const AxisBasis& basis = path.bases[fields.basis];
    SplineTerm term{&basis.breaks, fields.coefficients,
                    static_cast<int>(terms.size() % time_terms)};
    // These products, as they are rounded, define the fields. They are too narrow for BLAS, so a
    // term that two steps share gives the same ones in both, on any processor.
    for (Index field = 0; basis.modes.size() > 0 && field < fields.coefficients.cols(); ++field) {
      const Vector splines = apply_along_axes({&basis.modes, &basis.modes, &basis.modes},
                                              path.dimension(), fields.coefficients.col(field));
      if (field == 0) term.coefficients.resize(splines.size(), fields.coefficients.cols());
      term.coefficients.col(field) = splines;
    }
    // The first mode is constant only to rounding, but S_i must not depend on a later coordinate.
    Index leading = 1;
    for (int field = 0; path.form == MapForm::triangular && field + 1 < path.dimension(); ++field) {
      leading *= spline_count(basis.breaks);
      auto column = term.coefficients.col(field);
      for (Index k = leading; k < column.size(); ++k) column[k] = column[k - leading];
    }
    terms.push_back(std::move(term));
  }
  return terms;
}

std::vector<Channel> channels_of(const MapLayout& layout, bool instant) {
  return {layout.channels.begin(),
          instant ? layout.channels.begin() + layout.first_order_channels : layout.channels.end()};
}

}  // namespace

FieldModels::FieldModels(std::vector<SplineTerm> terms, std::vector<Channel> channels,
                         int dimension, const Monomials& monomials, TimeSpan span,
                         std::optional<double> time)
    : terms_(std::move(terms)),
      channels_(std::move(channels)),
      dimension_(dimension),
      monomials_(monomials),
      span_(span),
      time_size_(time ? 1 : time_terms),
      terms_in_time_(2 * time_terms, TaylorModel(monomials)),
      models_(channels_.size(), TaylorModel(monomials)) {
  for (int a = 0; a < dimension; ++a) space_size_ *= spline_order;
  if (time) {
    place_ = span.place_of(*time);
    collapse();
  }
  plan_targets();
}

/// Sums the terms that share their breaks, so that each cell has less to do.
void FieldModels::collapse() {
  std::vector<SplineTerm> sums;
  for (SplineTerm& term : terms_) {
    const double weight = value_at(time_term(term.time_term), *place_);
    largest_sum_ += term.coefficients.cwiseAbs().maxCoeff();
    const auto same = std::ranges::find_if(
        sums, [&](const SplineTerm& sum) { return *sum.breaks == *term.breaks; });
    if (same == sums.end()) {
      sums.push_back({term.breaks, weight * term.coefficients, 0});
    } else {
      same->coefficients += weight * term.coefficients;
    }
  }
  terms_ = std::move(sums);
  time_powers_[0] = {1};
  time_sizes_ = {1, 0};
  for (int k = 0; k < time_terms; ++k) {
    terms_in_time_[2 * k].set_constant(value_at(time_term(k), *place_));
    terms_in_time_[2 * k].widen(spline_rounding, 0);
  }
}

void FieldModels::plan_targets() {
  for (const Channel& channel : channels_) {
    std::vector<Target>& targets = targets_.emplace_back();
    for (int source = 0; source < space_size_ * time_size_; ++source) {
      Monomials::Powers powers{};
      double factor = 1;
      int total = 0;
      for (int v = 0, rest = source; v <= dimension_; ++v, rest /= spline_order) {
        const int derivative = v < dimension_ ? channel.powers[v] : channel.rate;
        factor *= falling_factorial(rest % spline_order, derivative);
        total += powers[v] = rest % spline_order - derivative;
      }
      if (factor == 0) continue;
      const int slot =
          total <= monomials_.order()
              ? monomials_.find(powers)
              : monomials_.size() + (std::ranges::max_element(powers) - powers.begin());
      targets.push_back({source, slot, factor});
    }
  }
}

void FieldModels::expand_time() {
  const double centre = cell_.centre[dimension_];
  const double half = cell_.half[dimension_];
  // No term's coefficients have sizes that sum to more than 2, or its derivative's to more than 6,
  // on any part of the step.
  time_sizes_ = {2, 6 * half};
  for (int k = 0; k < time_terms; ++k) {
    time_powers_[k] = shifted(time_term(k), centre, half);
    for (const bool rate : {false, true}) {
      const double scale = rate ? 2 / (half * span_.length()) : 1;
      TaylorModel& model = terms_in_time_[2 * k + rate];
      model.set_constant(0);
      Monomials::Powers powers{};
      for (int n = rate; n < time_terms; ++n, ++powers[dimension_]) {
        model[monomials_.find(powers)] = scale * (rate ? n : 1) * time_powers_[k][n];
      }
      model.widen(spline_rounding * scale * time_sizes_[rate], dimension_);
    }
  }
}

const SplinePiece& FieldModels::piece(const SplineTerm& term, int axis) {
  // Cells come from halving, so the centre tells the width.
  const auto [entry, is_new] = pieces_[term.breaks].try_emplace(cell_.centre[axis]);
  if (is_new) entry->second = spline_piece(*term.breaks, cell_.centre[axis], cell_.half[axis]);
  return entry->second;
}

double FieldModels::add_term(const SplineTerm& term, int field, const Pieces& pieces) {
  const Index count = spline_count(*term.breaks);
  const double* corner = term.coefficients.col(field).data();
  for (Index a = 0, stride = 1; a < dimension_; ++a, stride *= count) {
    corner += stride * pieces[a]->first;
  }
  std::array<double, most_cell_powers> first;
  std::array<double, most_cell_powers> second;
  double* from = first.data();
  double* to = second.data();
  const int lines = space_size_ / spline_order;
  double largest = 0;
  for (int line = 0; line < lines; ++line) {
    const double* entries = corner + count * (line % spline_order + count * (line / spline_order));
    for (int j = 0; j < spline_order; ++j) {
      from[line * spline_order + j] = entries[j];
      largest = std::max(largest, std::abs(entries[j]));
    }
  }
  if (largest == 0) return 0;
  // Each pass turns the slowest index from B-splines into powers, and makes it the fastest.
  for (int a = dimension_ - 1; a >= 0; --a, std::swap(from, to)) {
    for (int line = 0; line < lines; ++line) {
      std::array<double, spline_order> sums{};
      for (int j = 0; j < spline_order; ++j) {
        const double weight = from[j * lines + line];
#pragma omp simd
        for (int n = 0; n < spline_order; ++n) sums[n] += weight * pieces[a]->powers[j][n];
      }
      std::ranges::copy(sums, to + line * spline_order);
    }
  }
  for (int n = 0; n < time_size_; ++n) {
    const double weight = time_powers_[term.time_term][n];
    if (weight == 0) continue;
    double* const sums = powers_.data() + n * space_size_;
#pragma omp simd
    for (int k = 0; k < space_size_; ++k) sums[k] += weight * from[k];
  }
  return largest;
}

void FieldModels::expand(const Cell& cell) {
  const bool same_times = cell.centre[dimension_] == cell_.centre[dimension_] &&
                          cell.half[dimension_] == cell_.half[dimension_];
  cell_ = cell;
  if (!place_ && !same_times) expand_time();
  std::array<Pieces, time_terms + 1> pieces{};
  // By axis and derivative: at least what a coefficient of 1 in any term adds up to.
  std::array<std::array<double, 4>, most_map_dimensions> gains{};
  for (std::size_t k = 0; k < terms_.size(); ++k) {
    if (k > 0 && terms_[k].breaks == terms_[k - 1].breaks) {
      pieces[k] = pieces[k - 1];
      continue;
    }
    for (int a = 0; a < dimension_; ++a) {
      pieces[k][a] = &piece(terms_[k], a);
      std::array<double, spline_order> sizes = pieces[k][a]->sizes;
      for (int derivative = 0; derivative < 4; ++derivative) {
        double gain = 0;
        for (int n = 0; n < spline_order; ++n) {
          gain += sizes[n];
          sizes[n] *= std::max(n - derivative, 0);
        }
        gains[a][derivative] = std::max(gains[a][derivative], gain);
      }
    }
  }

  const int fields = std::ranges::max(channels_, {}, &Channel::field).field + 1;
  for (int field = 0; field < fields; ++field) {
    powers_.assign(static_cast<std::size_t>(space_size_) * time_size_, 0);
    double size = largest_sum_;
    for (std::size_t k = 0; k < terms_.size(); ++k) size += add_term(terms_[k], field, pieces[k]);
    for (std::size_t c = 0; c < channels_.size(); ++c) {
      const Channel& channel = channels_[c];
      if (channel.field != field) continue;
      double scale = channel.rate ? 2 / (cell.half[dimension_] * span_.length()) : 1;
      double rounding = spline_rounding * size * time_sizes_[channel.rate];
      for (int a = 0; a < dimension_; ++a) {
        for (int n = 0; n < channel.powers[a]; ++n) scale /= cell.half[a];
        rounding *= gains[a][channel.powers[a]];
      }
      TaylorModel& model = models_[c];
      model.set_constant(0);
      TaylorModel::Shares cut{};
      for (const auto& [source, slot, factor] : targets_[c]) {
        const double coefficient = scale * factor * powers_[source];
        if (slot < monomials_.size()) {
          model[slot] = coefficient;
        } else {
          cut[slot - monomials_.size()] += std::abs(coefficient);
        }
      }
      cut[0] += scale * rounding;
      for (int v = 0; v < monomials_.variables(); ++v) model.widen(cut[v] * (1 + 1e-12), v);
    }
  }
}

TaylorModel FieldModels::constant(double value) const {
  TaylorModel model(monomials_);
  model[0] = value;
  return model;
}

TaylorModel FieldModels::coordinate(int axis) const {
  TaylorModel model = constant(cell_.centre[axis]);
  model[Monomials::of_variable(axis)] = cell_.half[axis];
  return model;
}

TaylorModel FieldModels::time() const {
  TaylorModel model = constant(span_.time_at(cell_.centre[dimension_]));
  model[Monomials::of_variable(dimension_)] = cell_.half[dimension_] * span_.length() / 2;
  model.widen(4 * proof::epsilon * span_.end, dimension_);
  return model;
}

TaylorModel FieldModels::entry(const std::vector<Matrix>& terms, Index row, Index column,
                               bool rate) const {
  TaylorModel model(monomials_);
  for (int k = 0; k < time_terms; ++k) model.add(terms[k](row, column), term(k, rate));
  return model;
}

MapModels::MapModels(const MapPath& path, Index step, const Monomials& monomials,
                     std::optional<double> time)
    : path_(path),
      step_(step),
      layout_(path.dimension(), path.form),
      fields_(spline_terms(path, path.steps[step]), channels_of(layout_, time.has_value()),
              path.dimension(), monomials, path.steps[step].span, time),
      instant_(time.has_value()) {}

const std::vector<double>& MapModels::breaks() const {
  return path_.bases[path_.steps[step_].terms[1].basis].breaks;
}

void MapModels::expand(const Cell& cell) {
  fields_.expand(cell);
  if (step_ > 0) return;
  for (int k = 0; k < layout_.dimension; ++k) {
    for (int a = 0; a < layout_.dimension; ++a) {
      const double slope = path_.first_slope(k, a);
      if (slope == 0) continue;
      fields_[layout_.value[k]].add(slope, fields_.coordinate(a) * fields_.term(0));
      // A gradient's Jacobian is symmetric, and has one channel for both entries.
      if (a <= k) fields_[layout_.slope[k][a]].add(slope, fields_.term(0));
      if (instant_) continue;
      fields_[layout_.rate[k]].add(slope, fields_.coordinate(a) * fields_.term(0, true));
    }
  }
}

}  // namespace gaussgap::bracket
