#include "bracket/chain/site_norms.hpp"

#include "bracket/field_models.hpp"
#include "bracket/map_space.hpp"
#include "bracket/model_arithmetic.hpp"
#include "formula/taylor/model_program.hpp"

namespace gaussgap::bracket {
namespace {

constexpr int site_order = 6;
constexpr double site_cell_half = 0.1875;
constexpr int site_cells = static_cast<int>(box_radius / site_cell_half);

enum SiteChannel { place, slope, bend, place_rate, slope_rate, kernel, kernel_slope };

FieldModels site_fields(const ChainSteps& path, Index step, Index site,
                        std::optional<double> time) {
  std::vector<SplineTerm> terms;
  for (int k = 0; k < time_terms; ++k) {
    Matrix both(path.basis.size(), 2);
    both.col(0) = path.steps[step].maps[k].col(site);
    both.col(1) = matrix_product(path.kernel, both.col(0));
    terms.push_back({&path.basis.breaks, matrix_product(path.basis.modes, both), k});
  }
  std::vector<Channel> channels{{0, {0}},       {0, {1}}, {0, {2}}, {0, {0}, true},
                                {0, {1}, true}, {1, {0}}, {1, {1}}};
  if (time) channels.resize(slope + 1);
  return {std::move(terms),
          std::move(channels),
          1,
          Monomials::get(time ? 1 : 2, site_order),
          path.steps[step].span,
          time};
}

Cell site_cell(int index, int slab = 0, int slabs = 1) {
  return {1,
          {(2 * index + 1) * site_cell_half - box_radius, (2.0 * slab + 1) / slabs - 1},
          {site_cell_half, 1.0 / slabs}};
}

/// At least the integral, beyond one end of the box, of the square of a function with this growth
/// in rho = |z| / box_radius.
double beyond_box(const Growth& growth) {
  // The square is at most its value at the end times exp(c (|z| - box_radius)).
  const double room = box_radius - 2 * (growth.degree + growth.rate) / box_radius;
  if (!(room > 0) || (growth.rate > 0 && growth.rate_degree > 1)) return INFINITY;
  return std::pow(growth.factor, 2) * std::exp(2 * growth.rate - box_radius * box_radius / 2) /
         (2.5 * room);
}

double size_of(const TaylorModel& model) { return model.range().magnitude(); }

/// Gathers the squares of the norms over the cells of one slab.
class SiteEncloser {
 public:
  SiteEncloser(const ChainForm& form, const ChainSteps& path, Index step, Index site)
      : form_(form),
        path_(path),
        step_(path.steps[step]),
        site_(site),
        monomials_(Monomials::get(2, site_order)),
        fields_(site_fields(path, step, site, std::nullopt)),
        force_(form.slopes[site].expressions(), monomials_),
        integrals_(monomials_, 1),
        mean_(monomials_),
        line_(monomials_),
        inverse_line_(monomials_),
        pull_(monomials_),
        drag_(monomials_) {}

  SiteNorms on_slab(int slab, int slabs) {
    sums_ = {};
    for (int index = 0; index < site_cells; ++index) {
      const Cell cell = site_cell(index, slab, slabs);
      fields_.expand(cell);
      integrals_.move_to(cell);
      if (index == 0) begin_slab();
      if (!(fields_[slope].range().lo > 0 && line_.range().lo > 0)) return {INFINITY};
      add_cell(index == 0 || index + 1 == site_cells);
    }
    SiteNorms norms = sums_;
    for (double* square : {&norms.defect, &norms.slope_change, &norms.bulge, &norms.bulge_left,
                           &norms.kernel.second, &norms.mobility.second}) {
      *square = std::sqrt(*square);
    }
    for (double& square : norms.excess) square = std::sqrt(square);
    for (Norms* part : {&norms.kernel, &norms.mobility})
      part->fourth = std::pow(part->fourth, 0.25);
    return norms;
  }

 private:
  void begin_slab() {
    mean_ = fields_.entry(step_.lines, site_, 0);
    line_ = fields_.entry(step_.lines, site_, 1);
    inverse_line_ = reciprocal(line_);
    sums_.inverse_line = size_of(inverse_line_);
    for (std::size_t n = 0; n < clamp_levels.size(); ++n) {
      sums_.levels[n] = clamp_levels[n] * sums_.inverse_line / form_.beta;
    }
    pull_.set_constant(0);
    drag_.set_constant(0);
    for (Index j = 0; j < form_.springs.cols(); ++j) {
      const double spring = form_.springs(j, site_);
      if (spring == 0) continue;
      pull_.add(spring, fields_.constant(path_.origin[j]) + fields_.entry(step_.lines, j, 0));
      drag_.add(spring,
                fields_.entry(step_.lines, j, 1) * fields_.entry(step_.correlation, j, site_));
    }
  }

