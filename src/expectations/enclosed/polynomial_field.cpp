#include "expectations/enclosed/field_encloser.hpp"

#include "expectations/enclosed/path.hpp"
#include "expectations/enclosed/path_shape.hpp"
#include "expectations/estimated/expectations.hpp"
#include "formula/proof/enclosure.hpp"
#include "gaussian/matrix_bounds.hpp"

// Under a Gaussian, a field of degree n is a sum of Hermite parts c_j up to order n. Moving the
// mean by p and the covariance by F, both whitened, makes the new c_j a sum over i of c_(j+i)
// contracted with the part of order i of exp(p . z + z' F z / 2). All the bounds here follow from
// the norms of those contractions.
namespace gaussgap {
namespace {

/// Interpolation at eight Chebyshev points errs by at most this many times any other polynomial.
constexpr double lebesgue_factor = 3.3;
/// Of the exact rules and the cumulants, relative to the sizes of all that they add up.
constexpr double rule_rounding = 1e-12;

/// By order i, polynomials in s above the norm of that part, given the same for |p| and |F|.
std::vector<std::vector<double>> shift_majorants(const std::vector<double>& mean,
                                                 const std::vector<double>& covariance,
                                                 int degree) {
  std::vector<std::vector<double>> parts{{1}, mean};
  for (int i = 2; i <= degree; ++i) {
    std::vector<double> part = product_of(parts[i - 1], mean);
    const std::vector<double> other = product_of(parts[i - 2], covariance);
    part.resize(std::max(part.size(), other.size()));
    for (std::size_t n = 0; n < part.size(); ++n) {
      part[n] = (part[n] + (n < other.size() ? other[n] : 0)) / i;
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

/// What contracting i of the indices of a Hermite part of order j + i gains in norm.
double contraction_gain(int j, int i) {
  return std::sqrt(std::tgamma(j + i + 1) / std::tgamma(j + 1));
}

class PolynomialEncloser final : public FieldEncloser {
 public:
  explicit PolynomialEncloser(std::shared_ptr<const Dynamics> dynamics)
      : dynamics_(std::move(dynamics)),
        degree_(dynamics_->regularity().degree.value()),
        solver_(*dynamics_, Communicator::self()),
        ranges_(dynamics_->drift_formula()->expressions().graph,
                dynamics_->drift_formula()->expressions().roots) {}

  std::unique_ptr<EnclosedField> along(const GaussianPath& path, double /*slack*/) const override {
    return std::make_unique<Field>(*this, path);
  }

  double stretch_cost() const override {
    const double root = std::sqrt(dynamics_->dimension());
    return degree_ / 2.0 + (degree_ > 3 ? root * contraction_gain(degree_ - 2, 2) / 2 : 0);
  }

 private:
  class Field final : public EnclosedField {
   public:
    Field(const PolynomialEncloser& owner, const GaussianPath& path) : owner_(owner), path_(path) {
      const Gaussian middle(path.mean[0], path.covariance[0]);
      const Index size = middle.dimension();
      find_rounding();
      const Expectations central = expectations(middle, true);
      double node_error = 0;
      const std::vector<Matrix> both = interpolate_path([&](double s) {
        const Expectations field =
            expectations({value_at(path.mean, s), value_at(path.covariance, s)}, false);
        node_error = larger_bound(node_error, field.fit_error);
        // Without the central fit, whose mean is a polynomial already.
        Matrix rest(size, size + 1);
        rest << field.mean - central.slope * (value_at(path.mean, s) - middle.mean()), field.slope;
        return rest;
      });
      for (const Matrix& coefficient : both) {
        fit_.mean.emplace_back(coefficient.col(0));
        fit_.slope.emplace_back(coefficient.rightCols(size));
      }
      for (std::size_t n = 1; n < path.mean.size(); ++n)
        fit_.mean[n] += central.slope * path.mean[n];

      const Matrix whitener = whitener_of(middle);
      std::vector<double> moves(path.mean.size());
      std::vector<double> stretches(path.covariance.size());
      for (std::size_t n = 1; n < moves.size(); ++n) moves[n] = (whitener * path.mean[n]).norm();
      double widest = 1;
      for (std::size_t n = 1; n < stretches.size(); ++n) {
        const Matrix change = whitener * path.covariance[n] * whitener.transpose();
        stretches[n] = change.norm();
        widest += entrywise_norm(change);
      }
      const double residual = std::sqrt(central.residual_squares.sum()) + central.residual_error;
      fit_.error = lebesgue_factor * std::sqrt(widest) *
                   (2 * node_error + residual * beyond_path_degree(moves, stretches));
      fit_.shorter_helps = !central.statistical;
    }

    const AffineFit& fit() const override { return fit_; }

    // But for the small terms of bend(), the Hermite parts are affine in the mean and do not depend
    // on the covariance. Their norm is then greatest at an end, and under the widest covariance.
    Vector residual_squares(const Slab& slab) const override {
      const std::vector<Vector> mean = restricted(path_.mean, slab.from, slab.to);
      const Index size = slab.middle.dimension();
      const Matrix whitener = whitener_of(slab.middle);
      double curve = 0;
      for (std::size_t n = 2; n < mean.size(); ++n) curve += (whitener * mean[n]).norm();
      const Vector stride = mean.size() > 1 ? mean[1] : Vector::Zero(size);
      Vector norms = Vector::Zero(size);
      for (const double side : {-1.0, 1.0}) {
        const Expectations field =
            expectations({mean[0] + side * stride, slab.middle.covariance()}, true);
        const Vector own = field.residual_squares.array().sqrt() + field.residual_error;
        norms = norms.binaryExpr(own, &larger_bound);
        if (stride.isZero(0)) break;
      }
      const double factor = bend((whitener * stride).norm(), curve, slab.stretch * std::sqrt(size));
      return std::pow(1 + slab.stretch, owner_.degree_) * (factor * norms).cwiseAbs2();
    }

   private:
    /// The field's intervals cancel nothing. So the one over the nodes bounds every sum that a rule
    /// forms, and the one at the mean shows the rounding of the formula itself.
    void find_rounding() {
      const Vector deviations = widest_deviations(path_);
      const Vector& centre = path_.mean[0];
      Vector reach = std::sqrt(2.0 * owner_.degree_) * deviations;
      for (std::size_t n = 1; n < path_.mean.size(); ++n) reach += path_.mean[n].cwiseAbs();
      for (const bool at_mean : {false, true}) {
        std::vector<Interval> box(centre.size() + 1, Interval::point(0));
        for (Index i = 0; i < centre.size(); ++i) {
          box[i] = at_mean ? Interval::around(centre[i], proof::epsilon)
                           : Interval{centre[i] - reach[i], centre[i] + reach[i]};
        }
        owner_.ranges_.evaluate(box);
        for (Index i = 0; i < centre.size(); ++i) {
          const Interval range = owner_.ranges_[i];
          rounding_ +=
              rule_rounding * (at_mean ? range.width() / (64 * proof::epsilon) : range.magnitude());
        }
      }
    }

    Expectations expectations(const Gaussian& law, bool residual) const {
      Expectations field = owner_.solver_(law, 0, {.residual = residual});
      const double unproved = field.statistical ? proof::infinity : rounding_;
      field.fit_error += unproved;
      field.residual_error += unproved;
      return field;
    }

    /// Over the central residual, at least what the fit has beyond the powers that are kept.
    double beyond_path_degree(const std::vector<double>& moves,
                              const std::vector<double>& stretches) const {
      const auto parts = shift_majorants(moves, stretches, owner_.degree_);
      double square = 0;
      for (int order = 2; order <= owner_.degree_; ++order) {
        for (int j = 0; j < 2; ++j) {
          double cut = 0;
          const std::vector<double>& part = parts[order - j];
          for (std::size_t n = path_degree + 1; n < part.size(); ++n) cut += part[n];
          square += std::pow(contraction_gain(j, order - j) * cut, 2);
        }
      }
      return std::sqrt(square);
    }

    /// The factor by which the residual may pass its greater value at the two ends, if the mean
    /// strays from the chord by `curve` and the covariance is off by `widening`.
    double bend(double stride, double curve, double widening) const {
      const int degree = owner_.degree_;
      const auto strays = shift_majorants({curve}, {widening}, degree);
      // On the chord, the ends' interpolant misses only the second and higher powers of the stride.
      const auto strides = shift_majorants({2 * stride}, {0}, degree);
      double strayed = 1;
      double missed = 1;
      for (int i = 1; i <= degree - 2; ++i) {
        strayed += contraction_gain(degree - i, i) * strays[i][0];
        if (i > 1) missed += contraction_gain(degree - i, i) * strides[i][0];
      }
      return strayed * missed;
    }

    const PolynomialEncloser& owner_;
    const GaussianPath& path_;
    AffineFit fit_;
    double rounding_ = 0;
  };

  std::shared_ptr<const Dynamics> dynamics_;
  int degree_;
  ExpectationSolver solver_;
  mutable proof::Enclosure ranges_;
};

}  // namespace

std::unique_ptr<FieldEncloser> polynomial_encloser(std::shared_ptr<const Dynamics> dynamics) {
  return std::make_unique<PolynomialEncloser>(std::move(dynamics));
}

}  // namespace gaussgap
