#include "expectations/enclosed/field_encloser.hpp"

#include "expectations/enclosed/path.hpp"
#include "expectations/enclosed/term_products.hpp"
#include "formula/proof/geometry.hpp"

namespace gaussgap {
namespace {

/// By the number of coordinates, the highest Hermite order at which two groups are compared.
constexpr std::array compared_orders{1, highest_hermite_order, 6, 4};

class TermEncloser final : public FieldEncloser {
 public:
  TermEncloser(SplitField field, std::unique_ptr<FieldEncloser> wide)
      : field_(std::move(field)), wide_(std::move(wide)) {
    const Index size = field_.offset.size();
    const bool alone = std::ranges::count_if(field_.groups, has_residual) < 2;
    Matrix frame = Matrix::Zero(size, size);
    for (const TermGroup& group : field_.groups) {
      const int order = std::min(compared_orders[group.basis.rows()],
                                 group.regularity.degree.value_or(highest_hermite_order));
      integrators_.emplace_back(group, alone ? 1 : std::max(order, 1));
      frame += group.outputs * group.outputs.transpose();
    }
    overlap_ = std::sqrt(proof::spectrum(frame).hi);
  }

  std::unique_ptr<EnclosedField> along(const GaussianPath& path, double slack) const override {
    return std::make_unique<Field>(*this, path, slack);
  }
  double stretch_cost() const override { return wide_ ? wide_->stretch_cost() : 0; }

 private:
  static bool has_residual(const TermGroup& group) { return !group.regularity.is_affine(); }

  class Field final : public EnclosedField {
   public:
    Field(const TermEncloser& owner, const GaussianPath& path, double slack) {
      const std::vector<TermGroup>& groups = owner.field_.groups;
      add_affine(owner.field_, path);
      // A quarter of the slack is left for fitting the pieces.
      const double share = 0.75 * slack / (owner.overlap_ * std::sqrt(std::ssize(groups)));
      models_.reserve(groups.size());
      double square = 0;
      std::vector<ModelledGroup> correlated;
      for (std::size_t k = 0; k < groups.size(); ++k) {
        // The products between groups magnify their errors, and smooth ones are cheap to refine.
        const double own = groups.size() > 1 && !groups[k].regularity.kinks ? share / 4 : share;
        const TermModel& model = models_.emplace_back(groups[k], owner.integrators_[k], path, own);
        square += model.fit_error() * model.fit_error();
        fit_.shorter_helps = fit_.shorter_helps && model.shorter_helps();
        fit_.effort = std::max(fit_.effort, model.effort());
        if (model.failed()) break;
        add_fit(groups[k], model, path);
        if (has_residual(groups[k])) correlated.push_back({&groups[k], &model});
      }
      fit_.error += owner.overlap_ * std::sqrt(square);
      if (owner.wide_) add_wide(owner.wide_->along(path, slack));
      if (std::isfinite(fit_.error)) products_.emplace(std::move(correlated), path);
    }

    const AffineFit& fit() const override { return fit_; }

    Vector residual_squares(const Slab& slab) const override {
      if (!products_) return Vector::Constant(slab.middle.dimension(), proof::infinity);
      Vector own = products_->residual_squares(slab.middle.principal().vectors, slab.from, slab.to);
      if (!wide_) return own;
      return (own.cwiseSqrt() + wide_->residual_squares(slab).cwiseSqrt()).cwiseAbs2();
    }

   private:
    void add_affine(const SplitField& field, const GaussianPath& path) {
      const Index size = field.offset.size();
      fit_.mean.assign(path_degree + 1, Vector::Zero(size));
      fit_.slope.assign(path_degree + 1, Matrix::Zero(size, size));
      fit_.mean[0] = field.offset + path.middle_time * field.rate;
      fit_.mean[1] = path.half_length * field.rate;
      fit_.slope[0] = field.slope;
      Vector gross = widest_deviations(path);
      for (std::size_t n = 0; n < path.mean.size(); ++n) {
        fit_.mean[n] += field.slope * path.mean[n];
        gross += path.mean[n].cwiseAbs();
      }
      const double time = std::abs(path.middle_time) + path.half_length;
      fit_.error = sum_rounding(size) * (field.offset.norm() + time * field.rate.norm() +
                                         (field.slope.cwiseAbs() * gross).norm());
    }

    void add_fit(const TermGroup& group, const TermModel& model, const GaussianPath& path) {
      const Index count = group.basis.rows();
      const double reach = (model.whitener().cwiseAbs() * widest_deviations(path)).norm();
      for (int n = 0; n <= path_degree; ++n) {
        const Matrix& own = model.fit()[n];
        const Matrix slope = own.rightCols(count) * model.whitener();
        fit_.mean[n] += group.outputs * own.col(0);
        for (Index j = 0; j < slope.cols(); ++j) {
          if (!slope.col(j).isZero(0)) fit_.slope[n].col(j) += group.outputs * slope.col(j);
        }
        fit_.error += sum_rounding(std::ssize(models_)) * (1 + reach) * own.norm();
      }
    }

    void add_wide(std::unique_ptr<EnclosedField> wide) {
      wide_ = std::move(wide);
      fit_.error += wide_->fit().error;
      fit_.shorter_helps = fit_.shorter_helps && wide_->fit().shorter_helps;
      for (std::size_t n = 0; n < wide_->fit().mean.size(); ++n) {
        fit_.mean[n] += wide_->fit().mean[n];
        fit_.slope[n] += wide_->fit().slope[n];
      }
    }

    AffineFit fit_;
    std::vector<TermModel> models_;
    std::optional<TermProducts> products_;
    std::unique_ptr<EnclosedField> wide_;
  };

  SplitField field_;
  std::unique_ptr<FieldEncloser> wide_;
  mutable std::vector<TermIntegrator> integrators_;  ///< each has scratch space
  /// |sum of outputs_k e_k|^2 is at most the square of this times the sum of |e_k|^2.
  double overlap_ = 0;
};

}  // namespace

std::unique_ptr<FieldEncloser> term_encloser(SplitField field,
                                             std::unique_ptr<FieldEncloser> wide) {
  return std::make_unique<TermEncloser>(std::move(field), std::move(wide));
}

}  // namespace gaussgap