  void add_cell(bool outermost) {
    const TaylorModel z = fields_.coordinate(0);
    const TaylorModel inverse = reciprocal(fields_[slope]);
    const TaylorModel position = fields_.constant(path_.origin[site_]) + fields_[place];
    force_.evaluate(std::array{position, fields_.constant(0)});
    // The terms cancel before the division, as for a map in the plane.
    TaylorModel defect =
        fields_[slope] * fields_[slope] * (fields_[place_rate] + force_[0] + pull_ + z * drag_);
    TaylorModel spreading = z * fields_[slope] + fields_[bend];
    spreading.widen(proof::epsilon * size_of(spreading), 0);  // for the rounding of 1 / beta
    defect.add(-1 / form_.beta, spreading);
    const TaylorModel change = fields_[slope] - line_;
    const TaylorModel bulge = fields_[place] - mean_ - z * line_;
    TaylorModel mobility(monomials_);
    mobility.add(1 / form_.beta, inverse - inverse_line_);

    // Beyond the box, J and k keep their last values.
    const double outside = outermost ? beyond_box({1}) : 0;
    const auto add_norms = [&](Norms& norms, const TaylorModel& model) {
      const double size = size_of(model);
      norms.second += integrals_.peak_square(model) + outside * size * size;
      norms.fourth += integrals_.peak_square(model * model) + outside * std::pow(size, 4);
      norms.greatest = std::max(norms.greatest, size);
    };
    add_norms(sums_.kernel, fields_[kernel]);
    add_norms(sums_.mobility, mobility);
    for (std::size_t n = 0; n < clamp_levels.size(); ++n) {
      sums_.excess[n] += (integrals_.mass() + outside) *
                         std::pow(std::fdim(size_of(mobility), sums_.levels[n]), 2);
    }
    sums_.defect += integrals_.peak_square(defect * inverse * inverse);
    sums_.slope_change += integrals_.peak_square(change) + outside * std::pow(size_of(change), 2);
    sums_.bulge += integrals_.peak_square(bulge);
    sums_.bulge_left += integrals_.peak_square(bulge - z * fields_[kernel] + fields_[kernel_slope]);
    sums_.steepest = std::max(sums_.steepest, size_of(fields_[slope]));
    if (!outermost) return;

    const double run = box_radius * size_of(fields_[slope]);
    Growth growth =
        force_.growth(std::array{position.range() + Interval{-run, run}, Interval::point(0)});
    growth.degree = std::max(growth.degree, 1.0);
    growth.factor += size_of(fields_[place_rate]) + size_of(pull_) +
                     box_radius * (size_of(fields_[slope_rate]) + size_of(drag_) +
                                   size_of(inverse) / form_.beta);
    sums_.defect += beyond_box(growth);
    const double far =
        beyond_box({size_of(bulge) + box_radius * (size_of(change) + size_of(fields_[kernel])), 1});
    sums_.bulge += far;
    sums_.bulge_left += far;
  }

  const ChainForm& form_;
  const ChainSteps& path_;
  const ChainStep& step_;
  Index site_;
  const Monomials& monomials_;
  FieldModels fields_;
  ModelProgram force_;
  CellIntegrals integrals_;
  // Over the slab.
  TaylorModel mean_;
  TaylorModel line_;
  TaylorModel inverse_line_;
  TaylorModel pull_;  ///< of the neighbours' means
  TaylorModel drag_;  ///< G_ii
  SiteNorms sums_;
};

}  // namespace

std::vector<SiteNorms> site_norms(const ChainForm& form, const ChainSteps& path, Index step,
                                  Index site, int slabs) {
  SiteEncloser encloser(form, path, step, site);
  std::vector<SiteNorms> norms(slabs);
  for (int slab = 0; slab < slabs; ++slab) norms[slab] = encloser.on_slab(slab, slabs);
  return norms;
}

SiteComparison compare_site(const ChainSteps& path, Index step, Index site, double time,
                            const Eigen::Vector2d& own_line, const Eigen::Vector2d& other_line) {
  FieldModels fields = site_fields(path, step, site, time);
  CellIntegrals integrals(Monomials::get(1, site_order), 1);
  double bulge = 0;
  double outside = 0;
  double to_law = 0;
  std::array<Interval, 2> moments{Interval::point(0), Interval::point(0)};
  for (int index = 0; index < site_cells; ++index) {
    fields.expand(site_cell(index));
    integrals.move_to(site_cell(index));
    const TaylorModel z = fields.coordinate(0);
    const auto less = [&](const Eigen::Vector2d& line) {
      TaylorModel gap = fields[place] - fields.constant(line[0]);
      gap.add(-line[1], z);
      gap.widen(proof::epsilon * line.cwiseAbs().sum() * box_radius, 0);  // for the line's rounding
      return gap;
    };
    const TaylorModel gap = less(own_line);
    bulge += integrals.square(gap).hi;
    to_law += integrals.square(less(other_line)).lo;
    moments = {moments[0] + integrals.integral(gap), moments[1] + integrals.integral(z * gap)};
    if (index > 0 && index + 1 < site_cells) continue;
    outside += beyond_box(
        {size_of(gap) + box_radius * size_of(fields[slope] - fields.constant(own_line[1])), 1});
  }
  return {std::sqrt(bulge + outside),
          std::hypot(moments[0].magnitude(), moments[1].magnitude()) + std::sqrt(outside),
          std::sqrt(to_law)};
}

}  // namespace gaussgap::bracket
